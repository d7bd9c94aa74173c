package script

import (
	"errors"
	"go/ast"
	"go/token"
	"math"
	"time"

	"github.com/weir/weir/pkg/udr"
)

var (
	errIntOverflow    = errors.New("int overflow")
	errFloatOverflow  = errors.New("float overflow")
	errDivisionByZero = errors.New("division by zero")
)

// arithmetic compiles x op y, where the result is of the given kind.
func (c *compiler) arithmetic(node ast.Node, op token.Token, kind udr.Kind, x, y operand) operand {
	at := c.site(node)
	switch kind {
	case udr.KindInt:
		return operand{integer: intArithmetic(at, op, x.asInt(), y.asInt())}
	case udr.KindDuration:
		return operand{value: apply(intArithmetic(at, op, asCount(x), asCount(y)), durationValue)}
	case udr.KindFloat:
		return operand{value: floatArithmetic(at, op, x.asValue(), y.asValue())}
	case udr.KindDecimal:
		return operand{value: decimalArithmetic(at, op, x.asValue(), y.asValue())}
	case udr.KindString, udr.KindBytes:
		head, tail := x.asText(), y.asText()
		return textOperand(kind, func(m *Machine) string {
			a, b := head(m), tail(m)
			m.spendOnText(at, len(a)+len(b))
			return a + b
		})
	case udr.KindTime:
		return c.refuse(node, "times cannot be added; use addTime(t, d)")
	default:
		return c.refuse(node, "operator %s is not defined on %s", op, kind)
	}
}

// asCount reads a duration in nanoseconds, or the int that shifts one.
func asCount(o operand) eval[int64] {
	return apply(o.asValue(), func(v udr.Value) int64 { return int64(v.Duration()) + v.Int() })
}

func durationValue(nanoseconds int64) udr.Value { return udr.DurationValue(time.Duration(nanoseconds)) }

func intArithmetic(at site, op token.Token, x, y eval[int64]) eval[int64] {
	switch op {
	case token.ADD:
		return func(m *Machine) int64 { return at.add(x(m), y(m)) }
	case token.SUB:
		return func(m *Machine) int64 { return at.subtract(x(m), y(m)) }
	case token.MUL:
		return func(m *Machine) int64 { return at.multiply(x(m), y(m)) }
	case token.QUO:
		return func(m *Machine) int64 { return at.divide(x(m), y(m)) }
	case token.REM:
		return func(m *Machine) int64 { return x(m) % at.divisor(y(m)) }
	case token.AND:
		return func(m *Machine) int64 { return x(m) & y(m) }
	case token.OR:
		return func(m *Machine) int64 { return x(m) | y(m) }
	case token.XOR:
		return func(m *Machine) int64 { return x(m) ^ y(m) }
	case token.AND_NOT:
		return func(m *Machine) int64 { return x(m) &^ y(m) }
	case token.SHL:
		return func(m *Machine) int64 { return at.shiftLeft(x(m), y(m)) }
	default:
		return func(m *Machine) int64 { return x(m) >> at.shiftCount(y(m)) }
	}
}

func (at site) add(a, b int64) int64 {
	if (a+b > a) != (b > 0) {
		at.fault(errIntOverflow)
	}
	return a + b
}

func (at site) subtract(a, b int64) int64 {
	if (a-b < a) != (b > 0) {
		at.fault(errIntOverflow)
	}
	return a - b
}

func (at site) multiply(a, b int64) int64 {
	if a != 0 && (a*b/a != b || a == -1 && b == math.MinInt64) {
		at.fault(errIntOverflow)
	}
	return a * b
}

func (at site) divide(a, b int64) int64 {
	if a == math.MinInt64 && b == -1 {
		at.fault(errIntOverflow)
	}
	return a / at.divisor(b)
}

func (at site) divisor(n int64) int64 {
	if n == 0 {
		at.fault(errDivisionByZero)
	}
	return n
}

func (at site) shiftLeft(a, count int64) int64 {
	if a<<at.shiftCount(count)>>count != a {
		at.fault(errIntOverflow)
	}
	return a << count
}

func (at site) shiftCount(count int64) int64 {
	if count < 0 {
		at.faultf("cannot shift by %d", count)
	}
	return count
}

func floatArithmetic(at site, op token.Token, x, y eval[udr.Value]) eval[udr.Value] {
	return func(m *Machine) udr.Value {
		a, b := x(m).Float(), y(m).Float()
		switch op {
		case token.ADD:
			a += b
		case token.SUB:
			a -= b
		case token.MUL:
			a *= b
		default:
			if b == 0 {
				at.fault(errDivisionByZero)
			}
			a /= b
		}
		if math.IsInf(a, 0) {
			at.fault(errFloatOverflow)
		}
		return udr.FloatValue(a)
	}
}

func decimalArithmetic(at site, op token.Token, x, y eval[udr.Value]) eval[udr.Value] {
	switch op {
	case token.ADD:
		return func(m *Machine) udr.Value { return at.decimal(x(m).Decimal().Add(y(m).Decimal())) }
	case token.SUB:
		return func(m *Machine) udr.Value { return at.decimal(x(m).Decimal().Sub(y(m).Decimal())) }
	case token.MUL:
		return func(m *Machine) udr.Value { return at.decimal(x(m).Decimal().Mul(y(m).Decimal())) }
	default:
		return func(m *Machine) udr.Value {
			quotient, err := x(m).Decimal().Div(y(m).Decimal())
			if err != nil {
				at.fault(errDivisionByZero)
			}
			return at.decimal(quotient)
		}
	}
}

func (at site) decimal(d udr.Decimal) udr.Value {
	v, err := udr.DecimalValue(d)
	at.check(err)
	return v
}
