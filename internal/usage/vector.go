package usage

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"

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
		case from.isLong(int(row)):
			v.addDecimal(from.decimalAt(int(row)))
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
