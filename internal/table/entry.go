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

// choice is what rows are chosen by, apart from the time.
type choice struct{ key, prefix, origin string }

func compareChoices(a, b choice) int {
	if order := strings.Compare(a.key, b.key); order != 0 {
		return order
	}
	if order := strings.Compare(a.prefix, b.prefix); order != 0 {
		return order
	}
	return strings.Compare(a.origin, b.origin)
}

// entry is a row with what chooses it.
type entry struct {
	choice
	period
	line int64
	row  string // packed
	// deletes means that a notice withdraws the choice. Its row then has only what chooses it.
	deletes bool
}

func compareEntries(a, b *entry) int {
	return cmp.Or(compareChoices(a.choice, b.choice), cmp.Compare(a.from, b.from), cmp.Compare(a.line, b.line))
}

func (s *source) isEmptyRow(cells *udr.Record) bool {
	return !slices.ContainsFunc(s.fields, func(field int) bool { return strings.TrimSpace(cells.At(field).String()) != "" })
}

// codes is the prefixes that one row lists. Those of a column that the table lacks are one empty string.
type codes struct{ prefixes, areaCodes, origins []string }

// noCode is shared, and never written.
var noCode = []string{""}

// newEntries converts a record of the file, or else adds its faults to found. There is an
// entry for each of its prefixes and origins. It overwrites row.
func (s *source) newEntries(cells, row *udr.Record, values *scalar.Parser, found *Faults) []*entry {
	line := cells.Origin.Line
	listed := codes{noCode, noCode, noCode}
	deletes, err := s.deletes(cells)
	if err != nil {
		found.add(line, err)
		return nil
	}
	before := len(*found)
	for i, field := range s.row.Fields() {
		var err error
		switch cell := cells.At(s.fields[i]); {
		case i == s.prefix && s.areaCode != none:
			listed.prefixes, err = parseCountryCode(s.textOf(cell))
		case i == s.prefix:
			listed.prefixes, err = s.parsePrefixes(s.textOf(cell))
		case i == s.areaCode:
			listed.areaCodes, err = s.parseAreaCodes(s.textOf(cell))
		case i == s.origin:
			listed.origins, err = s.parseOrigins(s.textOf(cell))
		case deletes && i != s.validFrom && !slices.Contains(s.keys, i):
			row.Put(i, udr.Value{})
		case cell.Kind() == udr.KindString || cell.IsAbsent():
			cell, err = s.parseCell(i, s.textOf(cell), values)
			row.Put(i, cell)
		default:
			err = field.Type.Check(cell)
			row.Put(i, cell)
		}
		if err != nil {
			found.add(line, fmt.Errorf("%s: %w", field.Name, err))
		}
	}
	if len(*found) > before {
		return nil
	}
	inForce := s.periodOf(row)
	if inForce.from >= inForce.to {
		found.add(line, fmt.Errorf("the row is never in force, since %s is not after %s; correct one of them", s.settings.ValidTo, cmp.Or(s.settings.ValidFrom, "the notice's date")))
		return nil
	}
	if len(listed.prefixes)*len(listed.areaCodes)*len(listed.origins) > maxPrefixes {
		found.add(line, fmt.Errorf("the row has more than the limit of %d prefixes", maxPrefixes))
		return nil
	}
	return s.expand(entry{period: inForce, line: line, deletes: deletes}, row, listed)
}

// expand returns an entry like model for each combination of a row's codes.
func (t *Table) expand(model entry, row *udr.Record, listed codes) (entries []*entry) {
	var key []byte
	for _, column := range t.keys {
		key = appendKey(key, row.At(column))
	}
	model.key = string(key)
	for _, prefix := range listed.prefixes {
		t.putCode(row, t.prefix, prefix)
		for _, areaCode := range listed.areaCodes {
			t.putCode(row, t.areaCode, areaCode)
			model.prefix = prefix + areaCode
			for _, origin := range listed.origins {
				t.putCode(row, t.origin, origin)
				model.origin = origin
				model.row = packRow(row)
				entries = append(entries, new(model))
			}
		}
	}
	return entries
}

func (t *Table) putCode(row *udr.Record, column int, code string) {
	switch {
	case column == none:
	case code == "" && t.row.Fields()[column].Optional:
		row.Put(column, udr.Value{})
	default:
		row.Put(column, udr.StringValue(code))
	}
}

func (s *source) textOf(cell udr.Value) string {
	text := strings.TrimSpace(cell.Text())
	if s.workbook {
		return strings.ReplaceAll(text, xlsx.LineSeparator, "\n")
	}
	return text
}

func (s *source) parseCell(column int, text string, values *scalar.Parser) (udr.Value, error) {
	field := s.row.Fields()[column]
	isKey := slices.Contains(s.keys, column)
	switch {
	case isKey && text == "":
		return udr.Value{}, errors.New("the key is empty; fill it in, or remove the row")
	case isKey && field.Type.Kind() == udr.KindString:
		return udr.StringValue(text), scalar.CheckDigitsKept(text)
	case text == "" && field.Optional, column == s.tier.upTo && meansNoBound(text):
		return udr.Value{}, nil
	case text == "" && s.IsFolder() && s.isValue(column) && field.Type.Kind() != udr.KindString:
		return udr.Value{}, errors.New("the cell is empty; fill it in or, if the row deletes its codes, say how that is marked in deletion")
	case text == "" && field.Type.Kind() != udr.KindString:
		return udr.Value{}, fmt.Errorf("the cell is empty; fill it in, or declare the column as %s? to allow that", field.Type)
	case column == s.validTo:
		return values.ParseEnd(text)
	case field.Type.Kind() == udr.KindDecimal && slices.Contains(s.exact, column):
		return scalar.ParseExact(field.Type, text)
	}
	return values.Parse(field.Type, text)
}
