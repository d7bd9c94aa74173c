package udr

import (
	"encoding/binary"
	"errors"
	"math"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"github.com/quagmt/udecimal"
)

// Decimal is an exact decimal number, the type of money.
type Decimal = udecimal.Decimal

// ErrOverflow means that a decimal needs more than 128 bits, about 38 digits.
var ErrOverflow = errors.New("decimal overflow")

// Value holds a value of any kind in four words, with no allocation. The zero
// Value is absent. An accessor of the wrong kind, or of an absent value,
// returns the zero of its result type.
type Value struct {
	ptr    unsafe.Pointer // text, items, *Record or *Map
	lo, hi uint64         // a number, or a length and a capacity
	tag    tag
}

// tag is a kind and, in the next two bytes, a decimal's scale and sign. The scale of an IP
// address is its bits. As one word it takes one register and one store, where fields would take three.
type tag uint32

const (
	scaleShift     = 8
	negative   tag = 1 << 16
)

func (v Value) scale() uint8 { return uint8(v.tag >> scaleShift) }

// zeroTimeSeconds is time.Time{}.Unix() as two's complement.
const zeroTimeSeconds = 1<<64 - 62135596800

// Kind returns what v holds. The value of a table is a list.
func (v Value) Kind() Kind { return Kind(v.tag) }

// IsAbsent reports whether v holds nothing.
func (v Value) IsAbsent() bool { return v.Kind() == KindAbsent }

// BoolValue holds b.
func BoolValue(b bool) Value {
	v := Value{tag: tag(KindBool)}
	if b {
		v.lo = 1
	}
	return v
}

// Bool returns the bool that v holds.
func (v Value) Bool() bool { return v.word(KindBool) != 0 }

// IntValue holds n.
func IntValue(n int64) Value { return Value{lo: uint64(n), tag: tag(KindInt)} }

// Int returns the int that v holds.
func (v Value) Int() int64 { return int64(v.word(KindInt)) }

// FloatValue holds f.
func FloatValue(f float64) Value { return Value{lo: math.Float64bits(f), tag: tag(KindFloat)} }

// Float returns the float that v holds.
func (v Value) Float() float64 { return math.Float64frombits(v.word(KindFloat)) }

// DurationValue holds d.
func DurationValue(d time.Duration) Value { return Value{lo: uint64(d), tag: tag(KindDuration)} }

// Duration returns the duration that v holds.
func (v Value) Duration() time.Duration { return time.Duration(v.word(KindDuration)) }

func (v Value) word(kind Kind) uint64 {
	if v.Kind() != kind {
		return 0
	}
	return v.lo
}

// DecimalValue holds d, or returns [ErrOverflow].
func DecimalValue(d Decimal) (Value, error) {
	isNegative, hi, lo, scale, fits := d.ToHiLo()
	if !fits {
		// A result that passed through a big integer stays one, however small.
		shrunk, err := udecimal.Parse(d.String())
		if isNegative, hi, lo, scale, fits = shrunk.ToHiLo(); err != nil || !fits {
			return Value{}, ErrOverflow
		}
	}
	v := Value{lo: lo, hi: hi, tag: tag(KindDecimal) | tag(scale)<<scaleShift}
	if isNegative {
		v.tag |= negative
	}
	return v, nil
}

// Decimal returns the decimal that v holds.
func (v Value) Decimal() Decimal {
	if v.Kind() != KindDecimal {
		return Decimal{}
	}
	d, _ := udecimal.NewFromHiLo(v.tag&negative != 0, v.hi, v.lo, v.scale()) // the parts came from a Decimal
	return d
}

// StringValue holds s, which need not be valid UTF-8.
func StringValue(s string) Value {
	return Value{ptr: unsafe.Pointer(unsafe.StringData(s)), lo: uint64(len(s)), tag: tag(KindString)}
}

// BytesValue holds raw bytes. They are passed as a string because they never change.
func BytesValue(raw string) Value {
	v := StringValue(raw)
	v.tag = tag(KindBytes)
	return v
}

