package aggregate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// A series is the state that carries a key's readings from window to window, for increase and
// integral. It is folded before any tally, and gives those what has changed as one more partial.

// seriesMark starts the key of a series, and sorts before that of any tally.
const seriesMark = " "

const (
	// maxEmptyWindows is how many a flush begins for integrals. The next flush goes on.
	maxEmptyWindows = 20_000
	// maxWindowsBack is how far back a gauge's reading may be, since each window after it gets a result.
	maxWindowsBack = 100_000
	// maxSilence is how long a counter's last reading stays the baseline of its next.
	maxSilence = 400 * 24 * time.Hour
)

// The first number of a series' state, and of its partial.
const (
	seriesState = iota
	seriesPartial
)

// allTime is the one span of an aggregate with no window.
var allTime = grouping.Span{Start: time.Date(-9999, time.January, 1, 0, 0, 0, 0, time.UTC), End: time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)}

type series struct {
	name string
	// key holds the key's fields.
	key    []byte
	tracks []*track
	// isSilent means that the flush has no readings for it.
	isSilent bool
}

func (l *layout) spanAt(at time.Time) grouping.Span {
	if l.Window == nil {
		return allTime
	}
	return l.Window.Around(at)
}

// PartitionKey implements [plan.Linker].
func (a *aggregator) PartitionKey(key string) string {
	switch {
	case !a.carries:
		return key
	case strings.HasPrefix(key, seriesMark):
		return strings.TrimSuffix(key[len(seriesMark):], " ")
	case a.Window == nil:
		return key
	}
	return key[:max(strings.LastIndexByte(key, ' '), 0)]
}

// Linked implements [plan.Linker].
func (a *aggregator) Linked() []string {
	linked := a.linked
	a.linked = nil
	return linked
}

// addReading leaves a record's value for its series or, if sign is negative, takes it out again.
func (a *aggregator) addReading(c *column, r *udr.Record, sign int64) {
	key := string(a.AppendKey([]byte(seriesMark), r))
	p := a.partials[key]
	if p == nil {
		p = &partial{key: key}
		fields := udr.New(a.keyType)
		for i := range a.Keys {
			fields.Put(i, a.Keys[i].Get(r))
		}
		p.readings.Int(seriesPartial)
		p.readings.Bytes(codec.AppendValues(nil, fields))
		a.partials[key], a.order = p, append(a.order, p)
	}
	p.readings.Bytes([]byte(c.meaning))
	p.readings.Int(sign)
	p.readings.Time(a.Time.Get(r).Time(), time.Time{})
	p.readings.Decimal(grouping.AsDecimal(c.source.Get(r)))
}

func (a *aggregator) foldSeries(b agent.Batch, group agent.Group) error {
	s, err := a.readSeries(b, group)
	if err != nil {
		return err
	}
	var due time.Time
	var w packed.Writer
	w.Int(seriesState)
	w.Bytes(s.key)
	for _, t := range s.tracks {
		i := slices.IndexFunc(a.columns, func(c column) bool { return c.meaning == t.column })
		if i < 0 { // the column has been dropped
			continue
		}
		next, err := a.update(b, s, t, &a.columns[i])
		if err != nil {
			return err
		}
		if next.IsZero() {
			continue
		}
		t.write(&w)
		if due.IsZero() || next.Before(due) {
			due = next
		}
	}
	if !due.IsZero() {
		b.Keep(agent.State{Key: group.Key, Due: due, Data: w})
	}
	return nil
}

