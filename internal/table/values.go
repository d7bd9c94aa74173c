package table

import (
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

// isValue reports whether a column holds what a row is looked up for, and not when or how it applies.
func (t *Table) isValue(column int) bool {
	field, deletion := t.row.Fields()[column], t.settings.Deletion
	isMark := deletion != nil && field.Type.Kind() == udr.KindString && format.SameName(deletion.Column, field.Name)
	return !isMark && !slices.Contains(t.keys, column) && !slices.Contains([]int{t.prefix, t.areaCode, t.origin, t.validFrom, t.validTo}, column)
}

// ValueColumns names the columns that a [Change] has the values of.
func (t *Table) ValueColumns() (names []string) {
	for column, field := range t.row.Fields() {
		if t.isValue(column) {
			names = append(names, field.Name)
		}
	}
	return names
}

// haveSameValues compares two rows, of which either may be nil.
func (t *Table) haveSameValues(a, b *entry) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.row == b.row {
		return true
	}
	first, second := t.recordOf(a), t.recordOf(b)
	for column := range t.row.Fields() {
		if t.isValue(column) && !first.At(column).Equal(second.At(column)) {
			return false
		}
	}
	return true
}

// valuesOf returns those of a row as text, or nil if there is no row.
func (t *Table) valuesOf(e *entry) map[string]string {
	if e == nil {
		return nil
	}
	row := t.recordOf(e)
	values := map[string]string{}
	for column, field := range t.row.Fields() {
		if t.isValue(column) {
			values[field.Name] = cellText(row.At(column))
		}
	}
	return values
}
