package script

import (
	"cmp"
	"go/token"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// comparison compiles x op y, where both are of the given kind.
func comparison(at site, op token.Token, kind udr.Kind, x, y operand) eval[bool] {
	switch kind {
	case udr.KindInt:
		return compareOrdered(op, x.asInt(), y.asInt())
	case udr.KindString, udr.KindBytes:
		return compareOrdered(op, x.asText(), y.asText())
	case udr.KindBool, udr.KindRecord:
		a := x.asValue()
		b := y.asValue()
		wanted := op == token.EQL
		return func(m *Machine) bool { return at.found(a(m)).Equal(at.found(b(m))) == wanted }
	default:
		a, b := x.asValue(), y.asValue()
		return compareOrdered(op, func(m *Machine) int { return scalar.Compare(a(m), b(m)) }, fixed(0))
	}
}

func compareOrdered[T cmp.Ordered](op token.Token, x, y eval[T]) eval[bool] {
	switch op {
	case token.EQL:
		return func(m *Machine) bool { return x(m) == y(m) }
	case token.NEQ:
		return func(m *Machine) bool { return x(m) != y(m) }
	case token.LSS:
		return func(m *Machine) bool { return x(m) < y(m) }
	case token.LEQ:
		return func(m *Machine) bool { return x(m) <= y(m) }
	case token.GTR:
		return func(m *Machine) bool { return x(m) > y(m) }
	default:
		return func(m *Machine) bool { return x(m) >= y(m) }
	}
}
