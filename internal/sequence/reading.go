package sequence

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Reading is a way to take a day whose spelling does not tell its year, month and day apart. It is stored.
type Reading int

// The readings, and what each makes of a [Sighting] whose day is 20260301.
const (
	AsSighted Reading = iota
	// MonthForDay gives 20260103.
	MonthForDay
	// DayMonthYear gives 20010326.
	DayMonthYear
	// MonthDayYear gives 20012603, which is no date.
	MonthDayYear
)

// pairs holds, by reading, where the two digits of the year, the month and the day are in a sighted day.
var pairs = [...][3]int64{
	AsSighted:    {10000, 100, 1},
	MonthForDay:  {10000, 1, 100},
	DayMonthYear: {1, 100, 10000},
	MonthDayYear: {1, 10000, 100},
}

func (r Reading) read(sighted int64) int64 { return movePairs(sighted, pairs[r], pairs[AsSighted]) }

// Sighted returns a day as the sightings had it.
func (r Reading) Sighted(day int64) int64 { return movePairs(day, pairs[AsSighted], pairs[r]) }

func movePairs(day int64, from, to [3]int64) int64 {
	moved := day - day%1000000
	for i := range from {
		moved += day / from[i] % 100 * to[i]
	}
	return moved
}

// span returns the time from the first of some sighted days to the last, if each is a date.
func (r Reading) span(sighted []int64) (_ time.Duration, areDates bool) {
	dates := make([]time.Time, len(sighted))
	for i, day := range sighted {
		var err error
		if dates[i], err = time.Parse("20060102", fmt.Sprint(r.read(day))); err != nil {
			return 0, false
		}
	}
	return slices.MaxFunc(dates, time.Time.Compare).Sub(slices.MinFunc(dates, time.Time.Compare)), true
}

// readDay returns the day of a sighting, by the reading that puts all the sender's days closest together.
func (s *Series) readDay(sighting Sighting) int64 {
	day := s.Reading.read(sighting.Day)
	isSettled := s.Forgotten != 0 || s.Merged != 0
	if sighting.Readings == nil || isSettled || slices.ContainsFunc(s.Periods, func(p Period) bool { return p.Key == day }) {
		return day
	}
	sighted := []int64{sighting.Day}
	for _, p := range s.Periods {
		sighted = append(sighted, s.Reading.Sighted(p.Key))
	}
	best := s.Reading
	least, fits := best.span(sighted)
	for _, other := range sighting.Readings {
		if span, areDates := other.span(sighted); areDates && (!fits || span < least) {
			best = other
			least, fits = span, true
		}
	}
	s.readAs(best)
	return best.read(sighting.Day)
}

func (s *Series) readAs(r Reading) {
	for i, p := range s.Periods {
		s.Periods[i].Key = r.read(s.Reading.Sighted(p.Key))
	}
	for _, g := range s.Gaps {
		g.Period = r.read(s.Reading.Sighted(g.Period))
	}
	slices.SortFunc(s.Periods, func(a, b Period) int { return cmp.Compare(a.Key, b.Key) })
	s.Reading = r
}
