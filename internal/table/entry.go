package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// withFraction is what a spreadsheet can make of a prefix that it takes for a number.
var withFraction = regexp.MustCompile(`^\+?\d+[.,]0+$`)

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

func isEmptyRow(cells *udr.Record) bool {
	for i := range cells.Type().Fields() {
		if strings.TrimSpace(cells.At(i).Text()) != "" {
			return false
		}
	}
	return true
}

// newEntry converts a row of strings, or else adds its faults to found and returns nil.
func (t *Table) newEntry(cells *udr.Record, values *scalar.Parser, found *faults) *entry {
	row, before := udr.New(t.row), len(*found)
	row.Origin = cells.Origin
	row.Origin.Source = string(t.settings.File)
	for i, field := range t.row.Fields() {
		value, err := t.parseCell(i, strings.TrimSpace(cells.At(i).Text()), values)
		if err != nil {
			found.add(row.Origin.Line, fmt.Errorf("%s: %w", field.Name, err))
		}
		row.Put(i, value)
	}
	if len(*found) > before {
		return nil
	}
	row.Seal()
	e := &entry{row: row, period: t.periodOf(row)}
	if e.from >= e.to {
		found.add(e.line(), fmt.Errorf("the row is never in force, since %s is not after %s; correct one of them", t.settings.ValidTo, t.settings.ValidFrom))
		return nil
	}
	var key []byte
	for _, column := range t.keys {
		key = appendKey(key, row.At(column))
	}
	e.key = string(key)
	if t.prefix != none {
		e.prefix = row.At(t.prefix).Text()
	}
	return e
}

func (t *Table) parseCell(column int, text string, values *scalar.Parser) (udr.Value, error) {
	field, isKey := t.row.Fields()[column], slices.Contains(t.keys, column)
	switch {
	case column == t.prefix:
		prefix, err := parsePrefix(text)
		return udr.StringValue(prefix), err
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

// parsePrefix refuses whatever no number could start with, since the calls of
// such a row would be charged by a shorter prefix.
func parsePrefix(text string) (string, error) {
	switch prefix := strings.TrimPrefix(text, "+"); {
	case scalar.IsDigits(strings.TrimLeft(prefix, "*#")):
		return prefix, nil
	case text == "":
		return "", errors.New("the prefix is empty; fill it in, or remove the row")
	case withFraction.MatchString(text):
		return "", fmt.Errorf("%s was saved as a number with a fraction; format the column as text, and write digits alone", format.Quote(text))
	}
	if err := scalar.CheckDigitsKept(text); err != nil {
		return "", err
	}
	return "", fmt.Errorf("%s is not a prefix; write one on each row, as digits with no spaces, ranges or wildcards", format.Quote(text))
}

// checkExitCodes refuses 0044 beside 33. Numbers come in one form or the other, so
// one of the two would never match.
func checkExitCodes(entries []*entry, found *faults) {
	withCode := slices.IndexFunc(entries, func(e *entry) bool { return strings.HasPrefix(e.prefix, "00") })
	without := slices.IndexFunc(entries, func(e *entry) bool { return e.prefix >= "1" })
	if withCode >= 0 && without >= 0 {
		found.add(entries[withCode].line(), fmt.Errorf(
			"the prefix %q starts with 00, but %q on line %d does not; remove the 00, or set as_dialled: true if numbers are looked up as they were dialled",
			entries[withCode].prefix, entries[without].prefix, entries[without].line()))
	}
}
