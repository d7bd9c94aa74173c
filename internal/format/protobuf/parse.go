package protobuf

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

func (c *codec) parse(body string, records agent.Allocator) (*udr.Record, error) {
	message := dynamicpb.NewMessage(c.message)
	wire := []byte(body)
	if err := proto.Unmarshal(wire, message); err != nil {
		// The library varies the space after its prefix from build to build.
		return nil, fmt.Errorf("it is no %s: %s", c.message.FullName(), strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:")))
	}
	if err := checkWire(c.message, wire); err != nil {
		return nil, err
	}
	record := records.New(c.typ)
	return record, c.fill(record, message)
}

func (c *codec) fill(record *udr.Record, message protoreflect.Message) error {
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if isOptional(field) && !message.Has(field) {
			continue
		}
		value, err := c.fieldValue(field, message.Get(field))
		if err != nil {
			return fmt.Errorf("%s: %w", field.Name(), err)
		}
		record.Put(i, value)
	}
	return nil
}

func (c *codec) fieldValue(field protoreflect.FieldDescriptor, v protoreflect.Value) (_ udr.Value, err error) {
	switch {
	case field.IsMap():
		return c.mapValue(field, v.Map())
	case !field.IsList():
		return c.itemValue(field, v)
	}
	items := make([]udr.Value, v.List().Len())
	for i := range items {
		if items[i], err = c.itemValue(field, v.List().Get(i)); err != nil {
			return udr.Value{}, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return udr.ListValue(items), nil
}

// mapValue goes by the order of the keys, so that a message always has the same fault.
func (c *codec) mapValue(field protoreflect.FieldDescriptor, entries protoreflect.Map) (udr.Value, error) {
	var keys []protoreflect.MapKey
	for key := range entries.Range {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
	items := new(udr.Map)
	for _, each := range keys {
		key, err := scalarValue(field.MapKey(), each.Value())
		if err != nil {
			return udr.Value{}, err
		}
		item, err := c.itemValue(field.MapValue(), entries.Get(each))
		if err != nil {
			return udr.Value{}, fmt.Errorf("key %s: %w", key, err)
		}
		items.Set(key, item)
	}
	return udr.MapValue(items), nil
}

func (c *codec) itemValue(field protoreflect.FieldDescriptor, v protoreflect.Value) (_ udr.Value, err error) {
	if field.Message() == nil {
		return scalarValue(field, v)
	}
	known, is := wellKnown[field.Message().FullName()]
	if !is {
		record := udr.New(c.types[string(field.Message().FullName())])
		return udr.RecordValue(record), c.fill(record, v.Message())
	}
	parts := make([]udr.Value, len(known.fields))
	for i := range parts {
		part := field.Message().Fields().ByNumber(protoreflect.FieldNumber(i + 1))
		if parts[i], err = scalarValue(part, v.Message().Get(part)); err != nil {
			return udr.Value{}, err
		}
	}
	return known.join(parts)
}

func scalarValue(field protoreflect.FieldDescriptor, v protoreflect.Value) (udr.Value, error) {
	switch field.Kind() {
	case protoreflect.BoolKind:
		return udr.BoolValue(v.Bool()), nil
	case protoreflect.FloatKind:
		return udr.FloatValue(exact.Widen(float32(v.Float()))), nil
	case protoreflect.DoubleKind:
		return udr.FloatValue(v.Float()), nil
	case protoreflect.StringKind:
		return udr.StringValue(v.String()), nil
	case protoreflect.BytesKind:
		return udr.BytesValue(string(v.Bytes())), nil
	case protoreflect.EnumKind:
		symbol := field.Enum().Values().ByNumber(v.Enum())
		if symbol == nil {
			return udr.Value{}, fmt.Errorf("%s has no value %d; add it to the schema", field.Enum().Name(), v.Enum())
		}
		return udr.StringValue(string(symbol.Name())), nil
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		if v.Uint() > math.MaxInt64 {
			return udr.Value{}, fmt.Errorf("%d is too large for an int", v.Uint())
		}
		return udr.IntValue(int64(v.Uint())), nil
	}
	return udr.IntValue(v.Int()), nil
}
