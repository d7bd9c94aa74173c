package trail

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// Fingerprinter makes the numbers whose sum is a batch's digest. The zero value is ready.
type Fingerprinter struct {
	encoded []byte
	fields  []*column.Vector
}

// Of returns the number that stands for a record's values. Audits hold sums of them, so it must never change.
func (f *Fingerprinter) Of(r *udr.Record, seed uint64) uint64 {
	encoded := f.encoded[:0]
	for i := range r.Type().Fields() {
		if v := r.At(i); v.Kind() == udr.KindDecimal {
			encoded = appendDecimal(encoded, v)
		} else {
			encoded = codec.AppendValue(encoded, v)
		}
	}
	f.encoded = encoded
	return xxh3.HashSeed(encoded, seed)
}

// Sum adds up what Of would give for each record of a block.
func (f *Fingerprinter) Sum(b column.Block, seed uint64) (sum uint64) {
	f.fields = f.fields[:0]
	for i := range b.Records.Type.Fields() {
		f.fields = append(f.fields, b.Records.Field(i))
	}
	encoded := f.encoded
	for _, row := range b.Rows {
		encoded = encoded[:0]
		for _, v := range f.fields {
			switch {
			case v.Kind != udr.KindDecimal || v.IsAbsent(row):
				encoded = codec.AppendCell(encoded, v, row)
			case v.Fine[row] == column.Wide:
				encoded = appendDecimal(encoded, v.Values[row])
			default:
				encoded = appendScaled(encoded, v.Ints[row] < 0, column.Magnitude(v.Ints[row]), uint8(v.Fine[row]))
			}
		}
		sum += xxh3.HashSeed(encoded, seed)
	}
	f.encoded = encoded
	return sum
}

// appendDecimal encodes equal decimals alike, as the codec does, but spares most of them its text.
func appendDecimal(dst []byte, v udr.Value) []byte {
	negative, high, low, places, _ := v.Decimal().ToHiLo()
	if high != 0 {
		return codec.AppendValue(dst, v)
	}
	return appendScaled(dst, negative, low, places)
}

func appendScaled(dst []byte, negative bool, low uint64, places uint8) []byte {
	for ; places > 0 && low%10 == 0; places-- {
		low /= 10
	}
	if negative && low != 0 {
		places |= 0x40
	}
	return binary.LittleEndian.AppendUint64(append(dst, 0x80|places), low)
}
