package band

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Day is a [time.Weekday], or Holiday.
type Day int

const (
	// Holiday takes the place of the weekday, from midnight to midnight.
	Holiday Day = 7

	daysInWeek = 7
)

func (d Day) String() string {
	if d == Holiday {
		return "a holiday"
	}
	return time.Weekday(d).String()
}

// Days has a bit for each [Day].
type Days uint8

// Other stands for all times that no other rule has.
const Other Days = 0

// Has reports whether a day is among them.
func (d Days) Has(day Day) bool { return d&(1<<day) != 0 }

const (
	weekend  Days = 1<<time.Saturday | 1<<time.Sunday
	everyDay Days = 1<<daysInWeek - 1
)

var (
	namedDays = map[string]Days{
		"weekday": everyDay &^ weekend, "weekdays": everyDay &^ weekend,
		"weekend": weekend, "weekends": weekend,
		"all": everyDay, "daily": everyDay, "*": everyDay,
		"hol": 1 << Holiday, "holiday": 1 << Holiday, "holidays": 1 << Holiday,
	}
	rangeSign = regexp.MustCompile(`\s*[-–—]\s*|\s+to\s+`)
	listSign  = regexp.MustCompile(`\s+and\s+|[\s,;/&+]`)
)

// ParseDays reads a list of days and ranges, such as "Mon-Fri" or "sat, sun, holiday".
func ParseDays(text string) (Days, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if text == "other" || text == "default" {
		return Other, nil
	}
	var days Days
	for _, item := range listSign.Split(rangeSign.ReplaceAllString(text, "-"), -1) {
		if item == "" {
			continue
		}
		more, known := parseItem(item)
		if !known {
			return 0, fmt.Errorf("%.40q is not a day; write days as in Mon-Fri, Sat or Holiday, or Other alone for all that is left", item)
		}
		days |= more
	}
	if days == 0 {
		return 0, errors.New("the cell names no day; write days as in Mon-Fri, or Other for all that is left")
	}
	return days, nil
}

func parseItem(item string) (days Days, known bool) {
	if days, known = namedDays[item]; known {
		return days, true
	}
	from, to, isRange := strings.Cut(item, "-")
	if !isRange {
		to = from
	}
	day, knowsFirst := parseWeekday(from)
	last, knowsLast := parseWeekday(to)
	// Mon-Mon may be one day or all seven.
	if !knowsFirst || !knowsLast || isRange && day == last {
		return 0, false
	}
	for ; day != last; day = day.next() {
		days |= 1 << day
	}
	return days | 1<<last, true
}

func (d Day) next() Day { return (d + 1) % daysInWeek }

// parseWeekday takes two letters or more of an English name. It takes no number, since 1 may be Sunday or Monday.
func parseWeekday(name string) (_ Day, known bool) {
	name = strings.TrimSuffix(name, ".")
	for day := range Day(daysInWeek) {
		if len(name) >= 2 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return day, true
		}
	}
	return 0, false
}
