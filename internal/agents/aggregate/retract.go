package aggregate

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Retract implements [agent.Retractor].
func (a *aggregator) Retract(b agent.Batch, r, replacement *udr.Record) error {
	if code, fault := a.doubt(b, r); code != "" {
		b.Reject(code, fault+"; choose later batches")
		return nil
	}
	tally, at, err := a.tallyFor(b, r)
	if tally == nil {
		return err
	}
	if a.keepsRecords {
		tally.Put(revisedField, udr.BoolValue(true))
		tally.Put(retractedField, udr.ListValue(append(tally.At(retractedField).List(), udr.RecordValue(r.Clone()))))
	}
	for i := range a.columns {
		c, v := &a.columns[i], at
		if c.source != nil {
			v = c.source.Get(r)
		}
		switch {
		case c.function == scripted || v.IsAbsent():
		case c.function == count:
			err = c.merge(tally, udr.IntValue(-1), at)
		case c.function == sum:
			v, _ = udr.DecimalValue(grouping.AsDecimal(v).Neg()) // it has the same digits
			err = c.merge(tally, v, at)
		case !a.warned && !a.standsIn(replacement, r, c):
			a.doubtColumn(b, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregator) doubtColumn(b agent.Batch, c *column) {
	fault := fmt.Errorf("%s is a %s, from which no record can be taken out, so it may still show one that has been reversed", c.result.Name, c.function)
	a.warned = b.Forced()
	if a.warned {
		b.LogError(fault)
	} else {
		b.Reject("CANNOT_REVERSE", fault.Error()+"; to correct all else, add --force")
	}
}

// Revises implements [plan.Reviser].
func (a *aggregator) Revises() bool { return a.keepsRecords }

// Revisit implements [plan.Reviser].
func (a *aggregator) Revisit(b agent.Batch, r *udr.Record) error {
	if code, _ := a.doubt(b, r); code != "" {
		return nil
	}
	tally, _, err := a.tallyFor(b, r)
	if tally != nil {
		tally.Put(revisedField, udr.BoolValue(true))
	}
	return err
}

// standsIn reports whether a replacement gives a column all that its record did.
func (a *aggregator) standsIn(replacement, r *udr.Record, c *column) bool {
	if replacement == nil || !a.Time.Get(r).Equal(a.Time.Get(replacement)) || !c.source.Get(r).Equal(c.source.Get(replacement)) {
		return false
	}
	key := bytes.Clone(a.buffer)
	defer func() { a.buffer = key }()
	a.encodeKey(replacement, a.Time.Get(r).Time())
	return bytes.Equal(key, a.buffer)
}

// standingRecords returns those of a tally that have not been retracted, in order.
func (l *layout) standingRecords(tally *udr.Record) ([]udr.Value, error) {
	records := slices.Concat(tally.At(settledField).List(), tally.At(recordsField).List())
	slices.SortFunc(records, l.compareRecords)
	for _, retracted := range tally.At(retractedField).List() {
		i, found := slices.BinarySearchFunc(records, retracted, l.compareRecords)
		if !found {
			return nil, errors.New("a record of it has been reversed, but its records are no longer remembered, so its script cannot tell the difference")
		}
		records = slices.Delete(records, i, i+1)
	}
	return records, nil
}
