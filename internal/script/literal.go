package script

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/weir/weir/pkg/udr"
)

func (c *compiler) literal(e *ast.CompositeLit) eval[udr.Value] {
	switch t := c.typeOf(e); t.Kind() {
	case udr.KindRecord:
		return c.recordLiteral(e, t)
	case udr.KindMap:
		return c.mapLiteral(e)
	default:
		return c.listOf(e, e.Elts)
	}
}

func (c *compiler) recordLiteral(e *ast.CompositeLit, t *udr.Type) eval[udr.Value] {
	type setting struct {
		index int
		value eval[udr.Value]
	}
	var settings []setting
	names := fieldIdentifiers(t)
	for _, element := range e.Elts {
		pair, ok := element.(*ast.KeyValueExpr)
		if !ok {
			c.mistakef(e, "name each field, as in %s{%s: …}", t, names[0])
			break
		}
		index := slices.Index(names, types.ExprString(pair.Key))
		if index < 0 {
			c.mistakef(pair.Key, "%s", noField(t, types.ExprString(pair.Key)))
			continue
		}
		field := t.Fields()[index]
		if field.ReadOnly {
			c.mistakef(pair.Key, "%s.%s is read-only", t, names[index])
		}
		settings = append(settings, setting{index, fitted(c.site(pair), field, c.valueFor(field, pair.Value))})
	}
	at := c.site(e)
	return func(m *Machine) udr.Value {
		r := m.newRecord(at, t)
		for _, s := range settings {
			r.Put(s.index, s.value(m))
		}
		return udr.RecordValue(r)
	}
}

// valueFor compiles what a field is set to. An optional field takes on the absence of another.
func (c *compiler) valueFor(field udr.Field, e ast.Expr) eval[udr.Value] {
	if field.Optional {
		if read, isField := c.field(e); isField {
			return c.detach(e, read.stored())
		}
	}
	return c.item(e)
}

// fitted makes a fault of a value that has more decimal places than its field.
func fitted(at site, field udr.Field, value eval[udr.Value]) eval[udr.Value] {
	if _, fixedScale := field.Type.Scale(); !fixedScale && !isComposite(field.Type) {
		return value
	}
	return func(m *Machine) udr.Value {
		v := value(m)
		if isComposite(field.Type) {
			m.spendOn(at, v)
		}
		if v.IsAbsent() {
			return v
		}
		if err := field.Type.Check(v); err != nil {
			at.faultf("%s: %v", field.Name, err)
		}
		return v
	}
}

func (c *compiler) listOf(node ast.Node, elements []ast.Expr) eval[udr.Value] {
	items := make([]eval[udr.Value], len(elements))
	for i, element := range elements {
		if _, keyed := element.(*ast.KeyValueExpr); keyed {
			return c.refuse(element, "the items of a list take no keys").asValue()
		}
		items[i] = c.item(element)
	}
	at := c.site(node)
	return func(m *Machine) udr.Value {
		m.spend(at, len(items))
		list := make([]udr.Value, len(items))
		for i, item := range items {
			list[i] = item(m)
		}
		return udr.ListValue(list)
	}
}

func (c *compiler) mapLiteral(e *ast.CompositeLit) eval[udr.Value] {
	keys := make([]eval[udr.Value], len(e.Elts))
	items := make([]eval[udr.Value], len(e.Elts))
	for i, element := range e.Elts {
		pair := element.(*ast.KeyValueExpr)
		keys[i], items[i] = c.item(pair.Key), c.item(pair.Value)
	}
	at := c.site(e)
	return func(m *Machine) udr.Value {
		m.spend(at, 2*len(items))
		made := new(udr.Map)
		for i, key := range keys {
			made.Set(key(m), items[i](m))
		}
		return udr.MapValue(made)
	}
}
