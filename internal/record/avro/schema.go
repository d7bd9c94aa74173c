// Package avro finds the values in Avro's binary encoding, and the records in its container
// files. It knows nothing of weir's types.
package avro

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	library "github.com/hamba/avro/v2"
)

// The limits of a schema. A named type counts wherever it is used.
const (
	maxSchemaSize = 256 << 10
	maxDepth      = 32
	maxTypes      = 10_000
	maxScale      = 1000
)

// Schema is a type, with all names resolved.
type Schema struct {
	Type library.Type
	// Logical is as the schema writes it, whether or not it is known.
	Logical string
	// Name has its namespace, and so have Aliases.
	Name    string
	Aliases []string

	Fields []Field
	// Item is what an array or a map holds.
	Item     *Schema
	Branches []*Schema
	Symbols  []string
	// Fallback stands for a symbol that an enum lacks.
	Fallback               string
	Size, Precision, Scale int
}

// Field is one of a record.
type Field struct {
	*Schema
	Name    string
	Aliases []string
	// Default is JSON, or nil.
	Default json.RawMessage
}

// Parse reads a schema, after those whose types it names.
func Parse(text string, imports ...string) (*Schema, error) {
	cache := new(library.SchemaCache)
	var parsed library.Schema
	for _, each := range append(imports, text) {
		masked, err := maskDefaults(each)
		if err != nil {
			return nil, err
		}
		if parsed, err = library.ParseBytesWithCache(masked, "", cache); err != nil {
			return nil, fmt.Errorf("%s", strings.TrimPrefix(err.Error(), "avro: "))
		}
	}
	return new(expander).expand(parsed, 0)
}

// defaultProperty holds a field's default as text. The library would pass its numbers
// through a float, and allocate whatever size a fixed type claims.
const defaultProperty = "weir.default"

func maskDefaults(text string) ([]byte, error) {
	if len(text) > maxSchemaSize {
		return nil, fmt.Errorf("the schema is over the limit of %d KiB", maxSchemaSize>>10)
	}
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&tree) // it is JSON
	mask(tree)
	return json.Marshal(tree)
}

func mask(tree any) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			mask(item)
		}
	case map[string]any:
		for key, value := range node {
			if key == "default" {
				text, _ := json.Marshal(value) // it came from JSON
				node[defaultProperty] = string(text)
			}
			// The library takes a key in any case.
			if strings.EqualFold(key, "default") {
				delete(node, key)
			}
			mask(value)
		}
	}
}

func defaultOf(s interface{ Prop(string) any }) json.RawMessage {
	if text, has := s.Prop(defaultProperty).(string); has {
		return json.RawMessage(text)
	}
	return nil
}

type expander struct {
	types int
	// within is the record that was entered last.
	within string
}

func (e *expander) expand(from library.Schema, depth int) (_ *Schema, err error) {
	if ref, isRef := from.(*library.RefSchema); isRef {
		from = ref.Schema()
	}
	e.types++
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("the record %s holds itself, or is nested over %d deep", e.within, maxDepth)
	case e.types > maxTypes:
		return nil, fmt.Errorf("the schema has over %d types", maxTypes)
	}
	s := &Schema{Type: from.Type()}
	if named, is := from.(library.NamedSchema); is {
		s.Name = named.FullName()
		s.Aliases = named.Aliases()
	}
	switch from := from.(type) {
	case *library.RecordSchema:
		s.Type = library.Record // as an error is too
		e.within = s.Name
		s.Fields, err = e.expandFields(from, depth)
	case *library.ArraySchema:
		s.Item, err = e.expand(from.Items(), depth+1)
	case *library.MapSchema:
		s.Item, err = e.expand(from.Values(), depth+1)
	case *library.UnionSchema:
		s.Branches = make([]*Schema, len(from.Types()))
		for i := 0; i < len(s.Branches) && err == nil; i++ {
			s.Branches[i], err = e.expand(from.Types()[i], depth+1)
		}
	case *library.EnumSchema:
		s.Symbols = from.Symbols()
		_ = json.Unmarshal(defaultOf(from), &s.Fallback) // most have none
	case *library.FixedSchema:
		s.Size = from.Size()
		err = s.setLogical(from.Logical(), from)
	case *library.PrimitiveSchema:
		err = s.setLogical(from.Logical(), from)
	}
	return s, err
}

func (e *expander) expandFields(record *library.RecordSchema, depth int) (fields []Field, _ error) {
	for _, field := range record.Fields() {
		typ, err := e.expand(field.Type(), depth+1)
		if err != nil {
			return nil, err
		}
		fields = append(fields, Field{typ, field.Name(), field.Aliases(), defaultOf(field)})
	}
	return fields, nil
}

func (s *Schema) setLogical(known library.LogicalSchema, from library.PropertySchema) error {
	s.Logical, _ = from.Prop("logicalType").(string)
	if known != nil {
		s.Logical = string(known.Type())
	}
	if decimal, is := known.(*library.DecimalLogicalSchema); is {
		s.Precision = decimal.Precision()
		s.Scale = decimal.Scale()
	}
	if s.Logical == "decimal" && (s.Precision < 1 || s.Scale > maxScale) {
		return fmt.Errorf("a decimal is bytes or fixed, with a precision that fits, and a scale of at most that and %d", maxScale)
	}
	return nil
}
