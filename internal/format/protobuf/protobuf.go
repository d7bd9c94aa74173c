// Package protobuf reads and writes the messages of a .proto file, each after its length in a
// file, or as Confluent's messages. It knows no schema by name but Google's well-known types.
package protobuf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/connect/registry"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/confluent"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Kind is the kind of format file that a [Definition] fills.
var Kind = format.Kind{Name: "protobuf", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition names a message, and says how it travels.
type Definition struct {
	Schema    agent.Path          `yaml:"schema" required:"true" doc:"The .proto file."`
	Imports   []agent.Path        `yaml:"imports" doc:"The files that it imports, other than google/protobuf's."`
	Message   string              `yaml:"message" doc:"The message that is a record: the file's first unless set."`
	Confluent *confluent.Settings `yaml:"confluent" doc:"Makes each record a Kafka message, after the ID of its schema."`
}

// codec is a message, and the types that it gives.
type codec struct {
	name    string
	message protoreflect.MessageDescriptor
	types   exact.Types
	typ     *udr.Type
}

// Compile implements [format.Definition].
func (d *Definition) Compile(name string) (format.Format, error) {
	text, err := os.ReadFile(string(d.Schema))
	if err != nil {
		return format.Format{}, agent.Mistakef("schema", "cannot read the schema: %v", err)
	}
	file, err := compile(filepath.Base(string(d.Schema)), string(text), d.readImport)
	if err != nil {
		return format.Format{}, agent.Mistakef("schema", "%v", err)
	}
	c := &codec{name: name, types: exact.Types{}}
	if c.message, err = findMessage(file, d.Message); err != nil {
		return format.Format{}, agent.Mistakef("message", "%v", err)
	}
	if c.typ, err = c.recordType(c.message, 0); err != nil {
		return format.Format{}, agent.Mistakef("schema", "%v", err)
	}
	if d.Confluent == nil {
		return format.Format{Extension: "pb", NewDecoder: c.newDecoder, NewEncoder: c.newEncoder}, nil
	}
	return d.Confluent.Format(name, confluent.Codec{
		Type: c.typ, Schema: registry.Schema{Type: "PROTOBUF", Text: string(text)},
		Parse: c.parserFor(file), Resolve: c.resolve, Append: c.appendIndexed,
	})
}

// readImport takes only listed files, since those are what is deployed with a workflow.
func (d *Definition) readImport(name string) (string, error) {
	for _, path := range d.Imports {
		if strings.HasSuffix("/"+filepath.ToSlash(string(path)), "/"+name) {
			text, err := os.ReadFile(string(path))
			return string(text), err
		}
	}
	return "", fmt.Errorf("list a file under imports whose path ends in %s", name)
}

func findMessage(file protoreflect.FileDescriptor, name string) (protoreflect.MessageDescriptor, error) {
	var names []string
	for _, message := range appendMessages(nil, file.Messages()) {
		full := string(message.FullName())
		local := strings.TrimPrefix(full, string(file.Package())+".")
		if name == "" || name == full || name == local {
			return message, nil
		}
		names = append(names, local)
	}
	return nil, fmt.Errorf("the schema has no message %q%s", name, suggest.Hint(name, names))
}

func appendMessages(all []protoreflect.MessageDescriptor, messages protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			all = appendMessages(append(all, message), message.Messages())
		}
	}
	return all
}
