package table

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// HasSeveral reports whether a key may have any number of rows, which may overlap in time.
func (t *Table) HasSeveral() bool { return t.settings.Several }

// groupsRows reports whether rows of one key may be in force together.
func (t *Table) groupsRows() bool { return t.HasSeveral() }

func (t *Table) checkGrouping(columns *columnChooser) {
	if t.groupsRows() && (t.HasPrefix() || t.IsFolder()) {
		columns.refuse("several", "a table with several is chosen by keys and dates alone; remove prefix and folder")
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

// Periods yields each row of a key with the times between which it is valid. Either may be zero.
func (t *Table) Periods(records agent.Allocator, keys []udr.Value) iter.Seq2[*udr.Record, [2]time.Time] {
	return func(yield func(*udr.Record, [2]time.Time) bool) {
		first, end := t.rowsOf(keys)
		for row := first; row < end; row++ {
			if !yield(t.sealedRow(records, row), t.index.periods[row].times()) {
				return
			}
		}
	}
}

// Rows returns those of a key that are valid at a time, and how many it has looked at.
func (t *Table) Rows(records agent.Allocator, keys []udr.Value, at time.Time) (valid []udr.Value, searched int) {
	first, end := t.rowsOf(keys)
	moment := at.UnixMicro()
	for row := first; row < end; row++ {
		if p := t.index.periods[row]; p.from <= moment && moment < p.to {
			valid = append(valid, udr.RecordValue(t.sealedRow(records, row)))
		}
	}
	return valid, int(end - first)
}

// rowsOf returns the range of a key's rows, in a table that has no prefix.
func (t *Table) rowsOf(keys []udr.Value) (first, end int32) {
	x := &t.index
	root, found := x.root(keys, len(t.keys) > 0)
	if !found || x.nodes[root].group == none {
		return 0, 0
	}
	first = x.nodes[root].group
	return first, x.groups[first].end
}

func (t *Table) sealedRow(records agent.Allocator, row int32) *udr.Record {
	r := records.New(t.row)
	t.index.rows.unpack(row, r)
	r.Seal()
	return r
}

func (p period) times() (times [2]time.Time) {
	if p.from != always.from {
		times[0] = time.UnixMicro(p.from).UTC()
	}
	if p.to != always.to {
		times[1] = time.UnixMicro(p.to).UTC()
	}
	return times
}
