package sequence

import (
	"slices"
	"time"
)

// Dating is how the days in the names of files go with their deadlines. It is stored as JSON.
type Dating struct {
	// Lag is how many days after its own a file is due, or else at the first deadline after that.
	Lag int `json:"lag"`
	// Settled means that a deadline has passed since the first files, which have set Lag.
	Settled bool `json:"settled,omitempty"`
	// Newest is the latest day of those files, and Counted the latest deadline that they have met.
	Newest  time.Time `json:"newest"`
	Counted time.Time `json:"counted"`
	// Early holds the deadlines to come whose files are here.
	Early []time.Time `json:"early,omitempty"`
}

func (d *Dating) hasCome(deadline time.Time) bool {
	return d != nil && slices.ContainsFunc(d.Early, deadline.Equal)
}

func (d *Dating) pass(deadline time.Time) {
	if d != nil {
		d.Settled = true
		d.Early = slices.DeleteFunc(d.Early, func(at time.Time) bool { return !at.After(deadline) })
	}
}

// dueAt returns the first deadline on or after the day that is some days from another.
func dueAt(day time.Time, lag int, next func(time.Time) time.Time) time.Time {
	return next(day.AddDate(0, 0, lag).Add(-time.Second))
}

// lagOf returns the least lag that makes a day's file due at a deadline. Friday's file on Monday has one of 1.
func lagOf(day, deadline time.Time, next func(time.Time) time.Time) (lag int) {
	for day.AddDate(0, 0, lag).After(deadline) {
		lag--
	}
	if day.AddDate(0, 0, 1).After(deadline) {
		return lag
	}
	lag = 1
	for due := dueAt(day, lag, next); !due.IsZero() && due.Before(deadline); due = dueAt(day, lag, next) {
		lag++
	}
	return lag
}

// ArriveDated counts a file for the deadline of the day in its name, which is given as its start.
// No day may have two deadlines.
func (d *Deadlines) ArriveDated(at, day time.Time, next func(time.Time) time.Time) {
	d.Pass(at, next)
	if d.Dating == nil || !d.Dating.Settled {
		d.learn(day, next)
		return
	}
	due := dueAt(day, d.Dating.Lag, next)
	d.Missed = slices.DeleteFunc(d.Missed, func(n *Notice) bool { return n.Since.Equal(due) })
	if !due.Before(d.Due) && !d.Dating.hasCome(due) {
		d.Dating.Early = append(d.Dating.Early, due)
	}
}

// learn counts one of the first files for the oldest open deadline that is not before its day.
func (d *Deadlines) learn(day time.Time, next func(time.Time) time.Time) {
	if d.Dating == nil {
		d.Dating = new(Dating)
	}
	i := slices.IndexFunc(d.Missed, func(n *Notice) bool { return !n.Since.Before(day) })
	switch {
	case i >= 0:
		d.catchingUp = true
		d.Dating.Counted = d.Missed[i].Since
		d.Missed = slices.Delete(d.Missed, i, i+1)
	case !d.catchingUp:
		d.Met = true
		d.Dating.Counted = d.Due
	}
	if day.After(d.Dating.Newest) {
		d.Dating.Newest = day
	}
	d.Dating.Lag = lagOf(d.Dating.Newest.In(day.Location()), d.Dating.Counted, next)
}
