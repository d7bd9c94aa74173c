package protobuf

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// comparison finds where bytes of a writer's schema would mean something else in the format's.
// It holds the pairs of messages that it has met.
type comparison map[[2]protoreflect.FullName]bool

func (seen comparison) messages(writer, own protoreflect.MessageDescriptor) error {
	if writer.Name() != own.Name() && !own.IsMapEntry() {
		return fmt.Errorf("expected %s, but it was written as %s", own.FullName(), writer.FullName())
	}
	pair := [2]protoreflect.FullName{writer.FullName(), own.FullName()}
	if seen[pair] {
		return nil
	}
	seen[pair] = true
	for i := range own.Fields().Len() {
		field := own.Fields().Get(i)
		if err := seen.fields(writer, field); err != nil {
			return fmt.Errorf("%s: %w", field.Name(), err)
		}
	}
	return nil
}

// widened has the kind that holds every value of another, in the same bytes.
var widened = map[protoreflect.Kind]protoreflect.Kind{
	protoreflect.Int32Kind: protoreflect.Int64Kind, protoreflect.Uint32Kind: protoreflect.Uint64Kind,
	protoreflect.Sint32Kind: protoreflect.Sint64Kind, protoreflect.StringKind: protoreflect.BytesKind,
}

func (seen comparison) fields(writer protoreflect.MessageDescriptor, own protoreflect.FieldDescriptor) error {
	if namesake := writer.Fields().ByName(own.Name()); namesake != nil && namesake.Number() != own.Number() {
		return fmt.Errorf("expected it as field %d, but it was written as field %d", own.Number(), namesake.Number())
	}
	written := writer.Fields().ByNumber(own.Number())
	switch {
	case written == nil:
		return nil
	case written.Kind() != own.Kind() && widened[written.Kind()] != own.Kind(), written.IsList() != own.IsList(), written.IsMap() != own.IsMap():
		return fmt.Errorf("expected %s, but it was written as %s", describe(own), describe(written))
	case own.Message() != nil:
		return seen.messages(written.Message(), own.Message())
	case own.Enum() != nil:
		return compareEnums(written.Enum().Values(), own.Enum().Values())
	}
	return nil
}

func compareEnums(writer, own protoreflect.EnumValueDescriptors) error {
	for i := range own.Len() {
		value := own.Get(i)
		if namesake := writer.ByName(value.Name()); namesake != nil && namesake.Number() != value.Number() {
			return fmt.Errorf("expected %s as %d, but it was written as %d", value.Name(), value.Number(), namesake.Number())
		}
	}
	return nil
}

func describe(field protoreflect.FieldDescriptor) string {
	switch {
	case field.IsMap():
		return "a map"
	case field.IsList():
		return "repeated " + field.Kind().String()
	}
	return field.Kind().String()
}
