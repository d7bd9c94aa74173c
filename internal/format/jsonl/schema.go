package jsonl

import (
	"github.com/invopop/jsonschema"

	"github.com/weir/weir/pkg/udr"
)

// Schema returns the JSON Schema of the lines that are written for a record type.
func Schema(t *udr.Type) *jsonschema.Schema {
	root := describe(t)
	root.Version = jsonschema.Version
	return root
}

func describe(t *udr.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Title: t.String(), Type: "string"}
	switch t.Kind() {
	case udr.KindBool:
		s.Type = "boolean"
	case udr.KindInt:
		s.Type = "integer"
	case udr.KindFloat, udr.KindDecimal:
		s.Type = "number"
	case udr.KindTime:
		s.Format = "date-time"
	case udr.KindBytes:
		s.ContentEncoding = "base16"
	case udr.KindList, udr.KindTable:
		s.Type, s.Items = "array", describe(t.Elem())
	case udr.KindMap:
		s.Type, s.AdditionalProperties = "object", describe(t.Elem())
	case udr.KindRecord:
		s.Type, s.Properties = "object", jsonschema.NewProperties()
		for _, field := range t.Fields() {
			property := describe(field.Type)
			property.ReadOnly = field.ReadOnly
			if !field.Optional {
				s.Required = append(s.Required, field.Name)
			}
			s.Properties.Set(field.Name, property)
		}
	}
	return s
}
