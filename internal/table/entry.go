package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/xlsx"
	"github.com/weir/weir/pkg/udr"
)

// entry is a row with what chooses it.
type entry struct {
	key, prefix string
	period
	row *udr.Record
}

func (e *entry) line() int64 { return e.row.Origin.Line }

func compareEntries(a, b *entry) int {
	if order := cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.prefix, b.prefix)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.line(), b.line()))
}

func (t *Table) isEmptyRow(cells *udr.Record) bool {
	return !slices.ContainsFunc(t.sources, func(field int) bool { return strings.TrimSpace(cells.At(field).String()) != "" })
}

// newEntries converts a record of the file, or else adds its faults to found. There is an
// entry for each of its prefixes.
func (t *Table) newEntries(cells *udr.Record, values *scalar.Parser, found *Faults) []*entry {
	row := udr.New(t.row)
	prefixes := []string{""}
	before := len(*found)
	row.Origin.Line = cells.Origin.Line
	for i, field := range t.row.Fields() {
		var err error
		switch cell := cells.At(t.sources[i]); {
		case i == t.prefix:
			prefixes, err = t.parsePrefixes(t.textOf(cell))
		case cell.Kind() == udr.KindString || cell.IsAbsent():
			cell, err = t.parseCell(i, t.textOf(cell), values)
			row.Put(i, cell)
		default:
			err = field.Type.Check(cell)
			row.Put(i, cell)
		}
		if err != nil {
			found.add(row.Origin.Line, fmt.Errorf("%s: %w", field.Name, err))
		}
	}
	if len(*found) > before {
		return nil
	}
	inForce := t.periodOf(row)
	if inForce.from >= inForce.to {
		found.add(row.Origin.Line, fmt.Errorf("the row is never in force, since %s is not after %s; correct one of them", t.settings.ValidTo, t.settings.ValidFrom))
		return nil
	}
	var key []byte
	for _, column := range t.keys {
		key = appendKey(key, row.At(column))
	}
	entries := make([]*entry, len(prefixes))
	for i, prefix := range prefixes {
		if i > 0 {
			row = row.Clone()
		}
		if t.prefix != none {
			row.Put(t.prefix, udr.StringValue(prefix))
		}
		entries[i] = &entry{string(key), prefix, inForce, row}
	}
	return entries
}

func (t *Table) textOf(cell udr.Value) string {
	text := strings.TrimSpace(cell.Text())
	if xlsx.IsWorkbook(string(t.settings.File)) {
		return strings.ReplaceAll(text, xlsx.LineSeparator, "\n")
	}
	return text
}

func (t *Table) parseCell(column int, text string, values *scalar.Parser) (udr.Value, error) {
	field := t.row.Fields()[column]
	isKey := slices.Contains(t.keys, column)
	switch {
	case isKey && text == "":
		return udr.Value{}, errors.New("the key is empty; fill it in, or remove the row")
	case isKey && field.Type.Kind() == udr.KindString:
		return udr.StringValue(text), scalar.CheckDigitsKept(text)
	case text == "" && field.Optional:
		return udr.Value{}, nil
	case text == "" && field.Type.Kind() != udr.KindString:
		return udr.Value{}, fmt.Errorf("the cell is empty; fill it in, or declare the column as %s? to allow that", field.Type)
	case column == t.validTo:
		return values.ParseEnd(text)
	}
	return values.Parse(field.Type, text)
}
