package scalar

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

var (
	stopwatch     = regexp.MustCompile(`^(-?\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$`)
	halfStopwatch = regexp.MustCompile(`^-?\d+:\d\d$`)
)

// ParseDuration reads 5m36s, 00:05:36 and ISO 8601's PT5M36S. The error reads on from the text.
func ParseDuration(text string) (time.Duration, error) {
	if parts := stopwatch.FindStringSubmatch(text); parts != nil {
		text = parts[1] + "h" + parts[2] + "m" + strings.Replace(parts[3], ",", ".", 1) + "s"
	} else if clock, isISO := strings.CutPrefix(text, "PT"); isISO {
		text = strings.ToLower(clock)
	}
	duration, err := time.ParseDuration(text)
	switch {
	case err == nil:
		return duration, nil
	case halfStopwatch.MatchString(text):
		return 0, errors.New("could be hours and minutes, or minutes and seconds; write all three, as in 00:05:36")
	}
	return 0, errors.New("is not a duration such as 90s, 1h30m or 00:05:36")
}
