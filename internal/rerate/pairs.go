package rerate

import (
	"iter"
	"slices"
)

// pairs yields each record that was delivered with the one that now comes of its origin.
// Either may be missing. Of the records of one origin, those that are alike go together.
func pairs(before, after []arrival) iter.Seq2[arrival, arrival] {
	return func(yield func(was, is arrival) bool) {
		for len(before) > 0 && len(after) > 0 && originOf(before[0]) == originOf(after[0]) && before[0].fingerprint == after[0].fingerprint {
			if !yield(before[0], after[0]) {
				return
			}
			before, after = before[1:], after[1:]
		}
		partners, taken := match(before, after)
		for i, is := range after {
			if !yield(partners[i], is) {
				return
			}
		}
		for i, was := range before {
			if !taken[i] && !yield(was, arrival{}) {
				return
			}
		}
	}
}

type origin struct {
	source string
	offset int64
}

func originOf(a arrival) origin { return origin{a.Origin.Source, a.Origin.Offset} }

// match returns the partner of each of after, and which of before those are.
func match(before, after []arrival) (partners []arrival, taken []bool) {
	// The records of an origin form a chain, which starts at first and goes on by next.
	first := make(map[origin]int, len(before))
	next := make([]int, len(before)+1)
	for i, was := range slices.Backward(before) {
		next[i+1], first[originOf(was)] = first[originOf(was)], i+1
	}
	partners = make([]arrival, len(after))
	taken = make([]bool, len(before))
	for _, alikeOnly := range []bool{true, false} {
		for i, is := range after {
			if partners[i].Record != nil {
				continue
			}
			at := first[originOf(is)]
			for at != 0 && (taken[at-1] || alikeOnly && before[at-1].fingerprint != is.fingerprint) {
				at = next[at]
			}
			if at != 0 {
				partners[i], taken[at-1] = before[at-1], true
			}
		}
	}
	return partners, taken
}
