package aggregate

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/udr"
)

// reading is the value of a counter or a gauge at a moment. The zero reading is none.
type reading struct {
	at    time.Time
	value udr.Decimal
	isSet bool
}

// Of two readings with one time, the lesser is the first.
func compareReadings(a, b reading) int { return cmp.Or(a.at.Compare(b.at), a.value.Cmp(b.value)) }

// track is the readings of one key for one column.
type track struct {
	// column is its column's meaning.
	column string
	// base is the last reading before floor, up to which all has been forgotten.
	floor   time.Time
	base    reading
	periods []*period
}

// period is a track's part of one window.
type period struct {
	grouping.Span
	// readings is packed, since most periods stay as they are.
	readings []byte
	last     reading
	// total is what the window's tally has been given.
	total udr.Decimal

	added, removed []reading
}

// periodAt returns the one that holds a moment, which it adds if need be.
func (t *track) periodAt(at time.Time, spanAt func(time.Time) grouping.Span) *period {
	i, found := slices.BinarySearchFunc(t.periods, at, func(p *period, at time.Time) int {
		if p.Holds(at) {
			return 0
		}
		return p.Start.Compare(at)
	})
	if !found {
		t.periods = slices.Insert(t.periods, i, &period{Span: spanAt(at)})
	}
	return t.periods[i]
}

// takeIn returns all the period's readings in order, and keeps them so.
func (p *period) takeIn() ([]reading, error) {
	in := packed.NewReader(p.readings)
	all := p.added
	for last := (time.Time{}); in.More(); {
		last = in.Time(last)
		all = append(all, reading{last, in.Decimal(), true})
	}
	slices.SortFunc(all, compareReadings)
	slices.SortFunc(p.removed, compareReadings)
	var w packed.Writer
	standing := all[:0]
	p.last = reading{}
	for _, r := range all {
		if len(p.removed) > 0 && compareReadings(r, p.removed[0]) == 0 {
			p.removed = p.removed[1:]
			continue
		}
		w.Time(r.at, p.last.at)
		w.Decimal(r.value)
		standing = append(standing, r)
		p.last = r
	}
	err := in.Err()
	if len(p.removed) > 0 {
		err = errors.Join(err, errors.New("a reading has been reversed that it has never had"))
	}
	p.readings, p.added, p.removed = w, nil, nil
	return standing, err
}

// increaseOf returns how much a counter has grown from one reading, which may be none, through others.
func (c *column) increaseOf(before reading, readings []reading) (total udr.Decimal) {
	for _, r := range readings {
		step := r.value.Sub(before.value)
		switch {
		case !before.isSet:
			step = udr.Decimal{}
		case step.IsNeg() && c.wrap.IsZero():
			step = r.value
		case step.IsNeg():
			step = step.Add(c.wrap)
		}
		total = total.Add(step)
		before = r
	}
	return total
}

// integralOf returns the area under a gauge within a span, where each reading holds until the next.
func (c *column) integralOf(before reading, readings []reading, span grouping.Span) udr.Decimal {
	var area udr.Decimal
	before.at = span.Start
	for _, r := range readings {
		area = area.Add(areaOf(before.value, before.at, r.at))
		before = r
	}
	return c.inUnits(area.Add(areaOf(before.value, before.at, span.End)))
}

// areaOf returns a level times the nanoseconds between two moments.
func areaOf(level udr.Decimal, from, to time.Time) udr.Decimal {
	seconds := udecimal.MustFromInt64(to.Unix()-from.Unix(), 0)
	nanoseconds := udecimal.MustFromInt64(int64(to.Nanosecond()-from.Nanosecond()), 0)
	return level.Mul(seconds.Mul64(uint64(time.Second)).Add(nanoseconds))
}

func (c *column) inUnits(area udr.Decimal) udr.Decimal {
	quotient, _ := area.Div64(uint64(c.unit)) // the unit is above zero
	return quotient
}

// forget drops the periods for which isOver holds, up to the first for which it does not.
func (t *track) forget(isOver func(*period) bool, windowed bool) {
	for len(t.periods) > 0 && isOver(t.periods[0]) {
		p := t.periods[0]
		t.periods = t.periods[1:]
		if p.last.isSet {
			t.base = p.last
		}
		t.floor = p.End
		if !windowed {
			t.floor = t.base.at
		}
	}
}

func (t *track) write(w *packed.Writer) {
	w.Bytes([]byte(t.column))
	w.Time(t.floor, time.Time{})
	t.base.write(w)
	w.Count(len(t.periods))
	var last time.Time
	for _, p := range t.periods {
		w.Time(p.Start, last)
		w.Time(p.End, p.Start)
		w.Bytes(p.readings)
		p.last.write(w)
		w.Decimal(p.total)
		last = p.End
	}
}

func readTrack(in *packed.Reader) *track {
	t := &track{column: string(in.Bytes()), floor: in.Time(time.Time{}), base: readReading(in)}
	var last time.Time
	for n := in.Count(); n > 0 && in.More(); n-- {
		start := in.Time(last)
		last = in.Time(start)
		t.periods = append(t.periods, &period{Span: grouping.Span{Start: start, End: last}, readings: in.Bytes(), last: readReading(in), total: in.Decimal()})
	}
	return t
}

func (r reading) write(w *packed.Writer) {
	w.Bool(r.isSet)
	if r.isSet {
		w.Time(r.at, time.Time{})
		w.Decimal(r.value)
	}
}

func readReading(in *packed.Reader) reading {
	if !in.Bool() {
		return reading{}
	}
	return reading{in.Time(time.Time{}), in.Decimal(), true}
}
