package jsonl

import (
	"fmt"
	"unicode/utf8"

	"github.com/invopop/jsonschema"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// Append adds a record of any type to dst, as a line of JSON.
func Append(dst []byte, r *udr.Record) ([]byte, error) {
	line, err := appendRecord(dst, r)
	if err != nil {
		return dst, err
	}
	return append(line, '\n'), nil
}

// encoder writes a file that has nothing but such lines.
type encoder struct{}

func newEncoder(_ *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	if err := options.RefuseColumns("jsonl"); err != nil {
		return nil, err
	}
	return encoder{}, nil
}

func (encoder) Append(dst []byte, r *udr.Record) ([]byte, error) { return Append(dst, r) }
func (encoder) Begin(dst []byte) ([]byte, error)                 { return dst, nil }

func (encoder) End(dst []byte) ([]byte, error) { return dst, nil }

func appendValue(dst []byte, t *udr.Type, v udr.Value) ([]byte, error) {
	switch want, have := t.Kind(), v.Kind(); {
	case have == udr.KindList && (want == udr.KindList || want == udr.KindTable):
		return appendItems(dst, v.List(), func(dst []byte, item udr.Value) ([]byte, error) { return appendValue(dst, t.Elem(), item) })
	case have != want:
		return dst, t.Check(v)
	}
	switch t.Kind() {
	case udr.KindString:
		return appendString(dst, v.Text()), nil
	case udr.KindBool, udr.KindInt, udr.KindFloat, udr.KindDecimal:
		return scalar.Append(dst, t, v)
	case udr.KindRecord:
		return appendRecord(dst, v.Record())
	case udr.KindMap:
		return appendMap(dst, t, v.Map())
	}
	dst, err := scalar.Append(append(dst, '"'), t, v)
	return append(dst, '"'), err
}

func appendRecord(dst []byte, r *udr.Record) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, field := range r.Type().Fields() {
		if r.At(i).IsAbsent() {
			continue
		}
		dst = append(appendString(dst, field.Name), ':')
		if dst, err = appendValue(dst, field.Type, r.At(i)); err != nil {
			return dst, fmt.Errorf("%s: %w", field.Name, err)
		}
		dst = append(dst, ',')
	}
	return closeMembers(dst, '}'), nil
}

func appendItems(dst []byte, items []udr.Value, appendItem func([]byte, udr.Value) ([]byte, error)) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, item := range items {
		if dst, err = appendItem(dst, item); err != nil {
			return dst, fmt.Errorf("item %d: %w", i, err)
		}
		dst = append(dst, ',')
	}
	return closeMembers(dst, ']'), nil
}

func appendMap(dst []byte, t *udr.Type, items *udr.Map) (_ []byte, err error) {
	dst = append(dst, '{')
	for key, item := range items.All() {
		dst = append(appendString(dst, key.String()), ':')
		if dst, err = appendValue(dst, t.Elem(), item); err != nil {
			return dst, fmt.Errorf("key %s: %w", format.Quote(key.String()), err)
		}
		dst = append(dst, ',')
	}
	return closeMembers(dst, '}'), nil
}

// closeMembers puts bracket in place of the comma after the last member, if there is one.
func closeMembers(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func appendString(dst []byte, text string) []byte {
	plain := 0
	for plain < len(text) && text[plain]-' ' < utf8.RuneSelf-' ' && text[plain] != '"' && text[plain] != '\\' {
		plain++
	}
	dst = append(append(dst, '"'), text[:plain]...)
	for _, c := range text[plain:] { // yields U+FFFD for a byte that is not UTF-8
		switch {
		case c == '"', c == '\\':
			dst = append(dst, '\\', byte(c))
		case c >= ' ':
			dst = utf8.AppendRune(dst, c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}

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
