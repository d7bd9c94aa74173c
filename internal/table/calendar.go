package table

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// calendarDay is a date of the keys whose rows begin at first.
type calendarDay struct {
	first int32
	date  int64
}

// calendarYear is a year of those keys.
type calendarYear struct {
	first int32
	year  int
}

// calendarDates holds the holidays, and the years that have any.
type calendarDates struct {
	days  map[calendarDay]bool
	years map[calendarYear]bool
}

func yearOf(first int32, date int64) calendarYear {
	return calendarYear{first, time.Unix(date, 0).UTC().Year()}
}

func (t *Table) isCalendar() bool { return t.settings.Calendar != "" }

func checkDate(f udr.Field) string {
	if f.Optional || f.Type.Kind() != udr.KindTime {
		return "time, and not optional, since it holds the calendar's dates"
	}
	return ""
}

// readDays takes sorted entries.
func (t *Table) readDays(entries []*entry, found *Faults) calendarDates {
	dates := calendarDates{map[calendarDay]bool{}, map[calendarYear]bool{}}
	zone := t.file.zone()
	for first, set := range bySet(entries) {
		for _, e := range set {
			cell := t.recordOf(e).At(t.calendar)
			date, _ := readClock(cell.Time().In(zone.Location()))
			if !zone.Instant(time.Unix(date, 0)).Equal(cell.Time()) {
				found.add(e.line, fmt.Errorf("%s: %s is not the start of a day in %s; write the date alone", t.settings.Calendar, cell, zone.Location()))
			}
			dates.days[calendarDay{first, date}] = true
			dates.years[yearOf(first, date)] = true
		}
	}
	return dates
}

// holidays is the calendar of a table of bands.
type holidays struct {
	calendar *Table
	// keys holds the position of each of its keys among the BandKeys, and further those that the bands lack.
	keys    []int
	further []udr.Field
}

// has reports whether a date is a holiday. It is not known if the keys have no date in its year:
// they may be misspelt, or the calendar has run out.
func (h *holidays) has(bandKeys []udr.Value, date int64) (isHoliday, known bool) {
	keys := make([]udr.Value, 0, 4) // on the stack
	for _, position := range h.keys {
		keys = append(keys, bandKeys[position])
	}
	first, end := h.calendar.rowsOf(keys)
	dates := h.calendar.index.dates
	return dates.days[calendarDay{first, date}], first < end && dates.years[yearOf(first, date)]
}

// BandKeys returns the table's keys, and then those of its holidays that have other names.
func (t *Table) BandKeys() []udr.Field { return append(t.Keys(), t.holidays.further...) }

// Holidays names the table from which this one has its holidays, if any.
func (t *Table) Holidays() string {
	if !t.HasBands() {
		return ""
	}
	return t.settings.Bands.Holidays
}

// FindHolidays connects a table to the calendar that it names, if any. The error is an [*agent.Mistake].
func (t *Table) FindHolidays(tables []*Table) error {
	const setting = "bands.holidays"
	name := t.Holidays()
	if name == "" {
		return nil
	}
	names := make([]string, len(tables))
	for i, other := range tables {
		names[i] = other.name
	}
	i := slices.Index(names, name)
	if i < 0 {
		return agent.Mistakef(setting, "there is no table %q%s", name, suggest.Hint(name, names))
	}
	t.holidays = holidays{calendar: tables[i]}
	if !tables[i].isCalendar() {
		return agent.Mistakef(setting, "the table %s is no calendar; set its calendar to the column with the dates", name)
	}
	for _, key := range tables[i].Keys() {
		known := t.BandKeys()
		position := slices.IndexFunc(known, func(own udr.Field) bool { return own.Name == key.Name })
		if position < 0 {
			position = len(known)
			t.holidays.further = append(t.holidays.further, key)
		} else if known[position].Type != key.Type {
			return agent.Mistakef(setting, "the key %s is %s here and %s in %s; make them agree", key.Name, known[position].Type, key.Type, name)
		}
		t.holidays.keys = append(t.holidays.keys, position)
	}
	return nil
}
