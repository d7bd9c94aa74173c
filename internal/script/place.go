package script

import (
	"go/ast"
	"go/types"

	"github.com/weir/weir/pkg/udr"
)

// cell is where one value is held: a slot or list item, a field, or the item of a map.
type cell struct {
	value  *udr.Value
	record *udr.Record
	index  int
	items  *udr.Map
	key    udr.Value
}

func (c cell) get() udr.Value {
	switch {
	case c.value != nil:
		return *c.value
	case c.record != nil:
		return c.record.At(c.index)
	}
	return c.items.Get(c.key)
}

func (c cell) set(v udr.Value) {
	switch {
	case c.value != nil:
		*c.value = v
	case c.record != nil:
		c.record.Put(c.index, v)
	default:
		c.items.Set(c.key, v)
	}
}

// place is what an assignment writes to: a variable, or a part of one.
type place struct {
	// Field describes what the place holds.
	udr.Field
	at site
	// find locates a part, and is nil for the whole variable in slot.
	find eval[cell]
	slot int
	// global and owner describe the variable.
	global, owner bool
}

func (c *compiler) variable(v types.Object, at site) place {
	return place{
		Field: udr.Field{Name: v.Name(), Type: c.descriptor(v.Type())},
		at:    at, slot: c.slot(v), global: c.isGlobal(v), owner: c.owners[v],
	}
}

// place compiles the target of an assignment. If it reports a mistake, or the
// target is blank, the place is one that nothing reads.
func (c *compiler) place(e ast.Expr) place {
	if isBlank(e) {
		return place{Field: udr.Field{Type: udr.BoolType}, slot: c.newSlots(1)}
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if variable, ok := c.object(e).(*types.Var); ok {
			return c.variable(variable, c.site(e))
		}
	case *ast.SelectorExpr:
		return c.fieldPlace(e)
	case *ast.IndexExpr:
		return c.itemPlace(e)
	}
	c.mistakef(e, "%s is not a variable or a part of one, so it cannot be changed", types.ExprString(e))
	return place{Field: udr.Field{Type: c.typeOf(e)}, slot: c.newSlots(1)}
}

func (c *compiler) fieldPlace(e *ast.SelectorExpr) place {
	p := c.place(e.X)
	holder := p.open()
	at := p.at
	index := c.info.Selections[e].Index()[0]
	field := p.Type.Fields()[index]
	switch {
	case c.isRow(p.Type):
		c.mistakef(e.Sel, "%s belongs to a row of a table, which is read-only", types.ExprString(e))
	case field.ReadOnly:
		c.mistakef(e.Sel, "%s.%s is read-only", p.Type, e.Sel.Name)
	}
	p.Field = field
	p.find = func(m *Machine) cell { return cell{record: at.record(holder(m)), index: index} }
	return p
}

func (c *compiler) itemPlace(e *ast.IndexExpr) place {
	p := c.place(e.X)
	holder := p.open()
	at := p.at
	global := p.global
	key := c.expr(e.Index).asValue()
	if p.Type.Kind() == udr.KindMap {
		p.find = func(m *Machine) cell {
			k, items := key(m), holder(m).Map()
			if global {
				k = m.keep(at, k) // a map takes the new key even if it has an equal one
			}
			if items.Len() >= maxItems && items.Get(k).IsAbsent() {
				at.fault(errTooManyItems)
			}
			return cell{items: items, key: k}
		}
	} else {
		p.find = func(m *Machine) cell {
			index, items := key(m).Int(), holder(m).List()
			return cell{value: &items[at.checkIndex(index, len(items))]}
		}
	}
	p.Field = udr.Field{Name: p.Name, Type: p.Type.Elem()}
	return p
}

func (p place) cell() eval[cell] {
	slot := p.slot
	if p.find == nil {
		return func(m *Machine) cell { return cell{value: &m.vars[slot]} }
	}
	return p.find
}

// open reads the record, list or map in p in order to change it, and makes one if it is absent.
func (p place) open() eval[udr.Value] {
	if p.find == nil {
		return slotOperand(p.slot).asValue()
	}
	return func(m *Machine) udr.Value {
		at := p.find(m)
		if at.get().IsAbsent() {
			p.put(m, at, p.Type.Zero())
		}
		return at.get()
	}
}

// put writes a value that the variable may have to itself.
func (p *place) put(m *Machine, to cell, v udr.Value) {
	if p.global {
		m.write(p.at, to, v)
	} else {
		to.set(v)
	}
}

// admit returns value as p may hold it: checked, and copied if the variable needs its own.
func (p place) admit(value eval[udr.Value]) eval[udr.Value] {
	at := p.at
	if p.find != nil {
		if p.Type.Kind() == udr.KindRecord && !p.Optional {
			value = apply(value, at.found)
		}
		value = fitted(at, p.Field, value)
	}
	switch {
	case p.global:
		return func(m *Machine) udr.Value { return m.keep(at, value(m)) }
	case p.owner && isComposite(p.Type):
		return func(m *Machine) udr.Value { return m.copy(at, value(m)) }
	}
	return value
}

func (p place) assign(value eval[udr.Value]) exec {
	value = p.admit(value)
	slot := p.slot
	if p.find == nil && !p.global {
		return func(m *Machine) flow {
			m.vars[slot] = value(m)
			return next
		}
	}
	find := p.cell()
	return func(m *Machine) flow {
		v := value(m)
		p.put(m, find(m), v)
		return next
	}
}
