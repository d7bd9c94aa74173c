package gaps

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/weir/weir/internal/sequence"
)

// nearEnough is the most numbers that may be missing between two pieces of a sender for them to be noticed.
const nearEnough = 10

var digits = regexp.MustCompile(`\d+`)

// isOneInTurns reports whether most senders begin just where another ends, as the pieces of one do.
func (n *numbers) isOneInTurns() bool {
	ends := map[int64]bool{}
	for _, series := range n.Series {
		ends[series.Bounds().Hi] = true
	}
	sequels := 0
	for _, series := range n.Series {
		if first := series.Bounds().Lo; first > 1 && ends[first-1] {
			sequels++
		}
	}
	return sequels >= 2 && 2*sequels >= len(n.Series)
}

// hasLookalikesInTurn reports whether senders whose names differ only in digits share no number, and one begins
// soon after another ends. Those digits may be a date or a time in a spelling that is not known.
func (n *numbers) hasLookalikesInTurn() bool {
	lookalikes := map[string][]sequence.Range{}
	for sender, series := range n.Series {
		shape := digits.ReplaceAllString(sender, "0")
		lookalikes[shape] = append(lookalikes[shape], series.Bounds())
	}
	for _, bounds := range lookalikes {
		if areInTurn(bounds) {
			return true
		}
	}
	return false
}

func areInTurn(bounds []sequence.Range) (areNear bool) {
	slices.SortFunc(bounds, func(a, b sequence.Range) int { return cmp.Compare(a.Lo, b.Lo) })
	for i := 1; i < len(bounds); i++ {
		between := bounds[i].Lo - bounds[i-1].Hi - 1
		if between < 0 {
			return false
		}
		areNear = areNear || between > 0 && between <= nearEnough
	}
	return areNear
}
