package table

import (
	"iter"
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// HasSeveral reports whether a key may have any number of rows, which may overlap in time.
func (t *Table) HasSeveral() bool { return t.settings.Several }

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
