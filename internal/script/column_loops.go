package script

import (
	"cmp"
	"go/token"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

func intsOf(v *column.Vector) []int64   { return v.Ints }
func textsOf(v *column.Vector) []string { return v.Texts }

func compareVectors[T cmp.Ordered](op token.Token, of func(*column.Vector) []T, left, right columnEval) columnEval {
	negated := column.Bit(op == token.NEQ || op == token.LEQ || op == token.GEQ)
	return func(x *columnRun, rows column.Rows) *column.Vector {
		a, b := of(left(x, rows)), of(right(x, rows))
		out := x.vector(udr.BoolType)
		switch op {
		case token.EQL, token.NEQ:
			for _, row := range rows {
				out.Ints[row] = column.Bit(a[row] == b[row]) ^ negated
			}
		case token.LSS, token.GEQ:
			for _, row := range rows {
				out.Ints[row] = column.Bit(a[row] < b[row]) ^ negated
			}
		default:
			for _, row := range rows {
				out.Ints[row] = column.Bit(a[row] > b[row]) ^ negated
			}
		}
		return out
	}
}

// both computes the right side only where the left holds.
func both(left, right columnEval) columnEval {
	return func(x *columnRun, rows column.Rows) *column.Vector {
		holds := left(x, rows)
		open, _ := x.split(holds, rows)
		return decideRest(x, holds, right, open)
	}
}

// either computes the right side only where the left does not hold.
func either(left, right columnEval) columnEval {
	return func(x *columnRun, rows column.Rows) *column.Vector {
		holds := left(x, rows)
		_, open := x.split(holds, rows)
		return decideRest(x, holds, right, open)
	}
}

func decideRest(x *columnRun, holds *column.Vector, right columnEval, open column.Rows) *column.Vector {
	if len(open) == 0 {
		return holds
	}
	return column.Merge(holds, right(x, open), open)
}

func lengths(text columnEval) columnEval {
	return func(x *columnRun, rows column.Rows) *column.Vector {
		texts, out := text(x, rows).Texts, x.vector(udr.IntType)
		for _, row := range rows {
			out.Ints[row] = int64(len(texts[row]))
		}
		return out
	}
}

func extremes(left, right columnEval, least bool) columnEval {
	return func(x *columnRun, rows column.Rows) *column.Vector {
		a, b := left(x, rows).Ints, right(x, rows).Ints
		out := x.vector(udr.IntType)
		for _, row := range rows {
			if least {
				out.Ints[row] = min(a[row], b[row])
			} else {
				out.Ints[row] = max(a[row], b[row])
			}
		}
		return out
	}
}

// calculate returns a op b, for +, - and ×, and whether that fits.
func calculate(op token.Token, a, b int64) (_ int64, fits bool) {
	switch op {
	case token.ADD:
		return column.Add(a, b)
	case token.SUB:
		return column.Subtract(a, b)
	default:
		return column.Multiply(a, b)
	}
}

func intVectorArithmetic(op token.Token, left, right columnEval) columnEval {
	return func(x *columnRun, rows column.Rows) *column.Vector {
		a, b := left(x, rows).Ints, right(x, rows).Ints
		out := x.vector(udr.IntType)
		for _, row := range rows {
			n, fits := calculate(op, a[row], b[row])
			out.Ints[row] = n
			if !fits {
				x.leaveAlone(row)
			}
		}
		return out
	}
}
