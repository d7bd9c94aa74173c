package table

import (
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

// differingColumns returns those in which two rows of one choice differ, apart from what says when and how they apply.
func (t *Table) differingColumns(a, b *entry) (columns []int) {
	if a.row == b.row {
		return nil
	}
	was, is := t.recordOf(a), t.recordOf(b)
	for column := range t.row.Fields() {
		if t.isValue(column) && !was.At(column).Equal(is.At(column)) {
			columns = append(columns, column)
		}
	}
	return columns
}

// isValue reports whether a column holds what a row is looked up for.
func (t *Table) isValue(column int) bool {
	marks := t.settings.Deletion != nil && format.SameName(t.settings.Deletion.Column, t.row.Fields()[column].Name)
	isMark := marks && t.row.Fields()[column].Type.Kind() == udr.KindString
	return !isMark && !slices.Contains(t.keys, column) && !slices.Contains([]int{t.prefix, t.areaCode, t.origin, t.validFrom, t.validTo}, column)
}
