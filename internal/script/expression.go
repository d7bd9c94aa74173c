package script

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/weir/weir/pkg/udr"
)

// expr compiles an expression whose value is used at once and not kept.
func (c *compiler) expr(e ast.Expr) operand {
	if v, isConstant := c.constant(e); isConstant {
		return fixedOperand(v)
	}
	if read, isField := c.field(e); isField {
		return read.operand()
	}
	if c.lifting != nil && e != c.lifting.root {
		return c.lifting.operand(e)
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return c.expr(e.X)
	case *ast.Ident:
		if definition, isConstant := c.constants[c.object(e)]; isConstant {
			return c.expr(definition)
		}
		return slotOperand(c.slot(c.object(e)))
	case *ast.IndexExpr:
		return c.index(e)
	case *ast.SliceExpr:
		return c.slice(e)
	case *ast.CompositeLit:
		return operand{value: c.literal(e)}
	case *ast.CallExpr:
		return c.call(e)
	case *ast.UnaryExpr:
		return c.unary(e)
	case *ast.BinaryExpr:
		return c.binary(e)
	}
	return c.refuse(e, "scripts do not support this")
}

// fieldRead is the reading of one field of a record.
type fieldRead struct {
	udr.Field
	index int
	at    site
	// The record is computed by holder or, if that is nil, is in slot.
	holder eval[udr.Value]
	slot   int
	// lifted, if set, reads the field itself, which a [lift] has put in a slot.
	lifted eval[udr.Value]
}

// field reports whether e names a field, and how to read it.
func (c *compiler) field(e ast.Expr) (fieldRead, bool) {
	if c.lifting != nil {
		return c.lifting.field(e)
	}
	if index, found := c.inputFields[c.object(e)]; found {
		return fieldRead{Field: c.input.Fields()[index], index: index, at: c.site(e), slot: argumentSlot}, true
	}
	selector, ok := ast.Unparen(e).(*ast.SelectorExpr)
	if !ok {
		return fieldRead{}, false
	}
	index := c.info.Selections[selector].Index()[0]
	read := fieldRead{Field: c.typeOf(selector.X).Fields()[index], index: index, at: c.site(e)}
	if variable := c.object(selector.X); variable != nil && c.inputFields == nil {
		read.slot = c.slot(variable)
	} else {
		read.holder = c.expr(selector.X).asValue()
	}
	if read.Computed {
		read.holder = apply(c.expr(selector.X).asValue(), read.at.computed)
	}
	return read, true
}

// computed returns a record whose computed fields are up to date.
func (at site) computed(v udr.Value) udr.Value {
	at.check(at.record(v).Compute())
	return v
}

// stored reads the field as it is, which may be absent.
func (f fieldRead) stored() eval[udr.Value] {
	if f.lifted != nil {
		return f.lifted
	}
	at := f.at
	holder := f.holder
	slot := f.slot
	index := f.index
	if holder != nil {
		return func(m *Machine) udr.Value { return at.record(holder(m)).At(index) }
	}
	return func(m *Machine) udr.Value { return at.record(m.vars[slot]).At(index) }
}

func (f fieldRead) operand() operand {
	o := operand{value: f.stored()}
	if f.Optional {
		o.value = orZero(o.value, f.Type)
	}
	at := f.at
	slot := f.slot
	index := f.index
	if f.holder == nil && f.lifted == nil {
		o.integer = func(m *Machine) int64 { return at.record(m.vars[slot]).At(index).Int() }
		o.text = func(m *Machine) string { return at.record(m.vars[slot]).At(index).Text() }
	}
	return o
}

func (c *compiler) index(e *ast.IndexExpr) operand {
	at, t := c.site(e), c.typeOf(e.X)
	switch t.Kind() {
	case udr.KindMap:
		return operand{value: orZero(c.mapItem(e), t.Elem())}
	case udr.KindList:
		list, index := c.expr(e.X).asValue(), c.expr(e.Index).asInt()
		return operand{value: func(m *Machine) udr.Value {
			items := list(m).List()
			return items[at.checkIndex(index(m), len(items))]
		}}
	case udr.KindString, udr.KindBytes:
		text, index := c.expr(e.X).asText(), c.expr(e.Index).asInt()
		return operand{integer: func(m *Machine) int64 {
			s := text(m)
			return int64(s[at.checkIndex(index(m), len(s))])
		}}
	default:
		return c.refuse(e, "cannot index a value of type %s", t)
	}
}

