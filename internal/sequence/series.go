package sequence

import (
	"cmp"
	"slices"
	"time"
)

// Counter is what the settings say of how senders count.
type Counter struct {
	// Wrap is the highest number, after which comes 0 or 1. It is 0 if that is not known.
	Wrap int64
	// Daily means that the numbers start again each day.
	Daily bool
	// Endless means that a number which comes again is taken for a duplicate, never for a new start.
	Endless bool
	// MayBeDates means that nobody has said that the numbers are no dates.
	MayBeDates bool
}

// Sighting is some numbers that have come from one sender.
type Sighting struct {
	Sender string `json:"sender,omitempty"`
	// Day is as 20260331, or 0 if they have none.
	Day  int64 `json:"day,omitempty"`
	Seen Set   `json:"seen"`
	// Readings holds the ways in which Day may be meant, if there are several.
	Readings []Reading `json:"-"`
	// Twice holds the lowest of them that has come more than once, if any has.
	Twice Set `json:"twice,omitempty"`
	// Digits is the length of a number that came as text, and Padded means that it began with a needless 0.
	Digits int  `json:"-"`
	Padded bool `json:"-"`
	// Fresh means that it is no copy of an earlier one, so its number should be new too.
	Fresh bool `json:"-"`
	// Stamp holds the day and the time of a file, if that time could as well be a sender's number.
	Stamp string `json:"-"`
}

// DayOf returns the day that a time has in its own zone, as in a [Sighting].
func DayOf(t time.Time) int64 {
	year, month, day := t.Date()
	return int64(year*10000 + int(month)*100 + day)
}

// Series is all that is known of one sender's numbers. It is stored as JSON.
type Series struct {
	// Periods are in the order of their keys.
	Periods []Period `json:"periods"`
	Gaps    []*Gap   `json:"gaps,omitempty"`
	// Dated means that the keys are days.
	Dated bool `json:"dated,omitempty"`
	// Reading is how the days of sightings are taken.
	Reading Reading `json:"reading,omitempty"`
	// Padded is the width of the numbers with leading zeros, and Widest that of the longest of all.
	Padded int `json:"padded,omitempty"`
	Widest int `json:"widest,omitempty"`
	// Zero means that the sender has used the number 0. Until it has, no 0 is missed.
	Zero bool `json:"zero,omitempty"`
	// Forgotten is the key of the last period that has been dropped, and Merged that of the last that has become part of the first.
	Forgotten int64 `json:"forgotten,omitempty"`
	Merged    int64 `json:"merged,omitempty"`

	// calendar is set if the last review took the numbers for dates.
	calendar *calendar
}

// Period is a stretch within which the counter does not start again: a day or, where there are no
// days, all up to a number that comes twice.
type Period struct {
	Key  int64 `json:"key"`
	Seen Set   `json:"seen"`
}

func (s *Series) dial(c Counter) dial {
	if c.Wrap == 0 && !c.Daily && s.Padded > 0 && s.Padded == s.Widest {
		return paddedDial(s.Padded)
	}
	return statedDial(c.Wrap)
}

// Add notes a sighting, and reports whether it is fresh though its period has had its number.
func (s *Series) Add(c Counter, sighting Sighting) (twice bool) {
	s.Dated = sighting.Day != 0
	sighting.Day = s.readDay(sighting)
	if s.Dated && sighting.Day <= s.Forgotten {
		return false
	}
	s.Widest = max(s.Widest, sighting.Digits)
	if sighting.Padded {
		s.Padded = max(s.Padded, sighting.Digits)
	}
	d := s.dial(c)
	s.Zero = s.Zero || d.zeros(sighting.Seen) != nil
	period := s.periodFor(sighting.Day)
	added := sighting.Seen.shift(d.place(period.Seen, sighting.Seen))
	twice = sighting.Fresh && period.Seen.shared(added) > 0
	if twice && !s.Dated {
		s.Periods = append(s.Periods, Period{Key: period.Key + 1, Seen: sighting.Seen})
		return true
	}
	period.Seen = period.Seen.union(added)
	return twice
}

// SeemsReset reports whether a sighting that is yet to be added repeats a number from the start of an endless counter.
// Duplicates are mostly of the latest numbers.
func (s *Series) SeemsReset(c Counter, sighting Sighting) bool {
	if !c.Endless {
		return false
	}
	var seen Set
	if i := slices.IndexFunc(s.Periods, func(p Period) bool { return p.Key == sighting.Day }); i >= 0 {
		seen = s.Periods[i].Seen
	}
	unseen := sighting.Seen.minus(seen)
	again := sighting.Seen.minus(unseen).union(sighting.Twice)
	if again == nil {
		return false
	}
	all := seen.union(sighting.Seen)
	return again.low() < all.high() && again.low() <= max(all.low(), all.high()/2)
}

func (s *Series) periodFor(day int64) *Period {
	switch {
	case day == 0 && len(s.Periods) > 0:
		return &s.Periods[len(s.Periods)-1]
	case day != 0 && day <= s.Merged:
		return &s.Periods[0]
	}
	i, found := slices.BinarySearchFunc(s.Periods, day, func(p Period, key int64) int { return cmp.Compare(p.Key, key) })
	if !found {
		s.Periods = slices.Insert(s.Periods, i, Period{Key: day})
	}
	return &s.Periods[i]
}

// Bounds returns the lowest position of the first period, and the highest of the last.
func (s *Series) Bounds() Range {
	return Range{s.Periods[0].Seen.low(), s.Periods[len(s.Periods)-1].Seen.high()}
}

// IsSingle reports whether only one number has come.
func (s *Series) IsSingle() bool { return len(s.Periods) == 1 && s.Periods[0].Seen.Count() == 1 }

// Number returns what the counter shows at a position.
func (s *Series) Number(c Counter, position int64) int64 {
	if s.calendar != nil {
		return s.calendar.number(position)
	}
	return s.dial(c).number(position)
}

// Digits returns how many the sender writes at least.
func (s *Series) Digits() int {
	if s.calendar != nil {
		return s.Widest
	}
	return s.Padded
}
