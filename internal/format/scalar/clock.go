package scalar

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/pkg/agent"
)

// The notations that need no setting.
var (
	isoClocks    = []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"}
	isoOffsets   = []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " MST"}
	evidentDates = []string{"2006/1/2", "2.1.2006", "2-Jan-2006", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}
	clocks       = []string{"", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM"}
	// twofoldDates have the day first, and then the month first.
	twofoldDates = [][2]string{{"2/1/2006", "1/2/2006"}, {"2-1-2006", "1-2-2006"}}
)

func isoLayouts(zone *localtime.Zone) []Layout {
	layouts := []Layout{{text: time.DateOnly, zone: zone}}
	for _, clock := range isoClocks {
		for _, offset := range isoOffsets {
			named := offset == " MST"
			layouts = append(layouts, Layout{text: time.DateOnly + clock + offset, zone: zone, hasClock: true, hasOffset: offset != "" && !named, hasName: named})
		}
	}
	return layouts
}

func evidentLayouts(zone *localtime.Zone) (layouts []Layout) {
	for _, date := range evidentDates {
		for _, clock := range clocks {
			layouts = append(layouts, Layout{text: date + clock, zone: zone, hasClock: clock != ""})
		}
	}
	return layouts
}

// clock reads times.
type clock struct {
	zone *localtime.Zone
	// changes means that the zone is not UTC, so its clocks may go back.
	changes bool
	layouts []Layout
	// custom means that the first layout is the user's.
	custom bool

	likeliest int    // the layout that last fitted
	date      string // the last that plain read
	midnight  int64  // the start of date, as if it were in UTC
}

func newClock(timeLayout, timezone string) (clock, error) {
	zone, zoneErr := localtime.Load(timezone)
	if zoneErr != nil {
		zone, _ = localtime.Load("UTC") // so that checking can go on
		zoneErr = agent.Mistakef("timezone", "%v", zoneErr)
	}
	c := clock{zone: zone, changes: zone.Location() != time.UTC, custom: timeLayout != ""}
	if !c.custom {
		c.layouts = append(isoLayouts(zone), evidentLayouts(zone)...)
		return c, zoneErr
	}
	custom, err := NewLayout(timeLayout, zone)
	if err = cmp.Or(CheckLayout(timeLayout), err, custom.checkDate()); err != nil {
		err = agent.Mistakef("time_layout", "%v", err)
	}
	c.layouts = []Layout{custom}
	// A workbook's dates come as ISO 8601, which only a layout that starts as it does could mean otherwise.
	if !strings.HasPrefix(timeLayout, "2006-") {
		c.layouts = append(c.layouts, isoLayouts(zone)...)
	}
	return c, errors.Join(zoneErr, err)
}

// plain reads 2006-01-02 15:04:05 and 2006-01-02T15:04:05Z, as if both were in UTC, several
// times faster than [time.Parse], since one record's date is mostly that of the last.
func (c *clock) plain(text string) (seconds int64, isLocal, plain bool) {
	const dateSize, size = len(time.DateOnly), len(time.DateTime)
	isUTC := len(text) == size+1 && text[size] == 'Z'
	if c.custom || len(text) != size && !isUTC || text[10] != ' ' && text[10] != 'T' {
		return 0, false, false
	}
	if len(c.date) != dateSize || text[:dateSize] != c.date[:dateSize] {
		day, err := time.Parse(time.DateOnly, text[:dateSize])
		if err != nil {
			return 0, false, false
		}
		c.date, c.midnight = text[:dateSize], day.Unix()
	}
	seconds = clockSeconds(text[dateSize+1:])
	return c.midnight + seconds, !isUTC, seconds >= 0
}

// instant returns that of a reading of the zone's clocks, in a field of a source with some habits.
func (c *clock) instant(wall time.Time, field int, habits *Habits) time.Time {
	return time.Unix(c.instantOf(wall.Unix(), field, habits), int64(wall.Nanosecond())).UTC()
}

// instantOf is instant in seconds.
func (c *clock) instantOf(reading int64, field int, habits *Habits) int64 {
	at := reading - c.zone.Offset(reading)
	if !c.changes || habits == nil || field == noField {
		return at
	}
	if missing := field + 1 - len(habits.Runs); missing > 0 {
		habits.Runs = append(habits.Runs, make([]run, missing)...)
	}
	run := &habits.Runs[field]
	if run.stepsOn(reading) {
		return at
	}
	return at + run.follow(reading, c.zone)
}

func (c *clock) parse(text string, field int, habits *Habits) (time.Time, error) {
	read, layout, err := c.read(text, habits)
	if err != nil || !layout.isLocal() {
		return read, err
	}
	return c.instant(read, field, habits), nil
}

func (c *clock) end(text string, habits *Habits) (time.Time, error) {
	read, layout, err := c.read(text, habits)
	if !layout.hasClock {
		read = read.AddDate(0, 0, 1)
	}
	if err != nil || !layout.isLocal() {
		return read, err
	}
	return c.zone.Instant(read), nil
}

func (c *clock) read(text string, habits *Habits) (time.Time, Layout, error) {
	if c.custom { // another layout must not come before the user's
		c.likeliest = 0
	}
	for range c.layouts {
		layout := &c.layouts[c.likeliest]
		if read, err := layout.read(text); !errors.Is(err, errMisfit) {
			return read, *layout, err
		}
		c.likeliest = (c.likeliest + 1) % len(c.layouts)
	}
	if c.custom {
		return time.Time{}, Layout{}, c.whyNoTime(text)
	}
	if unit := evidentUnit(text); unit != 0 {
		if read, err := readEpoch(text, unit); err == nil {
			return read, Layout{hasClock: true, hasOffset: true}, nil
		}
	}
	return c.readTwofold(text, habits)
}

// readTwofold takes a date such as 27/03/2026, if it or its source shows which is the day.
func (c *clock) readTwofold(text string, habits *Habits) (time.Time, Layout, error) {
	order := new(habit)
	if habits != nil {
		order = &habits.DateOrder
	}
	for _, dates := range twofoldDates {
		for _, clock := range clocks {
			day, dayErr := time.Parse(dates[0]+clock, text)
			month, monthErr := time.Parse(dates[1]+clock, text)
			read, agrees := day, true
			switch {
			case dayErr != nil && monthErr != nil:
				continue
			case monthErr != nil:
				agrees = order.show(dayFirst)
			case dayErr != nil:
				read, agrees = month, order.show(monthFirst)
			case day.Equal(month):
			case order.Shown == dayFirst:
				agrees = order.assume(dayFirst)
			case order.Shown == monthFirst:
				read, agrees = month, order.assume(monthFirst)
			default:
				return time.Time{}, Layout{}, c.whyNoTime(text)
			}
			if !agrees {
				return time.Time{}, Layout{}, contradiction("order of day and month", "time_layout")
			}
			return read, Layout{hasClock: clock != ""}, nil
		}
	}
	return time.Time{}, Layout{}, c.whyNoTime(text)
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
		for _, clock := range clocks {
			if _, err := time.Parse(date+clock, text); err == nil {
				fitting = append(fitting, date+clock)
			}
		}
	}
	return fitting
}
