package table

import (
	"iter"
	"slices"
	"sort"
)

// step is a period in which a notice gives a choice another row. Either row may be nil.
type step struct {
	period
	before, after *entry
}

// pairChoices yields the entries that two sorted lists have for each choice.
func pairChoices(a, b []*entry) iter.Seq2[[]*entry, []*entry] {
	return func(yield func([]*entry, []*entry) bool) {
		for len(a) > 0 || len(b) > 0 {
			first := a
			if len(a) == 0 || len(b) > 0 && compareChoices(b[0].choice, a[0].choice) < 0 {
				first = b
			}
			isNext := func(e *entry) bool { return e.choice == first[0].choice }
			inA, inB := runEnd(a, 0, isNext), runEnd(b, 0, isNext)
			if !yield(a[:inA], b[:inB]) {
				return
			}
			a, b = a[inA:], b[inB:]
		}
	}
}

// stepsOf compares the rows of one choice at all times.
func (p *Proposal) stepsOf(before, after []*entry) (steps []step) {
	var moments []int64
	for _, e := range slices.Concat(before, after) {
		moments = append(moments, max(e.from, p.since), max(e.to, p.since))
	}
	slices.Sort(moments)
	moments = slices.Compact(moments)
	for i := 1; i < len(moments); i++ {
		s := step{period{moments[i-1], moments[i]}, entryAt(before, moments[i-1]), entryAt(after, moments[i-1])}
		last := len(steps) - 1
		switch {
		case p.table.haveSameValues(s.before, s.after):
		case last >= 0 && steps[last].to == s.from && p.continues(steps[last], s):
			steps[last].to = s.to
		default:
			steps = append(steps, s)
		}
	}
	return steps
}

// continues reports whether the next step brings the same row, and moves the price the same way.
func (p *Proposal) continues(s, next step) bool {
	return p.table.haveSameValues(s.after, next.after) && p.table.kindOf(s) == p.table.kindOf(next)
}

// entryAt returns the row of one choice that is in force at a moment, or nil.
func entryAt(entries []*entry, moment int64) *entry {
	i := sort.Search(len(entries), func(i int) bool { return entries[i].to > moment })
	if i == len(entries) || entries[i].from > moment {
		return nil
	}
	return entries[i]
}
