package protobuf

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// checkWire finds what the library reads as another value, and does not report: a known field in
// another wire type, which it takes for zero, and a varint that is too wide, which it cuts.
func checkWire(message protoreflect.MessageDescriptor, body []byte) error {
	for len(body) > 0 {
		number, wireType, size := protowire.ConsumeField(body)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, start := protowire.ConsumeTag(body)
		if field := message.Fields().ByNumber(number); field != nil {
			if err := checkField(field, wireType, body[start:size]); err != nil {
				return fmt.Errorf("%s: %w", field.Name(), err)
			}
		}
		body = body[size:]
	}
	return nil
}

// checkField takes a value that is known to be whole.
func checkField(field protoreflect.FieldDescriptor, wireType protowire.Type, value []byte) error {
	want := wireTypeOf(field.Kind())
	isPacked := wireType == protowire.BytesType && field.IsList() && want != protowire.StartGroupType
	if wireType != want && !isPacked {
		return fmt.Errorf("expected %s, but field %d was written with the wire type %d", field.Kind(), field.Number(), wireType)
	}
	switch wireType {
	case protowire.BytesType:
		value, _ = protowire.ConsumeBytes(value)
	case protowire.StartGroupType:
		value, _ = protowire.ConsumeGroup(field.Number(), value)
	}
	switch {
	case field.Message() != nil:
		return checkWire(field.Message(), value)
	case want == protowire.VarintType:
		return checkVarints(field.Kind(), value)
	}
	return nil
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

func checkVarints(kind protoreflect.Kind, varints []byte) error {
	for len(varints) > 0 {
		bits, size := protowire.ConsumeVarint(varints)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if n, fits := widen(kind, bits); !fits {
			return fmt.Errorf("%d does not fit the type %s; if the sender has widened the field, do so in the schema", n, kind)
		}
		varints = varints[size:]
	}
	return nil
}

// widen returns a varint as the 64-bit type of its kind has it. A negative int32 is sent as that int64.
func widen(kind protoreflect.Kind, bits uint64) (n int64, fits bool) {
	n = int64(bits)
	switch kind {
	case protoreflect.BoolKind:
		return n, bits <= 1
	case protoreflect.Uint32Kind:
		return n, bits <= math.MaxUint32
	case protoreflect.Sint32Kind:
		return protowire.DecodeZigZag(bits), bits <= math.MaxUint32
	case protoreflect.Int32Kind, protoreflect.EnumKind:
		return n, n == int64(int32(n))
	}
	return n, true
}
