package usage

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/pkg/udr"
)

// vector is one column of a block. A row that is absent has a zero in its place.
type vector struct {
	usage.Column
	// absent is empty if the column is not optional.
	absent []bool
	// numbers holds all but text. A decimal is 128 bits at the column's scale, with its upper half in highs.
	numbers, highs []int64
	// codes holds the number of each row's text, and ends where each text ends.
	codes []int32
	ends  []int
	text  []byte
}

func (v *vector) reset(of usage.Column) {
	*v = vector{of, v.absent[:0], v.numbers[:0], v.highs[:0], v.codes[:0], v.ends[:0], v.text[:0]}
}

// grow makes room for further rows.
func (v *vector) grow(rows int) {
	switch {
	case v.IsText():
		v.codes = slices.Grow(v.codes, rows)
	case v.Kind == udr.KindDecimal:
		v.highs = slices.Grow(v.highs, rows)
		fallthrough
	default:
		v.numbers = slices.Grow(v.numbers, rows)
	}
}

func (v *vector) rows() int { return len(v.numbers) + len(v.codes) }

func (v *vector) isAbsent(row int) bool { return len(v.absent) > 0 && v.absent[row] }

func (v *vector) textOf(code int32) []byte {
	if code == 0 {
		return v.text[:v.ends[0]]
	}
	return v.text[v.ends[code-1]:v.ends[code]]
}

func (v *vector) textAt(row int) []byte { return v.textOf(v.codes[row]) }

// addText returns the number of a further text, which no row has yet.
func (v *vector) addText(text []byte) int32 {
	v.text = append(v.text, text...)
	v.ends = append(v.ends, len(v.text))
	return int32(len(v.ends) - 1)
}

// addZero adds the cell of a row that is absent.
func (v *vector) addZero() {
	switch {
	case v.IsText():
		v.codes = append(v.codes, v.addText(nil))
	case v.Kind == udr.KindDecimal:
		v.highs = append(v.highs, 0)
		fallthrough
	default:
		v.numbers = append(v.numbers, 0)
	}
}

// addRows adds some rows of another vector of the same column.
func (v *vector) addRows(from *vector, rows []int32) {
	isText, last := v.IsText(), int32(-1)
	for _, row := range rows {
		if v.Optional {
			v.absent = append(v.absent, from.absent[row])
		}
		switch {
		case isText && from.codes[row] == last:
			v.codes = append(v.codes, v.codes[len(v.codes)-1])
		case isText:
			last = from.codes[row]
			v.codes = append(v.codes, v.addText(from.textOf(last)))
		case v.Kind == udr.KindDecimal:
			v.highs = append(v.highs, from.highs[row])
			fallthrough
		default:
			v.numbers = append(v.numbers, from.numbers[row])
		}
	}
}

func (v *vector) size() int {
	return len(v.text) + 8*(len(v.ends)+len(v.numbers)+len(v.highs)) + 4*len(v.codes)
}

func (v *vector) negate(row int) {
	low, borrow := bits.Sub64(0, uint64(v.numbers[row]), 0)
	v.numbers[row] = int64(low)
	if v.Kind == udr.KindDecimal {
		v.highs[row] = -v.highs[row] - int64(borrow)
	}
}

// maxHigh is the upper half of 10^38, which Parquet's decimals stay below.
const maxHigh = 0x4b3b4ca85a86c47a

var errTooLong = errors.New("a decimal has over 38 digits with its column's places; give the field fewer, as with decimal(4)")

// addDecimal cuts off the places that the column lacks.
func (v *vector) addDecimal(d udr.Decimal) error {
	isNegative, high, low, places, _ := d.Trunc(uint8(v.Scale)).ToHiLo() // it has come from 128 bits
	factor := uint64(1)
	for range v.Scale - int(places) {
		factor *= 10
	}
	over, high := bits.Mul64(high, factor)
	carry, low := bits.Mul64(low, factor)
	high, overflow := bits.Add64(high, carry, 0)
	if over != 0 || overflow != 0 || high >= maxHigh {
		return errTooLong
	}
	v.numbers, v.highs = append(v.numbers, int64(low)), append(v.highs, int64(high))
	if isNegative {
		v.negate(len(v.numbers) - 1)
	}
	return nil
}

func (v *vector) decimalAt(row int) udr.Decimal {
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

// appendJSON adds a row's value as the format jsonl has it.
func (v *vector) appendJSON(dst []byte, row int) []byte {
	if v.isAbsent(row) {
		return append(dst, "null"...)
	} else if v.IsText() {
		return appendString(dst, string(v.textAt(row)))
	}
	switch n := v.numbers[row]; v.Kind {
	case udr.KindBool:
		return strconv.AppendBool(dst, n != 0)
	case udr.KindTime:
		return appendString(dst, time.UnixMicro(n).UTC().Format(time.RFC3339Nano))
	case udr.KindDuration:
		return appendString(dst, time.Duration(n).String())
	case udr.KindFloat:
		number, err := json.Marshal(math.Float64frombits(uint64(n)))
		if err != nil { // it is not finite
			return append(dst, "null"...)
		}
		return append(dst, number...)
	case udr.KindDecimal:
		if v.Fixed {
			return append(dst, v.decimalAt(row).StringFixed(uint8(v.Scale))...)
		}
		return append(dst, v.decimalAt(row).String()...)
	}
	return strconv.AppendInt(dst, v.numbers[row], 10)
}

func appendString(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // any string can be
	return append(dst, quoted...)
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
