package sql

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// isoLayouts are those in which a string means one time. A server would guess at others, or drop their zones.
var isoLayouts = []string{
	time.DateOnly, "2006-01-02 15:04", time.DateTime,
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07", "2006-01-02 15:04Z07:00",
}

// clockText is a time of day, or a span, whose last group is the fraction of a second.
var clockText = regexp.MustCompile(`^-?\d{1,9}:[0-5]\d:[0-5]\d(?:\.(\d+))?$`)

func parseISO(text string) (at time.Time, ok bool) {
	for _, layout := range isoLayouts {
		if at, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return at.UTC(), true
		}
	}
	return at, false
}

func (c column) timestamp(v udr.Value, text string) (any, error) {
	var at time.Time
	if v.Kind() == udr.KindTime {
		at = v.Time()
	} else if parsed, ok := parseISO(text); ok {
		at = parsed
	} else {
		return nil, c.takesOnly("times in ISO 8601", text)
	}
	_, fraction, _ := strings.Cut(at.Format("5.999999"), ".")
	if len(fraction) > c.places || c.family == dates && !at.Equal(at.Truncate(24*time.Hour)) {
		return nil, c.would("round %s", at.Format(time.RFC3339Nano))
	}
	return c.formatTime(at), nil
}

// span formats a duration as a clock for a TIME, which would take 130 for 00:01:30.
func (c column) span(v udr.Value, text string) (any, error) {
	clock := text
	if v.Kind() == udr.KindDuration {
		clock = formatClock(v.Duration())
	}
	parts := clockText.FindStringSubmatch(clock)
	switch {
	case parts == nil && c.family == intervals && c.places == 6 && !numeral.MatchString(text): // it has units, as in "1 day"
		return text, c.checkText(text)
	case parts == nil:
		return nil, c.takesOnly("hours, minutes and seconds, as in 00:05:36", text)
	case len(strings.TrimRight(parts[1], "0")) > c.places:
		return nil, c.would("round %s", clock)
	}
	return clock, nil
}

func formatClock(d time.Duration) string {
	sign := ""
	if d < 0 {
		sign = "-"
	}
	hours, rest := (d / time.Hour).Abs(), (d % time.Hour).Abs()
	return fmt.Sprintf("%s%02d:%s", sign, int64(hours), time.Time{}.Add(rest).Format("04:05.999999999"))
}
