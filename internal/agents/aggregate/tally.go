package aggregate

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// begin gives an empty tally the key and the time of a record.
func (l *layout) begin(tally, r *udr.Record, at udr.Value) {
	tally.Put(latestField, at)
	for i := range l.Keys {
		tally.Put(firstKeyField+i, l.Keys[i].Get(r).Clone())
	}
}

// add takes a record into a tally: into all columns, or only those that are chosen.
func (a *aggregator) add(tally, r *udr.Record, chosen *choice) error {
	at := a.Time.Get(r)
	if compare(at, tally.At(latestField)) > 0 {
		tally.Put(latestField, at)
	}
	if chosen == nil {
		addStanding(tally, weightOf(r))
	}
	if a.keepsRecords && (chosen == nil || chosen.records) {
		tally.Put(recordsField, udr.ListValue(append(tally.At(recordsField).List(), udr.RecordValue(r.Clone()))))
	}
	for i := range a.columns {
		if chosen != nil && !chosen.columns[i] {
			continue
		}
		if err := a.enter(tally, &a.columns[i], r, 1); err != nil {
			return err
		}
	}
	return nil
}

func addStanding(tally *udr.Record, records int64) {
	tally.Put(standingField, udr.IntValue(tally.At(standingField).Int()+records))
}

// enter takes a record into a column or, if sign is negative, out of one that is additive or carried.
func (a *aggregator) enter(tally *udr.Record, c *column, r *udr.Record, sign int64) error {
	at := a.Time.Get(r)
	v := at
	if c.source != nil {
		v = c.source.Get(r)
	}
	switch {
	case c.function == scripted || v.IsAbsent():
	case c.function == count:
		return c.merge(tally, udr.IntValue(sign*weightOf(r)), at)
	case c.function == sum && sign < 0:
		v, _ = udr.DecimalValue(grouping.AsDecimal(v).Neg()) // it has the same digits
		return c.merge(tally, v, at)
	case c.function == sum:
		return c.merge(tally, v, at)
	case weightOf(r) < 1:
	case c.isCarried():
		a.addReading(c, r, sign)
	default:
		return c.add(tally, v, at)
	}
	return nil
}

// merge takes another tally of the same key into one. At most one of them has been closed.
func (l *layout) merge(tally, other *udr.Record) error {
	if compare(other.At(latestField), tally.At(latestField)) > 0 {
		tally.Put(latestField, other.At(latestField))
	}
	for _, field := range []int{settledField, recordsField, retractedField} {
		if more := other.At(field).List(); len(more) > 0 {
			tally.Put(field, udr.ListValue(append(tally.At(field).List(), more...)))
		}
	}
	for _, flag := range []int{revisedField, carriedField} {
		if other.At(flag).Bool() {
			tally.Put(flag, other.At(flag))
		}
	}
	if standing := other.At(standingField); !standing.IsAbsent() {
		addStanding(tally, standing.Int())
	}
	closed := other.At(closedField).Bool()
	if closed {
		tally.Put(closedField, other.At(closedField))
	}
	for i := range l.columns {
		c := &l.columns[i]
		if closed {
			tally.Put(c.sent, other.At(c.sent))
		}
		if c.function == integral && !other.At(c.level).IsAbsent() {
			tally.Put(c.level, other.At(c.level))
		}
		if c.function == distinct && !other.At(c.pagedID).IsAbsent() {
			tally.Put(c.pagedID, other.At(c.pagedID))
			tally.Put(c.pagedSize, other.At(c.pagedSize))
		}
		if c.function == scripted || other.At(c.value).IsAbsent() {
			continue
		}
		if err := c.merge(tally, other.At(c.value), other.At(c.at)); err != nil {
			return err
		}
	}
	return nil
}

// mergeParts returns the one tally of a key's state and partials, and the sets that the state has in
// pages. A state that has closed under another layout counts as forgotten, which may leave no tally.
func (a *aggregator) mergeParts(parts [][]byte) (tally *udr.Record, paged []pagedSet, _ error) {
	for _, part := range parts {
		stored, err := a.decodePart(part, tally == nil)
		if err != nil {
			return nil, nil, err
		}
		other := stored
		isOwn := stored.Type() == a.tally
		if !isOwn {
			other, err = codec.Convert(stored, a.tally)
		}
		if !isOwn || a.hasDistinct {
			paged = append(paged, pagedSetsOf(stored)...)
		}
		if fieldOf(stored, "closed").Bool() && (err != nil || !a.canReopen(stored)) {
			a.horizon.pass(a.endOf(fieldOf(stored, "latest").Time()))
			continue
		}
		if err == nil && tally != nil {
			err = a.merge(tally, other)
		}
		tally = cmp.Or(tally, other)
		if err != nil {
			return nil, nil, err
		}
	}
	return tally, paged, nil
}

// decodePart returns a record that lasts only until the next of its turn, if it has the present layout.
func (a *aggregator) decodePart(part []byte, isFirst bool) (*udr.Record, error) {
	if a.folded == nil || a.folded.Type() != a.tally {
		a.folded = udr.New(a.tally)
		a.other = udr.New(a.tally)
	}
	if isFirst {
		return a.decoder.DecodeInto(a.folded, part)
	}
	return a.decoder.DecodeInto(a.other, part)
}

// resultOf returns a tally's totals as a record, which is no adjustment.
func (a *aggregator) resultOf(b agent.Batch, tally *udr.Record) (*udr.Record, error) {
	result := b.New(a.result)
	for i := range a.Keys {
		key := tally.At(firstKeyField + i)
		result.Put(i, key)
		if key.IsAbsent() {
			return nil, fmt.Errorf("it was begun before %s was a key", a.Keys[i])
		}
	}
	if a.Window != nil {
		span := a.Window.Around(tally.At(latestField).Time())
		result.Put(len(a.Keys), udr.TimeValue(span.Start))
		result.Put(len(a.Keys)+1, udr.TimeValue(span.End))
	}
	records, err := a.standingRecords(tally)
	if err != nil {
		return nil, err
	}
	for i := range a.columns {
		var v udr.Value
		if c := &a.columns[i]; c.isDerived() {
			v, err = a.derivePresent(b, c, tally, result)
		} else {
			v, err = a.totalOf(b, c, tally, records)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.columns[i].result.Name, err)
		}
		result.Put(a.columnField(i), v)
	}
	return result, nil
}

func (a *aggregator) totalOf(b agent.Batch, c *column, tally *udr.Record, records []udr.Value) (udr.Value, error) {
	if c.function != scripted {
		return c.total(tally)
	}
	if len(records) == 0 { // all have been reversed
		return c.result.Type.Zero(), nil
	}
	seen := &grouping.Probe{Batch: b}
	v := a.summaries.Evaluate(seen, c.summary, udr.ListValue(records))
	return v.Clone(), seen.Fault // a map may be a global, which the next call resets
}

// columnField returns the position of a column in a result.
func (l *layout) columnField(i int) int { return len(l.result.Fields()) - 1 - len(l.columns) + i }

func (l *layout) compareRecords(a, b udr.Value) int {
	if order := compare(l.Time.Get(a.Record()), l.Time.Get(b.Record())); order != 0 {
		return order
	}
	for i, field := range a.Record().Type().Fields() {
		x, y := a.Record().At(i), b.Record().At(i)
		order := bytes.Compare(codec.AppendValue(nil, x), codec.AppendValue(nil, y))
		if order != 0 && x.Kind() == y.Kind() && field.Type.Kind() < udr.KindRecord {
			order = cmp.Or(compare(x, y), order)
		}
		if order != 0 {
			return order
		}
	}
	return 0
}
