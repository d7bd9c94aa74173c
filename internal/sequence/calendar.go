package sequence

import (
	"fmt"
	"strconv"
	"time"
)

// calendar is a way to take a sender's numbers as dates. Its positions count days or months.
type calendar struct {
	layout  string
	monthly bool
}

var calendars = []calendar{{layout: "02012006"}, {layout: "01022006"}, {layout: "060102"}, {layout: "020106"}, {layout: "010206"}, {"012006", true}}

const (
	secondsADay = int64(24 * time.Hour / time.Second)
	// A number that gives a year outside these is more likely a counter's.
	firstYear, lastYear = 2020, 2039
)

func (c calendar) position(number int64) (_ int64, isDate bool) {
	t, err := time.Parse(c.layout, fmt.Sprintf("%0*d", len(c.layout), number))
	isDate = err == nil && t.Year() >= firstYear && t.Year() <= lastYear
	if c.monthly {
		return int64(t.Year())*12 + int64(t.Month()) - 1, isDate
	}
	return t.Unix() / secondsADay, isDate
}

func (c calendar) number(position int64) int64 {
	t := time.Unix(position*secondsADay, 0).UTC()
	if c.monthly {
		t = time.Date(0, time.Month(position+1), 1, 0, 0, 0, 0, time.UTC)
	}
	number, _ := strconv.ParseInt(t.Format(c.layout), 10, 64) // a layout has only digits
	return number
}

// positions returns those of all that a series has seen, or nil if one is no date.
func (c calendar) positions(d dial, periods []Period) Set {
	var all []Range
	for _, p := range periods {
		for _, r := range p.Seen {
			for at := r.Lo; at <= r.Hi; at++ {
				position, isDate := c.position(d.number(at))
				if !isDate {
					return nil
				}
				all = append(all, Range{position, position})
			}
		}
	}
	return SetOf(all...)
}

// asDates returns the numbers as one count of dates, if a calendar leaves less missing than a counter does.
func (s *Series) asDates(c Counter, counts []*count) (best *calendar, dates *count) {
	if !c.MayBeDates || s.Dated {
		return nil, nil
	}
	var least int64
	for _, each := range counts {
		least += s.missing(s.dial(c), each.seen.holes()).Count()
	}
	for i, each := range calendars {
		if len(each.layout) != s.Widest {
			continue
		}
		if seen := each.positions(s.dial(c), s.Periods); seen != nil && seen.holes().Count() < least {
			least = seen.holes().Count()
			best = &calendars[i]
			dates = &count{periods: []Period{{Seen: seen}}, shifts: map[int64]int64{0: 0}, seen: seen}
		}
	}
	return best, dates
}
