package scalar

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/localtime"
	"github.com/weir/weir/pkg/agent"
)

// layout is one way to spell a time.
type layout struct {
	text                string
	hasClock, hasOffset bool
	// perSecond is set if a time is a count of such units since 1970.
	perSecond int64
}

// epochUnits names the layouts that are counts.
var epochUnits = map[string]int64{"unix": 1, "unix_ms": 1e3, "unix_us": 1e6}

func (l layout) parse(text string) (time.Time, error) {
	if l.perSecond == 0 {
		return time.Parse(l.text, text)
	}
	count, err := strconv.ParseInt(text, 10, 64)
	at := time.Unix(count/l.perSecond, count%l.perSecond*(1e9/l.perSecond)).UTC()
	// Milliseconds that are taken for seconds lie far beyond this.
	if err == nil && (at.Year() < 0 || at.Year() > 9999) {
		err = strconv.ErrRange
	}
	return at, err
}

// isoLayouts are the spellings that need no setting.
var isoLayouts = func() []layout {
	layouts := []layout{{text: time.DateOnly}}
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
		for _, offset := range []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
			layouts = append(layouts, layout{text: time.DateOnly + clock + offset, hasClock: true, hasOffset: offset != ""})
		}
	}
	return layouts
}()

// clock reads times.
type clock struct {
	zone    *localtime.Zone
	layouts []layout
	custom  bool

	likeliest int    // the layout that last fitted
	date      string // the last that plain read
	midnight  int64  // the start of date, as if it were in UTC
}

func newClock(timeLayout, timezone string) (clock, error) {
	var mistakes []error
	zone, err := localtime.Load(timezone)
	if err != nil {
		mistakes = append(mistakes, agent.Mistakef("timezone", "%v", err))
	}
	c := clock{zone: zone, layouts: isoLayouts}
	if timeLayout != "" {
		custom, err := newLayout(timeLayout)
		c.layouts, c.custom = []layout{custom}, true
		mistakes = append(mistakes, err)
	}
	return c, errors.Join(mistakes...)
}

// newLayout learns what a layout holds by writing a time with it and reading that back.
func newLayout(text string) (layout, error) {
	if perSecond, counts := epochUnits[text]; counts {
		return layout{text, true, true, perSecond}, nil
	}
	probe := time.Date(2031, 11, 23, 17, 48, 39, 0, time.FixedZone("", 3*60*60))
	read, err := time.Parse(text, probe.Format(text))
	switch {
	case strings.Contains(text, "MST"):
		return layout{}, agent.Mistakef("time_layout", "a zone's abbreviation can mean several offsets; write the abbreviation itself in place of MST, and set timezone")
	case err != nil || read.Format(time.DateOnly) != probe.Format(time.DateOnly):
		return layout{}, agent.Mistakef("time_layout", `%q lacks a year, a month or a day; spell 2 January 2006, 15:04:05 as the file would, such as "02/01/2006 15:04:05"`, text)
	case read.Hour() != 0 && read.Hour() != probe.Hour():
		return layout{}, agent.Mistakef("time_layout", "%q cannot tell morning from afternoon; write the hour as 15, or add PM", text)
	}
	_, offset := read.Zone()
	return layout{text: text, hasClock: read.Hour() != 0, hasOffset: offset != 0}, nil
}

// plain reads 2006-01-02 15:04:05 and 2006-01-02T15:04:05Z several times faster
// than [time.Parse], since one record's date is mostly that of the last.
func (c *clock) plain(text string) (at time.Time, plain bool) {
	const dateSize, size = len(time.DateOnly), len(time.DateTime)
	isUTC := len(text) == size+1 && text[size] == 'Z'
	if c.custom || len(text) != size && !isUTC || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return time.Time{}, false
	}
	if len(c.date) != dateSize || text[:dateSize] != c.date[:dateSize] {
		day, err := time.Parse(time.DateOnly, text[:dateSize])
		if err != nil {
			return time.Time{}, false
		}
		c.date, c.midnight = text[:dateSize], day.Unix()
	}
	hour, minute, second := twoDigits(text[11], text[12]), twoDigits(text[14], text[15]), twoDigits(text[17], text[18])
	if hour > 23 || minute > 59 || second > 59 {
		return time.Time{}, false
	}
	wall := time.Unix(c.midnight+(hour*60+minute)*60+second, 0).UTC()
	if isUTC {
		return wall, true
	}
	return c.zone.Instant(wall), true
}

// twoDigits returns more than 99 if either byte is no digit.
func twoDigits(tens, ones byte) int64 {
	if ones-'0' > 9 {
		return 100
	}
	return int64(tens-'0')*10 + int64(ones-'0')
}

func (c *clock) instant(text string) (time.Time, error) {
	read, layout, err := c.read(text)
	if err != nil || layout.hasOffset {
		return read, err
	}
	return c.zone.Instant(read), nil
}

func (c *clock) end(text string) (time.Time, error) {
	read, layout, err := c.read(text)
	if !layout.hasClock {
		read = read.AddDate(0, 0, 1)
	}
	if err != nil || layout.hasOffset {
		return read, err
	}
	return c.zone.Instant(read), nil
}

func (c *clock) read(text string) (time.Time, layout, error) {
	for range c.layouts {
		layout := c.layouts[c.likeliest]
		if read, err := layout.parse(text); err == nil {
			return read, layout, nil
		}
		c.likeliest = (c.likeliest + 1) % len(c.layouts)
	}
	return time.Time{}, layout{}, c.whyNoTime(text)
}

func (c *clock) whyNoTime(text string) error {
	expected := "is not a time such as 2026-03-26 14:30:00"
	if c.custom {
		expected = fmt.Sprintf("is not a time in the time_layout %q", c.layouts[0].text)
	}
	switch fitting := FittingLayouts(text); len(fitting) {
	case 0:
		return errors.New(expected + "; correct it, or set time_layout")
	case 1:
		return fmt.Errorf("%s; set time_layout: %q", expected, fitting[0])
	default:
		return fmt.Errorf("%s; set time_layout: %q if the day is first, or %q if the month is", expected, fitting[0], fitting[1])
	}
}

// FittingLayouts returns the common layouts that could read text.
func FittingLayouts(text string) []string {
	if len(text) < len("2/1/06") {
		return nil
	}
	var fitting []string
	for _, date := range []string{
		"2/1/2006", "1/2/2006", "2.1.2006", "2-1-2006", "1-2-2006", "2/1/06", "1/2/06", "2.1.06",
		"2006/1/2", "20060102", "2-Jan-2006", "2-Jan-06", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006",
	} {
		for _, clock := range []string{"", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM"} {
			if _, err := time.Parse(date+clock, text); err == nil {
				fitting = append(fitting, date+clock)
			}
		}
	}
	return fitting
}
