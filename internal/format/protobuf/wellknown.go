package protobuf

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// single is a message that stands for one value.
type single struct {
	typ *udr.Type
	// fields has the kinds of those numbered from 1, and the functions take and give their values.
	fields []protoreflect.Kind
	join   func(parts []udr.Value) (udr.Value, error)
	split  func(v udr.Value) []udr.Value
}

var secondsAndNanos = []protoreflect.Kind{protoreflect.Int64Kind, protoreflect.Int32Kind}

var wellKnown = map[protoreflect.FullName]single{
	"google.protobuf.Timestamp": {udr.TimeType, secondsAndNanos, joinTime, splitTime},
	"google.protobuf.Duration":  {udr.DurationType, secondsAndNanos, joinDuration, splitDuration},
	"google.type.Decimal":       {udr.DecimalType, []protoreflect.Kind{protoreflect.StringKind}, joinDecimal, splitDecimal},

	"google.protobuf.BoolValue":   wrapper(protoreflect.BoolKind),
	"google.protobuf.Int32Value":  wrapper(protoreflect.Int32Kind),
	"google.protobuf.Int64Value":  wrapper(protoreflect.Int64Kind),
	"google.protobuf.UInt32Value": wrapper(protoreflect.Uint32Kind),
	"google.protobuf.UInt64Value": wrapper(protoreflect.Uint64Kind),
	"google.protobuf.FloatValue":  wrapper(protoreflect.FloatKind),
	"google.protobuf.DoubleValue": wrapper(protoreflect.DoubleKind),
	"google.protobuf.StringValue": wrapper(protoreflect.StringKind),
	"google.protobuf.BytesValue":  wrapper(protoreflect.BytesKind),
}

func wrapper(kind protoreflect.Kind) single {
	return single{
		typ: scalarType(kind), fields: []protoreflect.Kind{kind},
		join:  func(parts []udr.Value) (udr.Value, error) { return parts[0], nil },
		split: func(v udr.Value) []udr.Value { return []udr.Value{v} },
	}
}

func joinTime(parts []udr.Value) (udr.Value, error) {
	nanos := parts[1].Int()
	if nanos < 0 || nanos >= int64(time.Second) {
		return udr.Value{}, fmt.Errorf("a time has 0 to 999999999 nanos, not %d", nanos)
	}
	return exact.Time(parts[0].Int(), nanos)
}

func splitTime(v udr.Value) []udr.Value {
	return []udr.Value{udr.IntValue(v.Time().Unix()), udr.IntValue(int64(v.Time().Nanosecond()))}
}

func joinDuration(parts []udr.Value) (udr.Value, error) {
	joined := udr.DurationValue(time.Duration(parts[0].Int())*time.Second + time.Duration(parts[1].Int()))
	if back := splitDuration(joined); !back[0].Equal(parts[0]) || !back[1].Equal(parts[1]) {
		return udr.Value{}, fmt.Errorf("%s seconds and %s nanos are not a duration of at most 292 years", parts[0], parts[1])
	}
	return joined, nil
}

func splitDuration(v udr.Value) []udr.Value {
	return []udr.Value{udr.IntValue(int64(v.Duration() / time.Second)), udr.IntValue(int64(v.Duration() % time.Second))}
}

// joinDecimal takes an empty text for zero, as the type's definition says.
func joinDecimal(parts []udr.Value) (udr.Value, error) {
	return scalar.ParseExact(udr.DecimalType, cmp.Or(parts[0].Text(), "0"))
}

func splitDecimal(v udr.Value) []udr.Value { return []udr.Value{udr.StringValue(v.Decimal().String())} }
