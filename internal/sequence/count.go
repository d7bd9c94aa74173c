package sequence

// count is the periods through which a counter has gone on without starting again.
type count struct {
	periods []Period
	// shifts holds what turns the positions of each period into those of seen, by key.
	shifts map[int64]int64
	seen   Set
}

// habit is above 0 if a sender has lately started its days again more often than it has seemed to go on.
type habit int

// firmest bounds a habit, so that a sender which changes its ways is believed after as many days.
const firmest habit = 3

func (h habit) after(wentOn, beganLow bool) habit {
	switch {
	case wentOn:
		return max(h-1, -firmest)
	case beganLow:
		return min(h+1, firmest)
	}
	return h
}

// counts joins the periods. It goes by what they hold, and not by the order in which that came.
func (s *Series) counts(c Counter) (all []*count) {
	d := s.dial(c)
	var restarts habit
	for i, p := range s.Periods {
		seen := p.Seen
		if i > 0 {
			seen = fromStart(d, seen)
			last := all[len(all)-1]
			shift := d.place(last.seen, p.Seen)
			goesOn := !c.Daily && s.goesOn(d, last, p.Seen.shift(shift), seen)
			isHabit := s.Dated && restarts > 0
			// One reset is no habit: the day before must have begun low too.
			beganLow := len(all) > 1 && len(last.periods) == 1 || s.Periods[i-1].Seen.shared(p.Seen) > 0
			restarts = restarts.after(goesOn, beganLow)
			if goesOn && !isHabit {
				last.periods = append(last.periods, p)
				last.shifts[p.Key] = shift
				last.seen = last.seen.union(p.Seen.shift(shift))
				continue
			}
		}
		all = append(all, &count{periods: []Period{p}, shifts: map[int64]int64{p.Key: 0}, seen: seen})
	}
	return all
}

// fromStart adds the position before the counter's 0, so that all from there to the first number is a hole.
func fromStart(d dial, seen Set) Set {
	before := seen.low() - d.number(seen.low()) - 1
	return seen.union(Set{{before, before}})
}

// goesOn reports whether a period leaves less to explain as the sequel of a count than as a restart.
func (s *Series) goesOn(d dial, last *count, sequel, restart Set) bool {
	latest := last.periods[len(last.periods)-1].Seen
	wraps := d.size > 0 && sequel.low() > last.seen.high() && d.number(sequel.low()) < d.number(last.seen.high())
	if wraps && d.number(latest.low()) > d.size/2 { // a counter that restarts would have begun that period low
		return true
	}
	opened := s.missing(d, last.seen.union(sequel).holes().minus(last.seen.holes())).Count()
	restarted := s.missing(d, restart.holes()).Count()
	if s.Dated { // a number that an earlier day has had or passed is seldom that day's file
		behind := sequel.within(Range{last.seen.low(), last.seen.high()}).Count()
		return 2*behind+opened < restarted
	}
	return last.seen.shared(sequel)+opened <= restarted
}

// missing returns the holes, without the numbers that the sender may never use.
func (s *Series) missing(d dial, holes Set) Set {
	holes = holes.minus(s.nonMonths())
	if s.Zero {
		return holes
	}
	return holes.minus(d.zeros(holes))
}

// periodOf returns the key of the first period that has a position.
func (c *count) periodOf(position int64) int64 {
	for _, p := range c.periods {
		if p.Seen.has(position - c.shifts[p.Key]) {
			return p.Key
		}
	}
	return c.periods[0].Key
}
