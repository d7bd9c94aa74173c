package sequence

import (
	"slices"
	"time"
)

const (
	// maxUnnamed is the most gaps of a series that wait for a name. Others follow as those get one.
	maxUnnamed = 1000
	// keptPeriods is how many of the latest are told apart.
	keptPeriods = 100
)

// Notice is what has been said of something that is missing.
type Notice struct {
	// Since is when it was first missed.
	Since time.Time `json:"since"`
	// Name is empty until it is known not to be on its way.
	Name      string `json:"name,omitempty"`
	Dismissed bool   `json:"dismissed,omitempty"`
}

// Gap is a range that was missing as a whole. Once it has a name it keeps its bounds, however it is filled.
type Gap struct {
	Notice
	// Range is in the positions of Period, which is that of the number after it.
	Range
	Period int64 `json:"period,omitempty"`
	// Missing is what it still lacked at the last review.
	Missing Set `json:"-"`
}

// Review opens the new gaps, and drops those that have been filled.
func (s *Series) Review(c Counter, now time.Time) {
	var gaps []*Gap
	counts := s.counts(c)
	var dates *count
	if s.calendar, dates = s.asDates(c, counts); dates != nil {
		s.Gaps = s.gapsOf(dial{}, dates, now)
		return
	}
	for _, each := range counts {
		gaps = append(gaps, s.gapsOf(s.dial(c), each, now)...)
	}
	s.Gaps = gaps
	s.forget(counts)
}

func (s *Series) gapsOf(d dial, c *count, now time.Time) (gaps []*Gap) {
	holes := c.seen.holes()
	missing := s.missing(d, holes)
	var named []Range
	var unnamed []Gap
	for _, g := range s.Gaps {
		shift, belongs := c.shifts[g.Period]
		if !belongs {
			continue
		}
		bounds := g.shift(shift)
		if g.Name == "" {
			unnamed = append(unnamed, Gap{Notice: g.Notice, Range: bounds})
			continue
		}
		g.Missing = missing.within(bounds).shift(-shift)
		if len(g.Missing) > 0 {
			named = append(named, bounds)
			gaps = append(gaps, g)
		}
	}
	for _, hole := range holes.minus(SetOf(named...)) {
		lacks := missing.within(hole)
		if lacks == nil || len(gaps)-len(named) == maxUnnamed {
			continue
		}
		g := &Gap{Notice: Notice{Since: now}, Period: c.periodOf(hole.Hi + 1)}
		g.Range = hole.shift(-c.shifts[g.Period])
		g.Missing = lacks.shift(-c.shifts[g.Period])
		if i := slices.IndexFunc(unnamed, func(u Gap) bool { return u.Lo <= hole.Lo && hole.Hi <= u.Hi }); i >= 0 {
			g.Since = unnamed[i].Since
		}
		gaps = append(gaps, g)
	}
	return gaps
}

// forget merges the oldest periods of a count, and drops the oldest counts up to one that has a gap open.
func (s *Series) forget(counts []*count) {
	for len(s.Periods) > keptPeriods {
		oldest := counts[0]
		first, next := s.Periods[0], &s.Periods[1]
		isOpen := func(g *Gap) bool { return !g.Dismissed && g.Period <= next.Key }
		switch shift, goesOn := oldest.shifts[next.Key]; {
		case goesOn:
			s.merge(first, next, oldest.shifts[first.Key]-shift)
		case slices.ContainsFunc(s.Gaps, isOpen):
			return
		default:
			s.Forgotten = first.Key
			s.Gaps = slices.DeleteFunc(s.Gaps, func(g *Gap) bool { return g.Period == first.Key })
			counts = counts[1:]
		}
		s.Periods = s.Periods[1:]
	}
}

func (s *Series) merge(first Period, next *Period, shift int64) {
	next.Seen = next.Seen.union(first.Seen.shift(shift))
	s.Merged = first.Key
	for _, g := range s.Gaps {
		if g.Period == first.Key {
			g.Period = next.Key
			g.Range = g.shift(shift)
			g.Missing = g.Missing.shift(shift)
		}
	}
}

// Awaits reports whether all that a gap lacks is among some numbers that are about to come.
func (s *Series) Awaits(c Counter, g *Gap, coming Set) bool {
	for _, r := range g.Missing {
		for at := r.Lo; at <= r.Hi; at++ { // it ends within as many steps as are coming
			if !coming.has(s.Number(c, at)) {
				return false
			}
		}
	}
	return true
}
