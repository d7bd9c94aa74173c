package protobuf

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/pkg/udr"
)

const maxDepth = 32

func (c *codec) recordType(message protoreflect.MessageDescriptor, depth int) (*udr.Type, error) {
	name := string(message.FullName())
	if known := c.types[name]; known != nil {
		return known, nil
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("the message %s holds itself, or is nested over %d deep; leave that field out of this schema", name, maxDepth)
	}
	fields := make([]udr.Field, message.Fields().Len())
	for i := range fields {
		field := message.Fields().Get(i)
		t, err := c.fieldType(field, depth)
		if err != nil {
			return nil, err
		}
		fields[i] = udr.Field{Name: string(field.Name()), Type: t, Optional: isOptional(field)}
	}
	return c.types.Add(name, fields)
}

// isOptional is false for a field with a default of its own, which stands in when it is not sent.
func isOptional(field protoreflect.FieldDescriptor) bool {
	return field.HasPresence() && field.Cardinality() != protoreflect.Required && (!field.HasDefault() || field.ContainingOneof() != nil)
}

func (c *codec) fieldType(field protoreflect.FieldDescriptor, depth int) (*udr.Type, error) {
	if field.IsMap() {
		item, err := c.itemType(field.MapValue(), depth)
		if err != nil {
			return nil, err
		}
		t, err := udr.MapType(scalarType(field.MapKey().Kind()), item)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.FullName(), err)
		}
		return t, nil
	}
	item, err := c.itemType(field, depth)
	if err == nil && field.IsList() {
		return udr.ListType(item), nil
	}
	return item, err
}

func (c *codec) itemType(field protoreflect.FieldDescriptor, depth int) (*udr.Type, error) {
	message := field.Message()
	if message == nil {
		return scalarType(field.Kind()), nil
	}
	known, is := wellKnown[message.FullName()]
	if !is {
		return c.recordType(message, depth+1)
	}
	for i, kind := range known.fields {
		if part := message.Fields().ByNumber(protoreflect.FieldNumber(i + 1)); part == nil || part.Kind() != kind || part.IsList() {
			return nil, fmt.Errorf("%s does not have the fields that its makers gave it", message.FullName())
		}
	}
	return known.typ, nil
}

func scalarType(kind protoreflect.Kind) *udr.Type {
	switch kind {
	case protoreflect.BoolKind:
		return udr.BoolType
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return udr.FloatType
	case protoreflect.StringKind, protoreflect.EnumKind:
		return udr.StringType
	case protoreflect.BytesKind:
		return udr.BytesType
	}
	return udr.IntType
}
