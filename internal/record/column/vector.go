// Package column holds a block of records as typed columns, so that one call can work on all
// of them. It knows no format and no agent.
//
// Columns are only for the usual record. Whatever a [Consumer] leaves [Alone] is made a
// [udr.Record] and given to it as to any other agent, so each fault has one message.
package column

import (
	"math"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

// Wide stands in place of the places of a decimal whose digits do not fit 64 bits.
const Wide = -1

// Vector has a value of one type for each row of a block. Only its maker changes it, and only
// the rows for which it was made hold anything of meaning.
type Vector struct {
	Type *udr.Type
	Kind udr.Kind

	// Ints holds ints, bools, durations, the bits of floats, the seconds of times and the digits of decimals.
	Ints []int64
	// Fine holds the nanoseconds of times and the places of decimals.
	Fine []int32
	// Texts holds strings and bytes.
	Texts []string
	// Values holds the other kinds, and wide decimals. It is nil for records that exist only as columns.
	Values []udr.Value
	// Absent is nil if no value is. An absent one reads as the zero of its type, unless it is in Values.
	Absent []bool

	pool *Pool
	size int
	// fields holds those of records, each nil until it is read from Values or from source.
	fields []*Vector
	source Source
}

// Len returns the number of rows.
func (v *Vector) Len() int { return v.size }

// IsAbsent reports whether a row has no value.
func (v *Vector) IsAbsent(row int32) bool { return v.Absent != nil && v.Absent[row] }

// Value returns that of a row. A record lasts as long as the block.
func (v *Vector) Value(row int32) udr.Value {
	if v.IsAbsent(row) {
		return udr.Value{}
	}
	switch v.Kind {
	case udr.KindString:
		return udr.StringValue(v.Texts[row])
	case udr.KindInt:
		return udr.IntValue(v.Ints[row])
	case udr.KindTime:
		return udr.TimeValue(v.Time(row))
	case udr.KindDecimal:
		value, _ := udr.DecimalValue(v.Decimal(row)) // it has come from a value, or is smaller than any limit
		return value
	case udr.KindBool:
		return udr.BoolValue(v.Ints[row] != 0)
	case udr.KindDuration:
		return udr.DurationValue(time.Duration(v.Ints[row]))
	case udr.KindFloat:
		return udr.FloatValue(math.Float64frombits(uint64(v.Ints[row])))
	case udr.KindBytes:
		return udr.BytesValue(v.Texts[row])
	}
	if v.Values == nil {
		return udr.RecordValue(v.newRecord(row))
	}
	return v.Values[row]
}

// Time returns that of a row.
func (v *Vector) Time(row int32) time.Time { return time.Unix(v.Ints[row], int64(v.Fine[row])).UTC() }

// Decimal returns that of a row.
func (v *Vector) Decimal(row int32) udr.Decimal {
	if v.Fine[row] == Wide {
		return v.Values[row].Decimal()
	}
	d, _ := udecimal.NewFromInt64(v.Ints[row], uint8(v.Fine[row])) // no vector has too many places
	return d
}

// Set stores a value of the vector's kind, or an absent one.
func (v *Vector) Set(row int32, value udr.Value) {
	if v.Absent != nil {
		v.Absent[row] = false
	}
	switch value.Kind() {
	case udr.KindString, udr.KindBytes:
		v.Texts[row] = value.Text()
	case udr.KindInt:
		v.Ints[row] = value.Int()
	case udr.KindTime:
		at := value.Time()
		v.Ints[row], v.Fine[row] = at.Unix(), int32(at.Nanosecond())
	case udr.KindDecimal:
		v.setDecimal(row, value)
	case udr.KindBool:
		v.Ints[row] = Bit(value.Bool())
	case udr.KindDuration:
		v.Ints[row] = int64(value.Duration())
	case udr.KindFloat:
		v.Ints[row] = int64(math.Float64bits(value.Float()))
	case udr.KindAbsent:
		v.SetAbsent(row)
	default:
		v.Values[row] = value
	}
}

func (v *Vector) setDecimal(row int32, value udr.Value) {
	negative, high, low, places, _ := value.Decimal().ToHiLo()
	switch {
	case high != 0 || low > math.MaxInt64:
		v.makeRoomForWide()
		v.Values[row], v.Fine[row] = value, Wide
	case negative:
		v.Ints[row], v.Fine[row] = -int64(low), int32(places)
	default:
		v.Ints[row], v.Fine[row] = int64(low), int32(places)
	}
}

func (v *Vector) makeRoomForWide() {
	if v.Values == nil {
		v.Values = v.pool.values.take(v.size)
	}
}

// zeroTime is that of a required field which nothing has set.
var zeroTime = time.Time{}.Unix()

// SetAbsent takes away the value of a row.
func (v *Vector) SetAbsent(row int32) {
	if v.Absent == nil {
		v.Absent = v.pool.bools.take(v.size)
	}
	v.Absent[row] = true
	switch {
	case v.Texts != nil:
		v.Texts[row] = ""
	case v.Kind == udr.KindTime:
		v.Ints[row], v.Fine[row] = zeroTime, 0
	case v.Kind == udr.KindDecimal:
		v.Ints[row], v.Fine[row] = 0, 0
	case v.Ints != nil:
		v.Ints[row] = 0
	case v.Values != nil:
		v.Values[row] = udr.Value{}
	}
}

// Bit returns a bool as a vector holds it.
func Bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
