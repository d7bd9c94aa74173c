package grouping

import (
	"cmp"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/agent"
)

const day = 24 * time.Hour

// Window cuts time into spans by the clocks of a zone.
type Window struct {
	// length is 0 for a month.
	length time.Duration
	zone   *localtime.Zone
}

// Span includes its start, and not its end.
type Span struct{ Start, End time.Time }

// Holds reports whether a moment is in the span.
func (s Span) Holds(at time.Time) bool { return !at.Before(s.Start) && at.Before(s.End) }

// newWindow returns nil for no window.
func newWindow(text, timezone string) (*Window, error) {
	zone, err := localtime.Load(timezone)
	switch {
	case err != nil:
		return nil, agent.Mistakef("timezone", "%v", err)
	case text == "" && timezone != "":
		return nil, agent.Mistakef("timezone", "timezone has no effect without a window")
	case text == "":
		return nil, nil
	}
	length, named := map[string]time.Duration{"month": 0, "day": day, "hour": time.Hour}[text]
	if named {
		return &Window{length, zone}, nil
	}
	length, err = config.ParseDuration(text)
	if err != nil || length < time.Second || length%time.Second != 0 || day%length != 0 || max(length, time.Hour)%min(length, time.Hour) != 0 {
		return nil, agent.Mistakef("window", "a window is month, day, hours that divide the day, or a time that divides the hour, such as 15m; not %q", text)
	}
	return &Window{length, zone}, nil
}

func (w *Window) String() string {
	if w.length == 0 {
		return "month in " + w.zone.Location().String()
	}
	return w.length.String() + " in " + w.zone.Location().String()
}

// IsMonth reports whether its spans are months.
func (w *Window) IsMonth() bool { return w.length == 0 }

// Contains reports whether each span of another window lies within one of its own.
func (w *Window) Contains(other *Window) bool {
	if w.zone.Location().String() != other.zone.Location().String() {
		return false
	}
	return w.IsMonth() || !other.IsMonth() && w.length%other.length == 0
}

// Between returns about how many spans lie between two moments.
func (w *Window) Between(from, to time.Time) int64 {
	return (to.Unix() - from.Unix()) / int64(cmp.Or(w.length, 30*day)/time.Second)
}

// DayOf returns the start of a day of the month that starts at a moment, or of its last day if it is too short.
func (w *Window) DayOf(month time.Time, day int) time.Time {
	local := month.In(w.zone.Location())
	last := time.Date(local.Year(), local.Month()+1, 0, 0, 0, 0, 0, time.UTC)
	return w.zone.Instant(last.AddDate(0, 0, min(day-last.Day(), 0)))
}

// Around returns the span that holds a moment. An hour that the clocks repeat is two spans
// of an hour or less, and part of one that is longer.
func (w *Window) Around(at time.Time) Span {
	local := at.In(w.zone.Location())
	_, seconds := local.Zone()
	offset := time.Duration(seconds) * time.Second
	wall := at.UTC().Add(offset)
	switch {
	case w.length == 0:
		start := time.Date(wall.Year(), wall.Month(), 1, 0, 0, 0, 0, time.UTC)
		return Span{w.zone.Instant(start), w.zone.Instant(start.AddDate(0, 1, 0))}
	case w.length > time.Hour:
		start := wall.Truncate(w.length)
		return Span{w.zone.Instant(start), w.zone.Instant(start.Add(w.length))}
	}
	start := wall.Truncate(w.length).Add(-offset)
	s := Span{start, start.Add(w.length)}
	// Clocks that change by half an hour cut a span short.
	if from, to := local.ZoneBounds(); from.After(s.Start) {
		s.Start = from.UTC()
	} else if !to.IsZero() && to.Before(s.End) {
		s.End = to.UTC()
	}
	return s
}
