package avro

import (
	"errors"
	"fmt"
	"slices"
	"time"

	library "github.com/hamba/avro/v2"

	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/pkg/udr"
)

const day = 24 * time.Hour

// clock is a logical type that counts units of time.
type clock struct {
	on   library.Type
	typ  *udr.Type
	unit time.Duration
}

var clocks = map[string]clock{
	"date":             {library.Int, udr.TimeType, day},
	"timestamp-millis": {library.Long, udr.TimeType, time.Millisecond},
	"timestamp-micros": {library.Long, udr.TimeType, time.Microsecond},
	"timestamp-nanos":  {library.Long, udr.TimeType, time.Nanosecond},
	"time-millis":      {library.Int, udr.DurationType, time.Millisecond},
	"time-micros":      {library.Long, udr.DurationType, time.Microsecond},
}

func clockOf(s *avro.Schema) (clock, bool) {
	found, is := clocks[s.Logical]
	return found, is && found.on == s.Type
}

var plainTypes = map[library.Type]*udr.Type{
	library.Boolean: udr.BoolType, library.Int: udr.IntType, library.Long: udr.IntType, library.Float: udr.FloatType, library.Double: udr.FloatType,
	library.String: udr.StringType, library.Enum: udr.StringType, library.Bytes: udr.BytesType, library.Fixed: udr.BytesType,
}

// scalarType returns nil for null, and for what holds other values.
func scalarType(s *avro.Schema) *udr.Type {
	if counted, is := clockOf(s); is {
		return counted.typ
	}
	if s.Logical != "decimal" {
		return plainTypes[s.Type]
	}
	if fixed, err := udr.FixedDecimalType(s.Scale); err == nil {
		return fixed
	}
	return udr.DecimalType
}

func isNull(s *avro.Schema) bool { return s.Type == library.Null }

func isOptional(s *avro.Schema) bool { return slices.ContainsFunc(s.Branches, isNull) }

// valueBranch returns the number of the first branch that is not null, or -1.
func valueBranch(s *avro.Schema) int {
	return slices.IndexFunc(s.Branches, func(branch *avro.Schema) bool { return !isNull(branch) })
}

// valueOf looks through a union that has one type beside null.
func valueOf(s *avro.Schema) *avro.Schema {
	if i := valueBranch(s); i >= 0 && (len(s.Branches) == 1 || len(s.Branches) == 2 && isOptional(s)) {
		return s.Branches[i]
	}
	return s
}

func (c *codec) typeOf(s *avro.Schema) (*udr.Type, error) {
	s = valueOf(s)
	switch s.Type {
	case library.Record:
		return c.recordType(s)
	case library.Union, library.Null:
		return nil, errors.New("a field has one type, with or without null; keep one, or leave the field out of this schema")
	case library.Array, library.Map:
		item, err := c.typeOf(s.Item)
		if err != nil {
			return nil, err
		}
		if s.Type == library.Map {
			return udr.MapType(udr.StringType, item)
		}
		return udr.ListType(item), nil
	}
	return scalarType(s), nil
}

func (c *codec) recordType(s *avro.Schema) (*udr.Type, error) {
	if known := c.types[s.Name]; known != nil {
		return known, nil
	}
	var fields []udr.Field
	for _, field := range s.Fields {
		t, err := c.typeOf(field.Schema)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
		fields = append(fields, udr.Field{Name: field.Name, Type: t, Optional: isOptional(field.Schema)})
	}
	return c.types.Add(s.Name, fields)
}