// mapItem reads an item of a map, which is absent if there is none.
func (c *compiler) mapItem(e *ast.IndexExpr) eval[udr.Value] {
	items, key := c.expr(e.X).asValue(), c.expr(e.Index).asValue()
	return func(m *Machine) udr.Value { return items(m).Map().Get(key(m)) }
}

func (at site) checkIndex(index int64, length int) int64 {
	if index < 0 || index >= int64(length) {
		at.faultf("index %d is out of range: the length is %d", index, length)
	}
	return index
}

func (c *compiler) slice(e *ast.SliceExpr) operand {
	at := c.site(e)
	low := fixed[int64](0)
	high := eval[int64](nil)
	if e.Low != nil {
		low = c.expr(e.Low).asInt()
	}
	if e.High != nil {
		high = c.expr(e.High).asInt()
	}
	bounds := func(m *Machine, length int) (from, to int64) {
		from, to = low(m), int64(length)
		if high != nil {
			to = high(m)
		}
		if from < 0 || from > to || to > int64(length) {
			at.faultf("[%d:%d] is out of range: the length is %d", from, to, length)
		}
		return from, to
	}

	switch kind := c.kindOf(e.X); kind {
	case udr.KindList:
		list := c.expr(e.X).asValue()
		return operand{value: func(m *Machine) udr.Value {
			items := list(m).List()
			from, to := bounds(m, len(items))
			return udr.ListValue(items[from:to])
		}}
	case udr.KindString, udr.KindBytes:
		text := c.expr(e.X).asText()
		return textOperand(kind, func(m *Machine) string {
			s := text(m)
			from, to := bounds(m, len(s))
			return s[from:to]
		})
	default:
		return c.refuse(e, "cannot slice a value of type %s", kind)
	}
}

func (c *compiler) unary(e *ast.UnaryExpr) operand {
	x := c.expr(e.X)
	switch e.Op {
	case token.NOT:
		holds := x.asBool()
		return operand{boolean: func(m *Machine) bool { return !holds(m) }}
	case token.SUB:
		return c.negation(e, x)
	case token.XOR:
		return c.arithmetic(e, token.XOR, c.kindOf(e), fixedOperand(udr.IntValue(-1)), x)
	default:
		return x
	}
}

// negation compiles -x, which has the type of e.
func (c *compiler) negation(e ast.Expr, x operand) operand {
	return c.arithmetic(e, token.SUB, c.kindOf(e), fixedOperand(c.typeOf(e).Zero()), x)
}

func (c *compiler) binary(e *ast.BinaryExpr) operand {
	if e.Op != token.MUL && e.Op != token.QUO {
		c.requireUnit(e.X)
		c.requireUnit(e.Y)
	}
	switch e.Op {
	case token.LAND:
		x, y := c.expr(e.X).asBool(), c.expr(e.Y).asBool()
		return operand{boolean: func(m *Machine) bool { return x(m) && y(m) }}
	case token.LOR:
		x, y := c.expr(e.X).asBool(), c.expr(e.Y).asBool()
		return operand{boolean: func(m *Machine) bool { return x(m) || y(m) }}
	case token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
		return operand{boolean: comparison(c.site(e), e.Op, c.kindOf(e.X), c.expr(e.X), c.expr(e.Y))}
	default:
		return c.arithmetic(e, e.Op, c.kindOf(e), c.expr(e.X), c.expr(e.Y))
	}
}

// requireUnit refuses a bare number as a duration, which Go would take for nanoseconds.
func (c *compiler) requireUnit(e ast.Expr) {
	if number, ok := ast.Unparen(e).(*ast.BasicLit); ok && number.Value != "0" && c.kindOf(e) == udr.KindDuration {
		c.mistakef(e, "a duration needs a unit, as in %s*second", types.ExprString(e))
	}
}
