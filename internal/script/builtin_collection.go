package script

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

func collectionBuiltins() []builtin {
	ordered := func(t *udr.Type) bool { return t.Elem().Kind() != udr.KindBool && !isComposite(t.Elem()) }
	return []builtin{
		pure2("includes[T any](list []T, item T) bool", func(list, item udr.Value) bool {
			return slices.ContainsFunc(list.List(), item.Equal)
		}),
		requiring(pure1("sorted[T any](list []T) []T", sorted), "a list of values that have an order", ordered),
		pure1("keys[K comparable, V any](m map[K]V) []K", keys),
	}
}

func sorted(list udr.Value) udr.Value {
	return udr.ListValue(slices.SortedStableFunc(slices.Values(list.List()), scalar.Compare))
}

func keys(m udr.Value) udr.Value {
	var list []udr.Value
	for key := range m.Map().All() {
		list = append(list, key)
	}
	return udr.ListValue(list)
}

// goBuiltin compiles a call of one of Go's own functions.
func (c *compiler) goBuiltin(call *ast.CallExpr) operand {
	switch {
	case c.calls(call, "len"):
		return c.length(call.Args[0])
	case c.calls(call, "min"):
		return c.extreme(call, -1)
	case c.calls(call, "max"):
		return c.extreme(call, +1)
	case c.calls(call, "append"):
		return c.append(call)
	case c.calls(call, "make"):
		return c.make(call)
	case c.calls(call, "delete"):
		return c.delete(call)
	case c.calls(call, "clear") && c.kindOf(call.Args[0]) == udr.KindMap:
		p := c.place(call.Args[0])
		empty := p.assign(zeroOf(p.Type))
		return action(func(m *Machine) { empty(m) })
	}
	return c.refuse(call, "%s cannot be used like this in a script", types.ExprString(call.Fun))
}

func (c *compiler) length(e ast.Expr) operand {
	switch kind := c.kindOf(e); kind {
	case udr.KindString, udr.KindBytes:
		return operand{integer: apply(c.expr(e).asText(), func(s string) int64 { return int64(len(s)) })}
	case udr.KindList, udr.KindMap:
		return operand{integer: apply(c.expr(e).asValue(), func(v udr.Value) int64 { return int64(len(v.List()) + v.Map().Len()) })}
	default:
		return c.refuse(e, "a value of type %s has no length", kind)
	}
}

// extreme compiles min or max, as the sign of direction says.
func (c *compiler) extreme(call *ast.CallExpr, direction int) operand {
	best := c.expr(call.Args[0])
	c.requireUnit(call.Args[0])
	for _, arg := range call.Args[1:] {
		c.requireUnit(arg)
		x, y := best, c.expr(arg)
		switch {
		case c.kindOf(call) != udr.KindInt:
			best = operand{value: extremeValue(x.asValue(), y.asValue(), direction)}
		case direction < 0:
			a, b := x.asInt(), y.asInt()
			best = operand{integer: func(m *Machine) int64 { return min(a(m), b(m)) }}
		default:
			a, b := x.asInt(), y.asInt()
			best = operand{integer: func(m *Machine) int64 { return max(a(m), b(m)) }}
		}
	}
	return best
}

func extremeValue(x, y eval[udr.Value], direction int) eval[udr.Value] {
	return func(m *Machine) udr.Value {
		a, b := x(m), y(m)
		if scalar.Compare(b, a) == direction {
			return b
		}
		return a
	}
}

func (c *compiler) append(call *ast.CallExpr) operand {
	at := c.site(call)
	list := c.detached(call.Args[0])
	added := c.appended(call)
	return operand{value: func(m *Machine) udr.Value {
		head, tail := list(m).List(), added(m).List()
		at.checkItems(len(head) + len(tail))
		m.spend(at, len(head)+len(tail))
		return udr.ListValue(slices.Concat(head, tail))
	}}
}

// make ignores a capacity, which a script cannot observe.
func (c *compiler) make(call *ast.CallExpr) operand {
	t := c.typeOf(call)
	if t.Kind() == udr.KindMap {
		return operand{value: zeroOf(t)}
	}
	at := c.site(call)
	length := c.expr(call.Args[1]).asInt()
	zero := sharedZero(t.Elem())
	return operand{value: func(m *Machine) udr.Value {
		n := int(length(m))
		if n < 0 {
			at.faultf("a list cannot have %d items", n)
		}
		at.checkItems(n)
		m.spend(at, n)
		return udr.ListValue(slices.Repeat([]udr.Value{zero}, n))
	}}
}

func (c *compiler) delete(call *ast.CallExpr) operand {
	p, key := c.place(call.Args[0]), c.expr(call.Args[1]).asValue()
	items := p.open()
	return action(func(m *Machine) {
		k := key(m).Clone() // the journal may put it back
		p.put(m, cell{items: items(m).Map(), key: k}, udr.Value{})
	})
}
