package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	library "github.com/hamba/avro/v2"

	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/pkg/udr"
)

// scalarReader goes by the writer's unit and scale, so that a change of either cannot change a value.
func scalarReader(writer, own *avro.Schema) (valueReader, error) {
	have, want := scalarType(writer), scalarType(own)
	if have == nil || want == nil {
		return nil, mismatch(writer, own)
	}
	var convert exact.Fitter
	switch {
	case own.Type == library.Enum && have == udr.StringType:
		convert = func(v udr.Value) (udr.Value, error) { return knownSymbol(own, v) }
	case have == udr.IntType && want == udr.FloatType:
		convert = intToFloat
	case have == udr.BytesType && want == udr.StringType && own.Type != library.Enum:
		convert = func(v udr.Value) (udr.Value, error) { return udr.StringValue(v.Text()), nil }
	case have == udr.StringType && want == udr.BytesType:
		convert = func(v udr.Value) (udr.Value, error) { return udr.BytesValue(v.Text()), nil }
	case have.Kind() != want.Kind(), have == udr.IntType && own.Logical != "" && own.Logical != writer.Logical:
		// The second is a count in a unit that weir does not know, and so cannot convert.
		return nil, mismatch(writer, own)
	}
	counted, _ := clockOf(writer)
	return func(cursor *avro.Cursor) (udr.Value, error) {
		if counted.typ != nil {
			return counted.value(cursor.Long())
		}
		value, err := readScalar(cursor, writer, want)
		if err != nil || convert == nil {
			return value, err
		}
		return convert(value)
	}, nil
}

func knownSymbol(enum *avro.Schema, v udr.Value) (udr.Value, error) {
	switch {
	case slices.Contains(enum.Symbols, v.Text()):
		return v, nil
	case slices.Contains(enum.Symbols, enum.Fallback):
		return udr.StringValue(enum.Fallback), nil
	}
	return v, unknownSymbol(enum, v)
}

func intToFloat(v udr.Value) (udr.Value, error) {
	const largest = 1 << 53
	if v.Int() > largest || v.Int() < -largest {
		return v, fmt.Errorf("%s has more digits than a float keeps", v)
	}
	return udr.FloatValue(float64(v.Int())), nil
}

// readScalar leaves a fault of the encoding in the cursor.
func readScalar(cursor *avro.Cursor, s *avro.Schema, want *udr.Type) (udr.Value, error) {
	var bits [8]byte
	switch s.Type {
	case library.Boolean:
		copy(bits[:], cursor.Take(1))
		if bits[0] > 1 {
			return udr.Value{}, fmt.Errorf("a boolean is 0 or 1, not %d", bits[0])
		}
		return udr.BoolValue(bits[0] == 1), nil
	case library.Int, library.Long:
		n := cursor.Long()
		return udr.IntValue(n), checkWidth(s, n)
	case library.Float:
		copy(bits[:], cursor.Take(4))
		return udr.FloatValue(exact.Widen(math.Float32frombits(binary.LittleEndian.Uint32(bits[:])))), nil
	case library.Double:
		copy(bits[:], cursor.Take(8))
		return udr.FloatValue(math.Float64frombits(binary.LittleEndian.Uint64(bits[:]))), nil
	case library.String:
		return udr.StringValue(cursor.Bytes()), nil
	case library.Enum:
		i, valid := cursor.Index(len(s.Symbols))
		if !valid {
			return udr.Value{}, cursor.Err
		}
		return udr.StringValue(s.Symbols[i]), nil
	case library.Fixed:
		return bytesValue(s, want, cursor.Take(int64(s.Size)))
	}
	return bytesValue(s, want, cursor.Bytes())
}

func checkWidth(s *avro.Schema, n int64) error {
	if s.Type == library.Int && n != int64(int32(n)) {
		return fmt.Errorf("%d does not fit an int of 32 bits", n)
	}
	return nil
}

func bytesValue(s *avro.Schema, want *udr.Type, raw string) (udr.Value, error) {
	if s.Logical == "decimal" {
		return exact.Decimal(want, raw, s.Scale)
	}
	return udr.BytesValue(raw), nil
}

var errNotOfDay = errors.New("a time of day is from 0 to 24 hours")

func (c clock) value(count int64) (udr.Value, error) {
	switch {
	case c.typ == udr.DurationType && (count < 0 || count > int64(day/c.unit)):
		return udr.Value{}, errNotOfDay
	case c.typ == udr.DurationType:
		return udr.DurationValue(time.Duration(count) * c.unit), nil
	case c.unit == day:
		return exact.Time(min(max(count, math.MinInt32), math.MaxInt32)*int64(day/time.Second), 0)
	}
	perSecond := int64(time.Second / c.unit)
	return exact.Time(count/perSecond, count%perSecond*int64(c.unit))
}

// count is the reverse of value.
func (c clock) count(v udr.Value) (count int64, _ error) {
	switch at := v.Time(); {
	case c.typ == udr.DurationType:
		count = int64(v.Duration() / c.unit)
	case c.unit == day:
		count = at.Unix() / int64(day/time.Second)
	default:
		count = at.Unix()*int64(time.Second/c.unit) + int64(at.Nanosecond())/int64(c.unit)
	}
	back, err := c.value(count)
	if err == nil && !back.Equal(v) {
		err = fmt.Errorf("%s cannot be counted in whole units of %s; truncate it first", v, c.unit)
	}
	return count, err
}