// readSeries returns a key's state, with the readings of its partials beside their periods.
func (a *aggregator) readSeries(b agent.Batch, group agent.Group) (*series, error) {
	s := &series{name: group.Key[len(seriesMark):], isSilent: true}
	for _, kind := range []int64{seriesState, seriesPartial} {
		for _, part := range group.Parts {
			in := packed.NewReader(part)
			if in.Int() != kind {
				continue
			}
			s.key = in.Bytes()
			s.isSilent = kind == seriesState
			for in.More() {
				if kind == seriesState {
					s.tracks = append(s.tracks, readTrack(&in))
				} else {
					a.readNext(b, s, &in)
				}
			}
			if err := in.Err(); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (a *aggregator) readNext(b agent.Batch, s *series, in *packed.Reader) {
	name, sign := in.Bytes(), in.Int()
	r := reading{in.Time(time.Time{}), in.Decimal(), true}
	i := slices.IndexFunc(s.tracks, func(t *track) bool { return t.column == string(name) })
	if i < 0 {
		i, s.tracks = len(s.tracks), append(s.tracks, &track{column: string(name), floor: allTime.Start})
	}
	t := s.tracks[i]
	if r.at.Before(t.floor) {
		b.LogError(fmt.Errorf("%s leaves out the reading of %sat %s, since those around it are no longer remembered", name, s.name, r.at.Format(time.RFC3339)))
		return
	}
	if p := t.periodAt(r.at, a.spanAt); sign > 0 {
		p.added = append(p.added, r)
	} else {
		p.removed = append(p.removed, r)
	}
}

// update hands over what has changed in a track. It returns when that is due again, or zero if it is to be dropped.
func (a *aggregator) update(b agent.Batch, s *series, t *track, c *column) (due time.Time, _ error) {
	before, end := t.base, t.floor
	isStale, isBehind := false, false
	for i := 0; ; i++ {
		// A gauge counts in the windows that have no reading too.
		hasGap := i < len(t.periods) && t.periods[i].Start.After(end) || i == len(t.periods) && !end.After(b.Now())
		isNew := c.function == integral && a.Window != nil && !before.value.IsZero() && hasGap
		if isNew && a.emptyWindows >= maxEmptyWindows {
			isNew, isBehind = false, true
		}
		if isNew {
			a.emptyWindows++
			t.periodAt(end, a.spanAt)
		} else if i == len(t.periods) {
			break
		}
		p := t.periods[i]
		isChanged := p.added != nil || p.removed != nil
		if isNew || isChanged || isStale {
			if err := a.recompute(s, c, p, before); err != nil {
				return due, err
			}
		}
		isStale = isChanged || isStale && !p.last.isSet
		if p.last.isSet {
			before = p.last
		}
		end = p.End
	}
	if isBehind {
		return agent.AtOnce, nil
	}
	holds := c.function == integral && !before.value.IsZero()
	a.forgetPeriods(b, t, s.isSilent && (!holds || a.Window == nil))
	switch {
	case holds && a.Window != nil:
		return end, nil
	case len(t.periods) > 0 || holds:
		return b.Now().Add(a.settings.Remember + 2*lastCall), nil
	case c.function == increase && b.Now().Sub(before.at) < maxSilence:
		return before.at.Add(maxSilence + lastCall), nil
	}
	return due, nil
}

// forgetPeriods drops those for which no more records are taken. A silent track has been due by
// itself, and may have no later aggregate to move the horizon past it.
func (a *aggregator) forgetPeriods(b agent.Batch, t *track, isSilent bool) {
	t.forget(func(p *period) bool {
		end := a.endOfPeriod(p)
		return a.horizon.covers(end.Add(lastCall)) || isSilent && a.horizon.covers(end)
	}, a.Window != nil)
	if !isSilent || len(t.periods) == 0 {
		return
	}
	if end := a.endOfPeriod(t.periods[len(t.periods)-1]); end.Add(a.settings.Grace + a.settings.Remember).Before(b.Now()) {
		a.horizon.pass(end)
	}
}

func (l *layout) endOfPeriod(p *period) time.Time {
	if l.Window == nil {
		return p.last.at
	}
	return p.End
}

// recompute gives a period's tally the difference to what it had.
func (a *aggregator) recompute(s *series, c *column, p *period, before reading) error {
	readings, err := p.takeIn()
	if err != nil {
		return err
	}
	last, span := before, p.Span
	if p.last.isSet {
		last = p.last
	}
	key, latest := s.name+span.Start.Format(time.RFC3339), span.Start
	if a.Window == nil {
		key, latest = strings.TrimSuffix(s.name, " "), last.at
		span = grouping.Span{Start: before.at, End: last.at}
	}
	total := c.increaseOf(before, readings)
	if c.function == integral {
		total = c.integralOf(before, readings, span)
	}
	difference, err := udr.DecimalValue(total.Sub(p.total))
	if err != nil {
		return fmt.Errorf("%s: %w", c.result.Name, err)
	}
	if total.Equal(p.total) && c.function == increase {
		return nil
	}
	p.total = total
	tally := a.carried[key]
	if tally == nil {
		if tally, err = a.emptyTally(s.key, latest); err != nil {
			return err
		}
		a.carried[key] = tally
		a.linked = append(a.linked, key)
	}
	tally.Put(c.value, difference)
	if c.function == integral {
		level, _ := udr.DecimalValue(last.value) // it has come from a value
		tally.Put(c.level, level)
	}
	return nil
}

func (l *layout) emptyTally(key []byte, latest time.Time) (*udr.Record, error) {
	fields, tally := udr.New(l.keyType), udr.New(l.tally)
	err := codec.Fill(fields, l.keyType, key)
	for i := range l.Keys {
		tally.Put(firstKeyField+i, fields.At(i))
	}
	tally.Put(latestField, udr.TimeValue(latest))
	tally.Put(carriedField, udr.BoolValue(true))
	return tally, err
}

// readingRefusal returns why a record's value cannot be a column's reading, if there is a reason.
func (a *aggregator) readingRefusal(b agent.Batch, c *column, r *udr.Record) (code, fault string) {
	v := c.source.Get(r)
	value := grouping.AsDecimal(v)
	switch {
	case v.IsAbsent():
	case c.function == increase && value.IsNeg():
		return "BAD_READING", fmt.Sprintf("%s is %s, and a counter is never below zero", c.source, v)
	case c.function == increase && !c.wrap.IsZero() && value.Cmp(c.wrap) >= 0:
		return "BAD_READING", fmt.Sprintf("%s is %s, but the counter wraps at %s", c.source, v, c.wrap)
	case c.function == integral && a.Window != nil && a.Window.Between(a.Time.Get(r).Time(), b.Now()) > maxWindowsBack:
		return "TOO_OLD", fmt.Sprintf("%s is %s, and %s would have a result for each of over %d windows since", a.Time, a.Time.Get(r), c.result.Name, maxWindowsBack)
	}
	return "", ""
}
