package protobuf

import (
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/pkg/udr"
)

// appendRecord adds one of the codec's own type. The same record always gives the same bytes.
func (c *codec) appendRecord(dst []byte, r *udr.Record) ([]byte, error) {
	message, err := messageOf(c.message, r)
	if err != nil {
		return nil, err
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, message)
}

func messageOf(descriptor protoreflect.MessageDescriptor, r *udr.Record) (*dynamicpb.Message, error) {
	message := dynamicpb.NewMessage(descriptor)
	for i := range descriptor.Fields().Len() {
		field := descriptor.Fields().Get(i)
		if r.At(i).IsAbsent() {
			continue
		}
		if oneof := field.ContainingOneof(); oneof != nil && message.WhichOneof(oneof) != nil {
			return nil, fmt.Errorf("%s and %s are both set, and %s takes only one", message.WhichOneof(oneof).Name(), field.Name(), oneof.Name())
		}
		if err := set(message, field, r.At(i)); err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name(), err)
		}
	}
	return message, nil
}

func set(message *dynamicpb.Message, field protoreflect.FieldDescriptor, v udr.Value) error {
	switch {
	case field.IsMap():
		return fillMap(message.Mutable(field).Map(), field, v.Map())
	case field.IsList():
		list := message.Mutable(field).List()
		for i, each := range v.List() {
			item, err := itemOf(field, each)
			if err != nil {
				return fmt.Errorf("item %d: %w", i, err)
			}
			list.Append(item)
		}
		return nil
	}
	item, err := itemOf(field, v)
	if err == nil {
		message.Set(field, item)
	}
	return err
}

func fillMap(entries protoreflect.Map, field protoreflect.FieldDescriptor, items *udr.Map) error {
	for name, each := range items.All() {
		key, err := scalarOf(field.MapKey(), name)
		if err != nil {
			return err
		}
		item, err := itemOf(field.MapValue(), each)
		if err != nil {
			return fmt.Errorf("key %s: %w", name, err)
		}
		entries.Set(key.MapKey(), item)
	}
	return nil
}

func itemOf(field protoreflect.FieldDescriptor, v udr.Value) (protoreflect.Value, error) {
	if field.Message() == nil {
		return scalarOf(field, v)
	}
	known, is := wellKnown[field.Message().FullName()]
	if !is {
		message, err := messageOf(field.Message(), v.Record())
		return protoreflect.ValueOfMessage(message), err
	}
	message := dynamicpb.NewMessage(field.Message())
	for i, part := range known.split(v) {
		if err := set(message, field.Message().Fields().ByNumber(protoreflect.FieldNumber(i+1)), part); err != nil {
			return protoreflect.Value{}, err
		}
	}
	return protoreflect.ValueOfMessage(message), nil
}

func scalarOf(field protoreflect.FieldDescriptor, v udr.Value) (protoreflect.Value, error) {
	within := func(least, most int64) error {
		if v.Int() < least || v.Int() > most {
			return fmt.Errorf("%s does not fit the type %s", v, field.Kind())
		}
		return nil
	}
	switch field.Kind() {
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(v.Bool()), nil
	case protoreflect.FloatKind:
		narrow, err := exact.Narrow(v.Float())
		return protoreflect.ValueOfFloat32(narrow), err
	case protoreflect.DoubleKind:
		return protoreflect.ValueOfFloat64(v.Float()), nil
	case protoreflect.StringKind:
		if !utf8.ValidString(v.Text()) {
			return protoreflect.Value{}, fmt.Errorf("%s is not UTF-8", format.Quote(v.Text()))
		}
		return protoreflect.ValueOfString(v.Text()), nil
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(v.Text())), nil
	case protoreflect.EnumKind:
		symbol := field.Enum().Values().ByName(protoreflect.Name(v.Text()))
		if symbol == nil {
			return protoreflect.Value{}, fmt.Errorf("%s has no value %s", field.Enum().Name(), format.Quote(v.Text()))
		}
		return protoreflect.ValueOfEnum(symbol.Number()), nil
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOfInt32(int32(v.Int())), within(math.MinInt32, math.MaxInt32)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOfUint32(uint32(v.Int())), within(0, math.MaxUint32)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOfUint64(uint64(v.Int())), within(0, math.MaxInt64)
	}
	return protoreflect.ValueOfInt64(v.Int()), nil
}
