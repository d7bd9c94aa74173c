// Package sequence finds what is missing from the numbers that senders give their files and records, and
// from files that are due by a time. Its memory grows with the gaps, not with the numbers. It does no I/O,
// and must not know where numbers come from or how a gap is shown.
package sequence

import (
	"cmp"
	"slices"
	"sort"
)

// Range is the numbers from Lo to Hi, with both.
type Range struct {
	Lo int64 `json:"lo"`
	Hi int64 `json:"hi"`
}

// Set holds ranges in order, none of which touches the next. No method changes it.
type Set []Range

// SetOf returns the numbers of ranges that may overlap, and be in any order.
func SetOf(ranges ...Range) (s Set) {
	sorted := slices.Clone(ranges)
	slices.SortFunc(sorted, byLow)
	for _, r := range sorted {
		last := len(s) - 1
		if last >= 0 && r.Lo <= s[last].Hi+1 {
			s[last].Hi = max(s[last].Hi, r.Hi)
		} else {
			s = append(s, r)
		}
	}
	return s
}

func byLow(a, b Range) int { return cmp.Compare(a.Lo, b.Lo) }

// Count returns how many numbers it has.
func (s Set) Count() (count int64) {
	for _, r := range s {
		count += r.Hi - r.Lo + 1
	}
	return count
}

func (s Set) low() int64  { return s[0].Lo }
func (s Set) high() int64 { return s[len(s)-1].Hi }

func (s Set) union(t Set) Set { return SetOf(slices.Concat(s, t)...) }

func (r Range) shift(by int64) Range { return Range{r.Lo + by, r.Hi + by} }

func (s Set) shift(by int64) Set {
	shifted := make(Set, len(s))
	for i, r := range s {
		shifted[i] = r.shift(by)
	}
	return shifted
}

func (s Set) within(bounds Range) (part Set) {
	first := sort.Search(len(s), func(i int) bool { return s[i].Hi >= bounds.Lo })
	for _, r := range s[first:] {
		if r.Lo > bounds.Hi {
			break
		}
		part = append(part, Range{max(r.Lo, bounds.Lo), min(r.Hi, bounds.Hi)})
	}
	return part
}

func (s Set) has(n int64) bool { return s.within(Range{n, n}) != nil }

// shared counts the numbers that both have.
func (s Set) shared(t Set) (count int64) {
	for _, r := range t {
		count += s.within(r).Count()
	}
	return count
}

func (s Set) minus(t Set) (rest Set) {
	for _, r := range s {
		for _, cut := range t.within(r) {
			if cut.Lo > r.Lo {
				rest = append(rest, Range{r.Lo, cut.Lo - 1})
			}
			r.Lo = cut.Hi + 1
		}
		if r.Lo <= r.Hi {
			rest = append(rest, r)
		}
	}
	return rest
}

// holes returns what it lacks between its ends.
func (s Set) holes() (holes Set) {
	for i := 1; i < len(s); i++ {
		holes = append(holes, Range{s[i-1].Hi + 1, s[i].Lo - 1})
	}
	return holes
}
