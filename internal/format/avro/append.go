package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	library "github.com/hamba/avro/v2"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/pkg/udr"
)

// appendRecord adds one of the codec's own type.
func (c *codec) appendRecord(dst []byte, r *udr.Record) ([]byte, error) {
	return appendValue(dst, c.schema, udr.RecordValue(r))
}

func appendValue(dst []byte, s *avro.Schema, v udr.Value) (_ []byte, err error) {
	if v.IsAbsent() {
		if !isOptional(s) {
			return nil, errors.New("it is absent, but the schema needs it")
		}
		return binary.AppendVarint(dst, int64(slices.IndexFunc(s.Branches, isNull))), nil
	}
	switch s.Type {
	case library.Union:
		i := valueBranch(s)
		return appendValue(binary.AppendVarint(dst, int64(i)), s.Branches[i], v)
	case library.Record:
		for i, field := range s.Fields {
			if dst, err = appendValue(dst, field.Schema, v.Record().At(i)); err != nil {
				return nil, fmt.Errorf("%s: %w", field.Name, err)
			}
		}
		return dst, nil
	case library.Array:
		return appendList(dst, s.Item, v.List())
	case library.Map:
		return appendMap(dst, s.Item, v.Map())
	}
	return appendScalar(dst, s, v)
}

func appendList(dst []byte, s *avro.Schema, items []udr.Value) (_ []byte, err error) {
	if len(items) > 0 {
		dst = binary.AppendVarint(dst, int64(len(items)))
	}
	for i, item := range items {
		if dst, err = appendValue(dst, s, item); err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return append(dst, 0), nil
}

func appendMap(dst []byte, s *avro.Schema, items *udr.Map) (_ []byte, err error) {
	if items.Len() > 0 {
		dst = binary.AppendVarint(dst, int64(items.Len()))
	}
	for key, item := range items.All() {
		if dst, err = appendString(dst, key.Text()); err == nil {
			dst, err = appendValue(dst, s, item)
		}
		if err != nil {
			return nil, fmt.Errorf("key %s: %w", key, err)
		}
	}
	return append(dst, 0), nil
}

func appendScalar(dst []byte, s *avro.Schema, v udr.Value) ([]byte, error) {
	if counted, is := clockOf(s); is {
		count, err := counted.count(v)
		return binary.AppendVarint(dst, count), err
	}
	switch s.Type {
	case library.Boolean:
		if v.Bool() {
			return append(dst, 1), nil
		}
		return append(dst, 0), nil
	case library.Int, library.Long:
		return binary.AppendVarint(dst, v.Int()), checkWidth(s, v.Int())
	case library.Float:
		narrow, err := exact.Narrow(v.Float())
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(narrow)), err
	case library.Double:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float())), nil
	case library.String:
		return appendString(dst, v.Text())
	case library.Enum:
		i := slices.Index(s.Symbols, v.Text())
		if i < 0 {
			return nil, unknownSymbol(s, v)
		}
		return binary.AppendVarint(dst, int64(i)), nil
	}
	raw, err := bytesOf(s, v)
	switch {
	case err != nil:
		return nil, err
	case s.Type == library.Bytes:
		return avro.AppendBytes(dst, raw), nil
	case len(raw) != s.Size:
		return nil, fmt.Errorf("it has %d bytes, and %s has %d", len(raw), s.Name, s.Size)
	}
	return append(dst, raw...), nil
}

func unknownSymbol(enum *avro.Schema, v udr.Value) error {
	return fmt.Errorf("%s is not one of %s", format.Quote(v.Text()), strings.Join(enum.Symbols, ", "))
}

func appendString(dst []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%s is not UTF-8", format.Quote(text))
	}
	return avro.AppendBytes(dst, text), nil
}

func bytesOf(s *avro.Schema, v udr.Value) (string, error) {
	if s.Logical != "decimal" {
		return v.Text(), nil
	}
	unscaled, err := exact.Unscaled(v.Decimal(), s.Scale)
	if err != nil {
		return "", err
	}
	if exact.Digits(unscaled) > s.Precision {
		return "", fmt.Errorf("%s does not fit %d digits, %d of them places", v, s.Precision, s.Scale)
	}
	return string(exact.TwosComplement(unscaled, s.Size)), nil
}
