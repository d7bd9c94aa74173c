package scalar

import (
	"fmt"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/localtime"
)

// Habits is what one source has shown of its notation, by which values that could mean
// two things are read. It is stored with a reader's state.
type Habits struct {
	Mark      habit `json:"mark,omitzero"`
	DateOrder habit `json:"date_order,omitzero"`
	// Runs holds that of each field with local times.
	Runs []run `json:"runs,omitempty"`
	// Semicolons means that they separate the cells, as where a comma is the decimal mark.
	Semicolons bool `json:"-"`
}

// ways is a set of the two ways to write something.
type ways uint8

const (
	point, comma         ways = 1, 2
	dayFirst, monthFirst ways = 1, 2
	bothWays             ways = 3
)

// habit holds the ways that values have shown, and those that others have been read in.
type habit struct {
	Shown   ways `json:"shown,omitempty"`
	Assumed ways `json:"assumed,omitempty"`
}

// show notes a value that can be read in only one way, and assume one that could be read in either.
// Both report whether all that has been assumed still stands.
func (h *habit) show(way ways) bool {
	h.Shown |= way
	return h.Assumed&^way == 0
}

func (h *habit) assume(way ways) bool {
	h.Assumed |= way
	return h.Assumed == way
}

// Learned returns the habits for reading the same source again, and whether that could help.
func (h *Habits) Learned() (*Habits, bool) {
	learned := &Habits{Mark: habit{Shown: h.Mark.Shown}, DateOrder: habit{Shown: h.DateOrder.Shown}}
	return learned, h.Mark.Shown&comma != 0 || h.DateOrder.Shown != 0
}

func contradiction(what, setting string) error {
	return fmt.Errorf("has another %s than a value above, %w; make them agree, or set %s", what, format.ErrInconsistent, setting)
}

// run is the latest readings of a field that have only gone forward, in seconds as if they were UTC.
type run struct {
	Start int64 `json:"start,omitempty"`
	Last  int64 `json:"last,omitempty"`
	// Again means that Last is in the second pass of an hour that the clocks repeat.
	Again bool `json:"again,omitempty"`
}

// shortestFold is the fewest seconds by which clocks go back.
const shortestFold = 30 * 60

// stepsOn is follow for a reading that cannot be in a second pass, and reports whether this is one. It is small enough to be inlined.
func (r *run) stepsOn(reading int64) bool {
	if r.Again || r.Last == 0 || r.Last-reading >= shortestFold/2 {
		return false
	}
	if reading < r.Last {
		r.Start = reading
	}
	r.Last = reading
	return true
}

// follow takes the next reading, and returns by how many seconds it is later than the first time that
// the clocks showed it. Only a run from before that hour, which goes back by half of it, shows that.
func (r *run) follow(reading int64, zone *localtime.Zone) (delay int64) {
	back := r.Last - reading
	if r.Last == 0 {
		r.Start = reading
	}
	r.Last = reading
	fold, inFold := zone.FoldAt(reading)
	staysInFold := inFold && fold.From <= reading+back && reading+back < fold.From+fold.Length
	if restarts := 2*back >= fold.Length; restarts || !staysInFold {
		r.Again = staysInFold && !r.Again && r.Start < fold.From
	}
	if back > 0 {
		r.Start = reading
	}
	if r.Again {
		return fold.Length
	}
	return 0
}
