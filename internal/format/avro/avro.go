// Package avro reads and writes the records of an Avro schema, in container files or as
// Confluent's messages. It knows no schema by name.
package avro

import (
	"errors"
	"fmt"
	"os"

	library "github.com/hamba/avro/v2"

	"github.com/weir/weir/internal/connect/registry"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/confluent"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Kind is the kind of format file that a [Definition] fills.
var Kind = format.Kind{Name: "avro", NewDefinition: func() format.Definition { return new(Definition) }}

// Definition names a schema, and says how its records travel.
type Definition struct {
	Schema    agent.Path          `yaml:"schema" required:"true" doc:"The .avsc file, which describes a record."`
	Confluent *confluent.Settings `yaml:"confluent" doc:"Makes each record a Kafka message, after the ID of its schema."`
}

// codec is a schema, and the types that it gives.
type codec struct {
	name, text string
	schema     *avro.Schema
	types      exact.Types
	typ        *udr.Type
}

// Compile implements [format.Definition].
func (d *Definition) Compile(name string) (format.Format, error) {
	c, err := load(name, string(d.Schema))
	if err != nil {
		return format.Format{}, agent.Mistakef("schema", "%v", err)
	}
	if d.Confluent == nil {
		return format.Format{Goal: wrapping.Rows, NewDecoder: c.newDecoder, NewEncoder: c.newEncoder}, nil
	}
	own := registry.Schema{Type: "AVRO", Text: c.text}
	parse, err := c.resolve(own)
	if err != nil {
		return format.Format{}, agent.Mistakef("schema", "%v", err)
	}
	return d.Confluent.Format(name, confluent.Codec{Type: c.typ, Schema: own, Parse: parse, Resolve: c.resolve, Append: c.appendRecord})
}

func load(name, path string) (*codec, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema: %w", err)
	}
	c := &codec{name: name, text: string(text), types: exact.Types{}}
	if c.schema, err = avro.Parse(c.text); err != nil {
		return nil, err
	}
	if c.schema.Type != library.Record {
		return nil, fmt.Errorf("expected the schema of a record, but found %s", c.schema.Type)
	}
	c.typ, err = c.typeOf(c.schema)
	return c, err
}

// resolve makes the parser of what was written with a schema.
func (c *codec) resolve(written registry.Schema) (confluent.Parser, error) {
	var imports []string
	for _, each := range written.Imports {
		imports = append(imports, each.Text)
	}
	writer, err := avro.Parse(written.Text, imports...)
	if err != nil {
		return nil, err
	}
	fill, err := c.newFiller(writer, c.schema)
	if err != nil {
		return nil, fmt.Errorf("that does not fit the format's schema: %w", err)
	}
	return func(body string, records agent.Allocator) (*udr.Record, error) {
		cursor := avro.NewCursor(body)
		record := records.New(c.typ)
		if err := fill(cursor, record); err != nil {
			return nil, err
		}
		if cursor.Rest != "" {
			return nil, errors.New("the data goes on after the record's last field")
		}
		return record, nil
	}, nil
}
