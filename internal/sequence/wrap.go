package sequence

import "slices"

// MaxNumber is the highest that can be counted. It leaves room for arithmetic in 64 bits.
const MaxNumber = 999_999_999_999_999_999

// dial is how a counter wraps. A position goes on counting where the number starts again.
// The zero value never wraps.
type dial struct {
	// size is one more than the highest number.
	size int64
	// reach is the longest step that is believed to go across the wrap.
	reach int64
}

// statedDial is that of a counter whose highest number is known, or 0. Its steps take the shorter way round.
func statedDial(highest int64) dial {
	if highest == 0 {
		return dial{}
	}
	return dial{size: highest + 1, reach: (highest + 1) / 2}
}

// paddedDial is that of a counter which only seems to wrap, since it has a fixed width.
func paddedDial(digits int) dial {
	size := int64(1)
	for range digits {
		size *= 10
	}
	return dial{size: size, reach: size / 4}
}

// number returns what the counter shows at a position.
func (d dial) number(position int64) int64 {
	if d.size == 0 {
		return position
	}
	return (position%d.size + d.size) % d.size
}

// place returns the shift, of whole turns, that puts new numbers where they belong among those seen.
func (d dial) place(seen, added Set) int64 {
	if d.size == 0 || len(seen) == 0 {
		return 0
	}
	ahead := d.number(added.low() - seen.high())
	forward := seen.high() + ahead - added.low()
	if ahead <= 2+d.size/100 {
		return forward
	}
	back := forward - d.size
	late := added.shift(back)
	lead := seen.low() - late.high()
	crosses := d.number(seen.high())+ahead >= d.size
	fills := late.low() > seen.low() && late.high() < seen.high() && seen.shared(late) == 0
	precedes := ahead > d.size/4 && lead > 0 && lead < min(ahead, d.reach)
	if fills || precedes || crosses && ahead > d.reach || !crosses && d.size-ahead <= d.reach {
		return back
	}
	return forward
}

// zeros returns the positions in a set at which the counter shows 0.
func (d dial) zeros(s Set) (zeros Set) {
	if d.size == 0 {
		return s.within(Range{})
	}
	for _, r := range s {
		for at := r.Lo + d.number(-r.Lo); at <= r.Hi; at += d.size {
			zeros = append(zeros, Range{at, at})
		}
	}
	return zeros
}

// Tally gathers the numbers of one sender within one batch, in the order in which they come.
type Tally struct {
	// Wrap is the counter's highest number, or 0.
	Wrap    int64
	runs    []Range
	highest int64
	// merged is how many runs were left when they were last merged.
	merged int
	// twice holds the lowest position that those merges have met more than once.
	twice Set
}

// Add notes a number.
func (t *Tally) Add(number int64) {
	position := number
	if d := statedDial(t.Wrap); d.size > 0 && t.runs != nil {
		position = t.highest - d.reach + 1 + d.number(number-t.highest+d.reach-1)
	}
	t.highest = max(t.highest, position)
	last := len(t.runs) - 1
	if last >= 0 && position == t.runs[last].Hi+1 {
		t.runs[last].Hi++
		return
	}
	t.runs = append(t.runs, Range{position, position})
	if len(t.runs) > 2*t.merged+64 {
		t.twice = t.Twice()
		t.runs = t.Seen()
		t.merged = len(t.runs)
	}
}

// Seen returns the positions, for a [Sighting].
func (t *Tally) Seen() Set { return SetOf(t.runs...) }

// Twice returns the lowest position that has come more than once, for a [Sighting].
func (t *Tally) Twice() Set {
	runs := slices.SortedFunc(slices.Values(t.runs), byLow)
	for i := 1; i < len(runs); i++ {
		at := runs[i].Lo
		if at <= runs[i-1].Hi && (t.twice == nil || at < t.twice.low()) {
			return Set{{at, at}}
		}
	}
	return t.twice
}
