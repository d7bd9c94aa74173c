package script

import (
	"go/ast"
	"slices"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// columnPlace is what an assignment writes to: a local variable, or a field of one.
type columnPlace struct {
	udr.Field
	put func(x *columnRun, rows column.Rows, values *column.Vector)
}

func (p columnPlace) assign(value columnEval) columnExec {
	return func(x *columnRun, rows column.Rows) column.Rows {
		p.put(x, rows, value(x, rows))
		return rows
	}
}

func assignSlot(slot int) func(*columnRun, column.Rows, *column.Vector) {
	return func(x *columnRun, rows column.Rows, values *column.Vector) {
		x.columns[slot] = column.Merge(x.columns[slot], values, rows)
	}
}

func (c *columnCompiler) place(e ast.Expr) columnPlace {
	nowhere := columnPlace{Field: udr.Field{Type: udr.BoolType}, put: func(*columnRun, column.Rows, *column.Vector) {}}
	if isBlank(e) {
		return nowhere
	}
	if !isVariableOrField(e) {
		c.giveUp()
		return nowhere
	}
	if selector, isField := ast.Unparen(e).(*ast.SelectorExpr); isField {
		return c.fieldPlace(selector)
	}
	slot := c.slot(c.object(e))
	p := columnPlace{Field: udr.Field{Type: c.descriptor(c.object(e).Type())}, put: assignSlot(slot)}
	// No other rows are in the scope of a variable that is being declared.
	if c.info.Defs[ast.Unparen(e).(*ast.Ident)] != nil {
		p.put = func(x *columnRun, _ column.Rows, values *column.Vector) { x.columns[slot] = values }
	}
	return p
}

func (c *columnCompiler) fieldPlace(e *ast.SelectorExpr) columnPlace {
	t := c.typeOf(e.X)
	if column.IsComputed(t) {
		c.giveUp()
	}
	index := c.info.Selections[e].Index()[0]
	slot := c.slot(c.object(e.X))
	fit := c.fitter(t.Fields()[index])
	return columnPlace{Field: t.Fields()[index], put: func(x *columnRun, rows column.Rows, values *column.Vector) {
		fit(x, values, rows)
		was := x.requireFound(x.columns[slot], rows)
		changed := x.pool.Records(t, x.size, was)
		changed.Absent = was.Absent
		changed.SetField(index, column.Merge(was.Field(index), values, rows))
		x.columns[slot] = changed
	}}
}

// fitter returns what leaves alone the rows whose values a field cannot hold.
func (c *columnCompiler) fitter(field udr.Field) func(x *columnRun, values *column.Vector, rows column.Rows) {
	scale, fixed := field.Type.Scale()
	if !fixed && !isComposite(field.Type) {
		return func(*columnRun, *column.Vector, column.Rows) {}
	}
	if isComposite(field.Type) && field.Type.Kind() != udr.KindRecord {
		c.giveUp() // a list that is routed gets sealed, and so must not be shared
	}
	return func(x *columnRun, values *column.Vector, rows column.Rows) {
		for _, row := range rows {
			if !fixed && values.IsAbsent(row) || fixed && uint32(values.Fine[row]) > uint32(scale) && field.Type.Check(values.Value(row)) != nil {
				x.leaveAlone(row)
			}
		}
	}
}

// valueFor compiles what a field or a variable is set to. An optional field takes on the absence of another.
func (c *columnCompiler) valueFor(field udr.Field, e ast.Expr) columnEval {
	if stored, _, isField := c.storedField(e); isField && field.Optional {
		return stored()
	}
	return c.expr(e)
}

func (c *columnCompiler) recordLiteral(e *ast.CompositeLit, t *udr.Type) columnEval {
	if column.IsComputed(t) {
		return c.giveUp()
	}
	type setting struct {
		index int
		value columnEval
		fit   func(*columnRun, *column.Vector, column.Rows)
	}
	var settings []setting
	names := fieldIdentifiers(t)
	for _, element := range e.Elts {
		pair := element.(*ast.KeyValueExpr)
		index := slices.Index(names, pair.Key.(*ast.Ident).Name)
		field := t.Fields()[index]
		settings = append(settings, setting{index, c.valueFor(field, pair.Value), c.fitter(field)})
	}
	return func(x *columnRun, rows column.Rows) *column.Vector {
		records := x.pool.Records(t, x.size, nil)
		for _, s := range settings {
			values := s.value(x, rows)
			s.fit(x, values, rows)
			records.SetField(s.index, values)
		}
		return records
	}
}