// Text returns the string or the raw bytes that v holds.
func (v Value) Text() string {
	if v.Kind() != KindString && v.Kind() != KindBytes {
		return ""
	}
	return unsafe.String((*byte)(v.ptr), v.lo)
}

// TimeValue holds the instant t.
func TimeValue(t time.Time) Value {
	return Value{lo: uint64(t.Unix()), hi: uint64(t.Nanosecond()), tag: tag(KindTime)}
}

// Time returns the instant that v holds, in UTC.
func (v Value) Time() time.Time {
	if v.Kind() != KindTime {
		return time.Time{}
	}
	return time.Unix(int64(v.lo), int64(v.hi)).UTC()
}

// IPValue holds addr, without its zone.
func IPValue(addr netip.Addr) Value {
	raw := addr.As16()
	return Value{
		hi:  binary.BigEndian.Uint64(raw[:8]),
		lo:  binary.BigEndian.Uint64(raw[8:]),
		tag: tag(KindIP) | tag(addr.BitLen())<<scaleShift,
	}
}

// IP returns the address that v holds.
func (v Value) IP() netip.Addr {
	if v.Kind() != KindIP || v.scale() == 0 {
		return netip.Addr{}
	}
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:8], v.hi)
	binary.BigEndian.PutUint64(raw[8:], v.lo)
	if v.scale() == 32 {
		return netip.AddrFrom16(raw).Unmap()
	}
	return netip.AddrFrom16(raw)
}

// RecordValue holds r. It is absent if r is nil.
func RecordValue(r *Record) Value {
	if r == nil {
		return Value{}
	}
	return Value{ptr: unsafe.Pointer(r), tag: tag(KindRecord)}
}

// Record returns the record that v holds.
func (v Value) Record() *Record {
	if v.Kind() != KindRecord {
		return nil
	}
	return (*Record)(v.ptr)
}

// ListValue holds the items of a list, or the rows of a table, without copying them.
func ListValue(items []Value) Value {
	return Value{
		ptr: unsafe.Pointer(unsafe.SliceData(items)),
		lo:  uint64(len(items)),
		hi:  uint64(cap(items)),
		tag: tag(KindList),
	}
}

// List returns the items or rows that v holds.
func (v Value) List() []Value {
	if v.Kind() != KindList {
		return nil
	}
	return unsafe.Slice((*Value)(v.ptr), v.hi)[:v.lo]
}

// MapValue holds m without copying it. It is absent if m is nil.
func MapValue(m *Map) Value {
	if m == nil {
		return Value{}
	}
	return Value{ptr: unsafe.Pointer(m), tag: tag(KindMap)}
}

// Map returns the map that v holds.
func (v Value) Map() *Map {
	if v.Kind() != KindMap {
		return nil
	}
	return (*Map)(v.ptr)
}

// Equal reports whether v and w have the same kind and meaning, at any depth.
// The decimals 1.5 and 1.50 are equal.
func (v Value) Equal(w Value) bool {
	if v.Kind() != w.Kind() {
		return false
	}
	switch v.Kind() {
	case KindString, KindBytes:
		return v.Text() == w.Text()
	case KindFloat:
		return v.Float() == w.Float()
	case KindDecimal:
		return v.Decimal().Equal(w.Decimal())
	case KindRecord:
		a, b := v.Record(), w.Record()
		return a.typ == b.typ && slices.EqualFunc(a.values, b.values, Value.Equal)
	case KindList:
		return slices.EqualFunc(v.List(), w.List(), Value.Equal)
	case KindMap:
		return v.Map().equal(w.Map())
	}
	return v.lo == w.lo && v.hi == w.hi && v.tag == w.tag
}

func (m *Map) equal(other *Map) bool {
	for key, item := range m.All() {
		if !item.Equal(other.Get(key)) {
			return false
		}
	}
	return m.Len() == other.Len()
}
