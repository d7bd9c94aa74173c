package band

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Clock is what a local clock reads, in seconds from 00:00.
type Clock int32

const (
	minute Clock = 60
	hour         = 60 * minute
	// Midnight ends a day.
	Midnight = 24 * hour
)

func (c Clock) String() string {
	if c%minute != 0 {
		return fmt.Sprintf("%02d:%02d:%02d", c/hour, c%hour/minute, c%minute)
	}
	return fmt.Sprintf("%02d:%02d", c/hour, c%hour/minute)
}

var clockPattern = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)?[\s\p{Zs}]*(am|pm)?$`)

// ParseClock reads 08:00, 8:00:00, 6 pm or 24:00.
func ParseClock(text string) (Clock, error) {
	parts := clockPattern.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, noClock(text)
	}
	hours, half := number(parts[1]), parts[4]
	switch {
	case half == "" && parts[2] == "", half != "" && (hours < 1 || hours > 12):
		return 0, noClock(text)
	case half == "am":
		hours %= 12
	case half == "pm":
		hours = hours%12 + 12
	}
	clock := hours*hour + number(parts[2])*minute + number(parts[3])
	if clock > Midnight {
		return 0, noClock(text)
	}
	return clock, nil
}

func number(digits string) Clock {
	n, _ := strconv.Atoi(digits) // 0 for a part that is left out
	return Clock(n)
}

func noClock(text string) error {
	return fmt.Errorf("%.40q is not a time of day; write one from 00:00 to 24:00", text)
}
