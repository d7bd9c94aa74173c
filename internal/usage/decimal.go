package usage

import (
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

const (
	// maxHigh is the upper half of 10^38, which Parquet's decimals stay below.
	maxHigh = 0x4b3b4ca85a86c47a
	// long is the upper half of a decimal that has over 38 digits with its column's places.
	// Its lower half is the number of its text.
	long = math.MaxInt64
)

func (v *vector) isLong(row int) bool { return len(v.highs) > 0 && v.highs[row] == long }

func (v *vector) hasLong() bool { return slices.Contains(v.highs, long) }

// addDecimal cuts off the places that the column lacks.
func (v *vector) addDecimal(d udr.Decimal) {
	isNegative, high, low, places, fits := d.Trunc(uint8(v.Scale)).ToHiLo()
	factor := uint64(1)
	for range v.Scale - int(places) {
		factor *= 10
	}
	over, high := bits.Mul64(high, factor)
	carry, low := bits.Mul64(low, factor)
	high, overflow := bits.Add64(high, carry, 0)
	if !fits || over != 0 || overflow != 0 || high >= maxHigh {
		v.numbers = append(v.numbers, int64(v.addText([]byte(d.String()))))
		v.highs = append(v.highs, long)
		return
	}
	v.numbers, v.highs = append(v.numbers, int64(low)), append(v.highs, int64(high))
	if isNegative {
		v.negate(len(v.numbers) - 1)
	}
}

func (v *vector) negate(row int) {
	if v.isLong(row) {
		v.numbers[row] = int64(v.addText([]byte(v.decimalAt(row).Neg().String())))
		return
	}
	low, borrow := bits.Sub64(0, uint64(v.numbers[row]), 0)
	v.numbers[row] = int64(low)
	if v.Kind == udr.KindDecimal {
		v.highs[row] = -v.highs[row] - int64(borrow)
	}
}

func (v *vector) decimalAt(row int) udr.Decimal {
	if v.isLong(row) {
		return udecimal.MustParse(string(v.textOf(int32(v.numbers[row])))) // a decimal has given that text
	}
	low, high := uint64(v.numbers[row]), uint64(v.highs[row])
	isNegative := v.highs[row] < 0
	if isNegative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	d, _ := udecimal.NewFromHiLo(isNegative, high, low, uint8(v.Scale)) // the scale is that of a type
	return d
}

// wide is a sum of 128-bit numbers, least word first.
type wide [3]uint64

func (w *wide) add(low, high int64) {
	var carry uint64
	w[0], carry = bits.Add64(w[0], uint64(low), 0)
	w[1], carry = bits.Add64(w[1], uint64(high), carry)
	w[2] += uint64(high>>63) + carry
}

func (w *wide) toBig() *big.Int {
	n := big.NewInt(int64(w[2]))
	for _, word := range []uint64{w[1], w[0]} {
		n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(word))
	}
	return n
}
