package table

import (
	"iter"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// hasSets reports whether the rows that share their keys and dates make up one whole, as tiers do.
func (t *Table) hasSets() bool { return t.HasTiers() || t.HasBands() }

// bySet yields each set among sorted entries, with the position of its first.
func bySet(entries []*entry) iter.Seq2[int32, []*entry] {
	return func(yield func(int32, []*entry) bool) {
		for from := 0; from < len(entries); {
			first := *entries[from]
			to := runEnd(entries, from, func(e *entry) bool { return e.choice == first.choice && e.period == first.period })
			if !yield(int32(from), entries[from:to]) {
				return
			}
			from = to
		}
	}
}

// checkSets is checkPeriods with each set in the place of a row. It then checks what each holds.
func (t *Table) checkSets(entries []*entry, found *Faults) {
	var sets [][]*entry
	var heads []*entry
	for _, set := range bySet(entries) {
		sets = append(sets, set)
		heads = append(heads, set[0])
	}
	t.checkPeriods(heads, found)
	if len(*found) > 0 {
		return
	}
	for _, set := range sets {
		for _, e := range set {
			e.to = set[0].to
		}
	}
	if t.HasTiers() {
		t.readLadders(entries, found)
	} else {
		t.readWeeks(entries, found)
	}
}

// setAt returns the first row of the set that is in force for some keys, or none.
func (t *Table) setAt(keys []udr.Value, at time.Time) int32 {
	first, end := t.rowsOf(keys)
	return t.index.inForce(first, end, at.UnixMicro())
}

// describeSet reads on from "the tiers" or "the bands".
func (t *Table) describeSet(e *entry) (text string) {
	if keys := t.describeChoice(e); keys != "" {
		text = " for " + keys
	}
	if e.from != always.from {
		text += " from " + t.recordOf(e).At(t.validFrom).String()
	}
	return text
}
