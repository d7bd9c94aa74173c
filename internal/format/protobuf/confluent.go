package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/connect/registry"
	"github.com/weir/weir/internal/format/confluent"
	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// appendIndexed puts the message's place in its file before it: a count, and an index at each depth.
func (c *codec) appendIndexed(dst []byte, r *udr.Record) ([]byte, error) {
	var path []int
	for message, nested := c.message, true; nested; message, nested = message.Parent().(protoreflect.MessageDescriptor) {
		path = slices.Insert(path, 0, slices.Index(declared(message.Parent().(container)), message))
	}
	if slices.Equal(path, []int{0}) { // which is written as no path
		path = nil
	}
	dst = binary.AppendVarint(dst, int64(len(path)))
	for _, index := range path {
		dst = binary.AppendVarint(dst, int64(index))
	}
	return c.appendRecord(dst, r)
}

// container is a file or a message.
type container interface {
	Messages() protoreflect.MessageDescriptors
}

// declared leaves out the entries of maps, which Confluent's indexes do not count.
func declared(within container) (messages []protoreflect.MessageDescriptor) {
	for i := range within.Messages().Len() {
		if message := within.Messages().Get(i); !message.IsMapEntry() {
			messages = append(messages, message)
		}
	}
	return messages
}

var errNoIndexes = errors.New("the indexes after the schema's ID lead to none of its messages")

// cutIndexes reads numbers that are encoded as Avro's are.
func cutIndexes(file protoreflect.FileDescriptor, body string) (message protoreflect.MessageDescriptor, rest string, _ error) {
	cursor := avro.NewCursor(body)
	count := cursor.Long()
	var within container = file
	for range max(count, 1) {
		var index int64
		if count != 0 {
			index = cursor.Long()
		}
		messages := declared(within)
		if cursor.Err != nil || count < 0 || index < 0 || index >= int64(len(messages)) {
			return nil, "", errNoIndexes
		}
		message = messages[index]
		within = message
	}
	return message, cursor.Rest, nil
}

func (c *codec) resolve(writer registry.Schema) (confluent.Parser, error) {
	file, err := compile("the writer's schema", writer.Text, func(name string) (string, error) {
		for _, each := range writer.Imports {
			if each.Name == name {
				return each.Text, nil
			}
		}
		return registryImport(name)
	})
	if err != nil {
		return nil, err
	}
	return c.parserFor(file), nil
}

// registryImport stands in for a file that a registry has built in, and so gives no reference to.
func registryImport(name string) (string, error) {
	if text, known := builtIn[name]; known {
		return text, nil
	}
	return "", fmt.Errorf("the registry does not say what %s is", name)
}

var builtIn = map[string]string{
	"google/type/decimal.proto": `syntax = "proto3"; package google.type; message Decimal { string value = 1; }`,
	"google/type/money.proto":   `syntax = "proto3"; package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/date.proto":    `syntax = "proto3"; package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
}

// parserFor reads the messages that were written with a file.
func (c *codec) parserFor(file protoreflect.FileDescriptor) confluent.Parser {
	refusals := map[protoreflect.FullName]error{}
	for _, message := range appendMessages(nil, file.Messages()) {
		refusals[message.FullName()] = comparison{}.messages(message, c.message)
	}
	return func(body string, records agent.Allocator) (*udr.Record, error) {
		written, rest, err := cutIndexes(file, body)
		if err != nil {
			return nil, err
		}
		if err := refusals[written.FullName()]; err != nil {
			return nil, err
		}
		return c.parse(rest, records)
	}
}
