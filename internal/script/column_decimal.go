package script

import (
	"go/token"
	"math"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

func intsAsDecimals(number columnEval) columnEval {
	return func(x *columnRun, rows column.Rows) *column.Vector {
		ints, out := number(x, rows).Ints, x.vector(udr.DecimalType)
		copy(out.Ints, ints)
		return out
	}
}

// scaled is a decimal whose digits fit 64 bits.
type scaled struct {
	digits int64
	places int32
}

func scaledAt(v *column.Vector, row int32) scaled { return scaled{v.Ints[row], v.Fine[row]} }

// calculate returns a op b, for +, - and ×, and whether that too is such a decimal.
func (a scaled) calculate(op token.Token, b scaled) (_ scaled, fits bool) {
	if a.places == column.Wide || b.places == column.Wide {
		return scaled{}, false
	}
	if op == token.MUL {
		digits, fits := column.Multiply(a.digits, b.digits)
		return scaled{digits, a.places + b.places}, fits && a.places+b.places <= udr.MaxScale
	}
	places := max(a.places, b.places)
	left, leftFits := column.Shift(a.digits, places-a.places)
	right, rightFits := column.Shift(b.digits, places-b.places)
	digits, fits := calculate(op, left, right)
	return scaled{digits, places}, fits && leftFits && rightFits
}

// roundedQuotient returns a / b, rounded half up, and whether it could. With fewer places than a decimal
// can have, that is the same as rounding a quotient that has been cut after the last.
func (a scaled) roundedQuotient(b scaled, places int32) (_ scaled, fits bool) {
	if a.places == column.Wide || b.places == column.Wide || b.digits == 0 {
		return scaled{}, false
	}
	shift := places + b.places - a.places
	dividend, dividendFits := column.Shift(a.digits, max(shift, 0))
	divisor, divisorFits := column.Shift(b.digits, max(-shift, 0))
	if !dividendFits || !divisorFits {
		return scaled{}, false
	}
	whole := (column.Magnitude(dividend) + column.Magnitude(divisor)/2) / column.Magnitude(divisor)
	if (dividend < 0) != (divisor < 0) {
		return scaled{-int64(whole), places}, whole <= math.MaxInt64
	}
	return scaled{int64(whole), places}, whole <= math.MaxInt64
}

func (x *columnRun) setScaled(out *column.Vector, row int32, d scaled) {
	if d.digits == 0 { // as a zero of the closures has none
		d.places = 0
	}
	out.Ints[row], out.Fine[row] = d.digits, d.places
}

func (x *columnRun) setWide(out *column.Vector, row int32, d udr.Decimal) {
	value, err := udr.DecimalValue(d)
	if err != nil {
		x.leaveAlone(row)
		return
	}
	out.Set(row, value)
}

func decimalVectorArithmetic(op token.Token, left, right columnEval) columnEval {
	exact := map[token.Token]func(a, b udr.Decimal) udr.Decimal{token.ADD: udr.Decimal.Add, token.SUB: udr.Decimal.Sub, token.MUL: udr.Decimal.Mul}[op]
	return func(x *columnRun, rows column.Rows) *column.Vector {
		a, b := left(x, rows), right(x, rows)
		out := x.vector(udr.DecimalType)
		for _, row := range rows {
			if d, fits := scaledAt(a, row).calculate(op, scaledAt(b, row)); fits {
				x.setScaled(out, row, d)
			} else {
				x.setWide(out, row, exact(a.Decimal(row), b.Decimal(row)))
			}
		}
		return out
	}
}

func roundedQuotients(left, right columnEval, places int32) columnEval {
	return func(x *columnRun, rows column.Rows) *column.Vector {
		a, b := left(x, rows), right(x, rows)
		out := x.vector(udr.DecimalType)
		for _, row := range rows {
			if d, fits := scaledAt(a, row).roundedQuotient(scaledAt(b, row), places); fits {
				x.setScaled(out, row, d)
				continue
			}
			quotient, err := a.Decimal(row).Div(b.Decimal(row))
			if _, overflow := udr.DecimalValue(quotient); err != nil || overflow != nil {
				x.leaveAlone(row)
				continue
			}
			x.setWide(out, row, quotient.RoundHAZ(uint8(places)))
		}
		return out
	}
}
