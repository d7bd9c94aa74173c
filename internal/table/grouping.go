package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format/scalar"
)

// groupsRows reports whether rows of one key may be in force together.
func (t *Table) groupsRows() bool { return t.HasSeveral() || t.HasRules() }

// HasRules reports whether the rows are tiers, bands or holidays.
func (t *Table) HasRules() bool { return t.hasSets() || t.isCalendar() }

// chooseGrouping finds the columns of such a table.
func (t *Table) chooseGrouping(columns *columnChooser) {
	t.chooseTierColumns(columns)
	t.chooseBandColumns(columns)
	t.calendar = columns.choose("calendar", t.settings.Calendar, checkDate)
	var given []string
	for setting, isSet := range map[string]bool{"several": t.HasSeveral(), "tiers": t.HasTiers(), "bands": t.HasBands(), "calendar": t.isCalendar()} {
		if isSet {
			given = append(given, setting)
		}
	}
	slices.Sort(given)
	switch {
	case len(given) > 1:
		columns.refuse(given[1], "a table cannot have both %s and %s; remove one", given[0], given[1])
	case len(given) == 1 && (t.HasPrefix() || t.IsFolder()):
		columns.refuse(given[0], "a table with %s is chosen by its keys, and cannot have a prefix or a folder", given[0])
	case t.isCalendar() && t.HasValidity():
		columns.refuse("calendar", "each row of a calendar is one day; remove valid_from and valid_to")
	}
}

// checkGroups sorts the entries of such a table. It looks at what they come to only if no row is missing for a fault.
func (t *Table) checkGroups(entries []*entry, found *Faults) {
	t.sortByValues(entries)
	switch {
	case len(*found) > 0:
	case t.hasSets():
		t.checkSets(entries, found)
	case t.isCalendar():
		t.readDays(entries, found)
	}
}

// indexGroups takes entries in which checkGroups has found no fault.
func (t *Table) indexGroups(x *index, entries []*entry) {
	switch {
	case t.HasTiers():
		x.ladders = t.readLadders(entries, new(Faults))
	case t.HasBands():
		x.weeks = t.readWeeks(entries, new(Faults))
	case t.isCalendar():
		x.dates = t.readDays(entries, new(Faults))
	}
}

// sortByValues is the order of compareEntries, with no regard to that of the file.
func (t *Table) sortByValues(entries []*entry) {
	slices.SortStableFunc(entries, func(a, b *entry) int {
		if order := cmp.Or(compareChoices(a.choice, b.choice), cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)); order != 0 {
			return order
		}
		return t.compareRows(a.row, b.row)
	})
}

// compareRows orders packed rows column by column, with an empty cell first.
func (t *Table) compareRows(a, b string) int {
	left, right := unpacker{packed: a}, unpacker{packed: b}
	for range t.row.Fields() {
		x, y := left.value(), right.value()
		if x.Kind() != y.Kind() {
			return cmp.Compare(x.Kind(), y.Kind())
		}
		if order := cmp.Or(scalar.Compare(x, y), cmp.Compare(bit(x.Bool()), bit(y.Bool()))); order != 0 {
			return order
		}
	}
	return strings.Compare(a, b) // 1.0 and 1.00
}
