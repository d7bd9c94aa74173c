package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	library "github.com/hamba/avro/v2"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/pkg/udr"
)

// defaultReader stands in for a field that the writer did not have.
func defaultReader(field avro.Field) (valueReader, error) {
	if field.Default == nil {
		return nil, errors.New("it was not written, and has no default")
	}
	var written any
	decoder := json.NewDecoder(bytes.NewReader(field.Default))
	decoder.UseNumber()
	if err := decoder.Decode(&written); err != nil {
		return nil, err
	}
	value, err := defaultValue(field.Schema, written)
	if err != nil {
		return nil, fmt.Errorf("its default: %w", err)
	}
	return func(*avro.Cursor) (udr.Value, error) { return value.Clone(), nil }, nil
}

func defaultValue(s *avro.Schema, written any) (udr.Value, error) {
	if written == nil && isOptional(s) {
		return udr.Value{}, nil
	}
	s = valueOf(s)
	switch written := written.(type) {
	case bool:
		if s.Type == library.Boolean {
			return udr.BoolValue(written), nil
		}
	case json.Number:
		if plain := plainTypes[s.Type]; plain == udr.IntType || plain == udr.FloatType {
			return defaultNumber(s, written.String())
		}
	case string:
		if plain := plainTypes[s.Type]; plain == udr.StringType {
			return udr.StringValue(written), nil
		} else if plain == udr.BytesType {
			return bytesValue(s, scalarType(s), latin1(written))
		}
	case []any:
		if s.Type == library.Array && len(written) == 0 {
			return udr.ListValue(nil), nil
		}
	case map[string]any:
		if s.Type == library.Map && len(written) == 0 {
			return udr.MapValue(new(udr.Map)), nil
		}
	}
	return udr.Value{}, fmt.Errorf("weir takes a single value of the field's type, or an empty array or map, and not %v", written)
}

func defaultNumber(s *avro.Schema, text string) (udr.Value, error) {
	value, err := scalar.ParseLiteral(plainTypes[s.Type], text)
	if counted, is := clockOf(s); is && err == nil {
		return counted.value(value.Int())
	}
	return value, err
}

// latin1 undoes the way in which a schema writes bytes: a character for each.
func latin1(text string) string {
	var raw []byte
	for _, c := range text {
		raw = append(raw, byte(c))
	}
	return string(raw)
}
