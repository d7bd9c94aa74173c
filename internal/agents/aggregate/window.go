package aggregate

import (
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/agent"
)

const day = 24 * time.Hour

// window cuts time into spans by the clocks of a zone.
type window struct {
	// length is 0 for a month.
	length time.Duration
	zone   *localtime.Zone
}

// span includes its start, and not its end.
type span struct{ start, end time.Time }

// newWindow returns nil for no window.
func newWindow(text, timezone string) (*window, error) {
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
		return &window{length, zone}, nil
	}
	length, err = config.ParseDuration(text)
	if err != nil || length < time.Second || length%time.Second != 0 || day%length != 0 || max(length, time.Hour)%min(length, time.Hour) != 0 {
		return nil, agent.Mistakef("window", "a window is month, day, hours that divide the day, or a time that divides the hour, such as 15m; not %q", text)
	}
	return &window{length, zone}, nil
}

func (w *window) String() string {
	if w.length == 0 {
		return "month in " + w.zone.Location().String()
	}
	return w.length.String() + " in " + w.zone.Location().String()
}

// around returns the span that holds a moment. An hour that the clocks repeat is two spans
// of an hour or less, and part of one that is longer.
func (w *window) around(at time.Time) span {
	local := at.In(w.zone.Location())
	_, seconds := local.Zone()
	offset := time.Duration(seconds) * time.Second
	wall := at.UTC().Add(offset)
	switch {
	case w.length == 0:
		start := time.Date(wall.Year(), wall.Month(), 1, 0, 0, 0, 0, time.UTC)
		return span{w.zone.Instant(start), w.zone.Instant(start.AddDate(0, 1, 0))}
	case w.length > time.Hour:
		start := wall.Truncate(w.length)
		return span{w.zone.Instant(start), w.zone.Instant(start.Add(w.length))}
	}
	start := wall.Truncate(w.length).Add(-offset)
	s := span{start, start.Add(w.length)}
	// Clocks that change by half an hour cut a span short.
	if from, to := local.ZoneBounds(); from.After(s.start) {
		s.start = from.UTC()
	} else if !to.IsZero() && to.Before(s.end) {
		s.end = to.UTC()
	}
	return s
}
