package sequence

import (
	"slices"
	"time"
)

// maxMissed is the most deadlines that are held as missed. Others follow as those are dealt with.
const maxMissed = 1000

// Deadlines is what is known of a file that is due again and again. It is stored as JSON.
type Deadlines struct {
	// Due is the next deadline, and Met means that a file has come for it.
	Due time.Time `json:"due"`
	Met bool      `json:"met,omitempty"`
	// Missed is oldest first. The Since of each is its deadline.
	Missed []*Notice `json:"missed,omitempty"`
	// Dating is set once a file has had a day in its name.
	Dating *Dating `json:"dating,omitempty"`

	// catchingUp means that a file has been collected after a deadline at which nobody looked.
	catchingUp bool
}

// Pass lets the deadlines up to a time go by. next returns the one after another, or zero if there is none.
func (d *Deadlines) Pass(until time.Time, next func(time.Time) time.Time) {
	d.Missed = slices.DeleteFunc(d.Missed, func(n *Notice) bool { return n.Dismissed })
	for !d.Due.IsZero() && !d.Due.After(until) && len(d.Missed) < maxMissed {
		if !d.Met && !d.Dating.hasCome(d.Due) {
			d.Missed = append(d.Missed, &Notice{Since: d.Due})
		}
		d.Dating.pass(d.Due)
		d.Met = false
		d.Due = next(d.Due)
	}
}

// Arrive counts a file for the oldest deadline that was missed, or else for the next.
func (d *Deadlines) Arrive(at time.Time, next func(time.Time) time.Time) {
	d.Pass(at, next)
	if len(d.Missed) == 0 {
		// Files that are collected with a late one may be as old, so they prove nothing of the next deadline.
		d.Met = d.Met || !d.catchingUp
		return
	}
	d.catchingUp = d.catchingUp || d.Missed[0].Name == ""
	d.Missed = d.Missed[1:]
}
