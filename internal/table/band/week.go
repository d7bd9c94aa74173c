// Package band lays time bands out over a week, by the readings of a local clock, and
// finds their gaps and overlaps. It knows nothing of files, zones or dates.
package band

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// Week gives each time of each day to exactly one rule.
type Week struct {
	days [Holiday + 1][]span
}

// span is a part of a day, and the position of its rule.
type span struct {
	from, to Clock
	rule     int
}

// HasHolidays is false if a holiday is a day like any other.
func (w *Week) HasHolidays() bool { return w.days[Holiday] != nil }

// At returns the position of the rule that applies, and until when on that day.
func (w *Week) At(day Day, clock Clock) (rule int, until Clock) {
	spans := w.days[day]
	s := spans[sort.Search(len(spans), func(i int) bool { return spans[i].to > clock })]
	return s.rule, s.to
}

// Fault is something wrong at the line of a rule.
type Fault struct {
	Line  int64
	Cause error
}

// NewWeek takes one rule or more.
//
// Price lists mean two things by Mon-Fri 18:00-08:00: both ends of those days, or the nights that
// begin on them. It takes the reading that covers the week, and refuses if both do and they differ.
func NewWeek(rules []Rule) (*Week, []Fault) {
	ends, nights := lay(rules, false), lay(rules, true)
	switch {
	case len(nights.faults) < len(ends.faults):
		return &nights.Week, nights.faults
	case len(nights.faults) > 0:
		return &ends.Week, ends.faults
	}
	var faults []Fault
	for _, r := range rules {
		if r.passesMidnight() && r.Days&everyDay != everyDay && r.Days&everyDay != 0 {
			faults = append(faults, Fault{r.Line, fmt.Errorf("the hours until %s may be those of the band's own days, or of the days after; "+
				"write one row until 24:00 and another from 00:00", r.To)})
		}
	}
	return &ends.Week, faults
}

// layout is one reading of some rules.
type layout struct {
	Week
	rules []Rule
	// other is the position of the rule for what is left, or -1.
	other  int
	faults []Fault
}

func lay(rules []Rule, intoNextDay bool) *layout {
	l := &layout{rules: rules, other: -1}
	for i, r := range rules {
		switch {
		case r.Days != Other:
			l.place(i, intoNextDay)
		case l.other < 0:
			l.other = i
		default:
			l.refuse(i, "line %d and line %d are both for Other; remove one", rules[l.other].Line, r.Line)
		}
	}
	for i := range Day(daysInWeek) {
		l.complete(i.next()) // from Monday
	}
	if l.HasHolidays() {
		l.complete(Holiday)
	}
	return l
}

func (l *layout) place(rule int, intoNextDay bool) {
	r := l.rules[rule]
	for day := range Holiday + 1 {
		if !r.Days.Has(day) {
			continue
		}
		if !r.passesMidnight() {
			l.days[day] = append(l.days[day], span{r.From, r.To, rule})
			continue
		}
		morning := day
		if intoNextDay && day != Holiday {
			morning = day.next()
		}
		l.days[day] = append(l.days[day], span{r.From, Midnight, rule})
		l.days[morning] = append(l.days[morning], span{0, r.To, rule})
	}
}

// complete puts a day's spans in order, and fills or refuses what lies between them.
func (l *layout) complete(day Day) {
	spans := l.days[day]
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	l.days[day] = nil
	// latest ends last so far. Before the first span, it names the rule to blame for a gap.
	var latest span
	if len(spans) > 0 {
		latest.rule = spans[0].rule
	}
	for _, s := range spans {
		if s.from < latest.to {
			a, b := l.rules[latest.rule].Line, l.rules[s.rule].Line
			l.refuse(s.rule, "line %d and line %d overlap on %s from %s to %s; give that time to one of them", min(a, b), max(a, b), day, s.from, min(s.to, latest.to))
		}
		l.fill(day, latest, s.from)
		l.days[day] = append(l.days[day], s)
		if s.to > latest.to {
			latest = s
		}
	}
	l.fill(day, latest, Midnight)
}

func (l *layout) fill(day Day, after span, to Clock) {
	switch gap := to - after.to; {
	case gap <= 0:
	case gap <= minute && after.to > 0:
		l.refuse(after.rule, "the band ends just before %s, which leaves out the time until %s; write %[2]s as its end", after.to, to)
	case l.other < 0:
		l.refuse(after.rule, "no band has %s from %s to %s; add one, or a row whose days are Other", day, after.to, to)
	default:
		l.days[day] = append(l.days[day], span{after.to, to, l.other})
	}
}

// refuse keeps a rule's first fault, since the rest mostly repeat it for other days.
func (l *layout) refuse(rule int, format string, args ...any) {
	line := l.rules[rule].Line
	if !slices.ContainsFunc(l.faults, func(f Fault) bool { return f.Line == line }) {
		l.faults = append(l.faults, Fault{line, fmt.Errorf(format, args...)})
	}
}
