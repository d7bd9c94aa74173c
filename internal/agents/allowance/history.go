package allowance

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/udr"
)

// grantHistory holds the numbers that a fixed grant has been, in the order in which batches have seen them.
// A key's window may be opened long after it has ended, and must still get the number of its own time.
type grantHistory []grantChange

type grantChange struct {
	// The number holds for the windows that end after from, which is before seen only if a correction has said so.
	seen, from time.Time
	number     udr.Decimal
}

// with returns a new history that has further changes, less those that change nothing.
func (h grantHistory) with(changes ...grantChange) (merged grantHistory) {
	all := slices.Concat(h, changes)
	slices.SortStableFunc(all, func(a, b grantChange) int { return a.seen.Compare(b.seen) })
	for _, change := range all {
		if !merged.implies(change) {
			merged = append(merged, change)
		}
	}
	return merged
}

func (h grantHistory) implies(change grantChange) bool {
	for _, earlier := range slices.Backward(h) {
		if !earlier.number.Equal(change.number) {
			return false
		}
		if !earlier.from.After(change.from) {
			return true
		}
	}
	return len(h) > 0
}

// at returns the number for a window that has ended. It knows none for one that had ended before the first batch.
func (h grantHistory) at(end time.Time) (number udr.Decimal, known bool) {
	if len(h) == 0 || !end.After(h[0].seen) {
		return number, false
	}
	for _, change := range h {
		if change.from.Before(end) {
			number = change.number
		}
	}
	return number, true
}

// changed returns when the last change was seen, or zero.
func (h grantHistory) changed() time.Time {
	if len(h) == 0 {
		return time.Time{}
	}
	return h[len(h)-1].seen
}

func (h grantHistory) write(w *packed.Writer) {
	w.Count(len(h))
	for _, change := range h {
		w.Time(change.seen, time.Time{})
		w.Time(change.from, change.seen)
		w.Decimal(change.number)
	}
}

func readGrantChanges(in *packed.Reader) (changes []grantChange) {
	for n := in.Count(); n > 0 && in.More(); n-- {
		seen := in.Time(time.Time{})
		changes = append(changes, grantChange{seen, in.Time(seen), in.Decimal()})
	}
	return changes
}
