package aggregate

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Retract implements [agent.Retractor].
func (a *aggregator) Retract(b agent.Batch, r, replacement *udr.Record) error {
	if code, fault := a.doubt(b, r); code != "" {
		b.Reject(code, fault+"; choose later batches")
		return nil
	}
	tally, err := a.tallyFor(b, r)
	if tally == nil {
		return err
	}
	tally.Put(revisedField, udr.BoolValue(true))
	addStanding(tally, -weightOf(r))
	if a.keepsRecords && (a.lacking == nil || !a.lacking.records) {
		tally.Put(retractedField, udr.ListValue(append(tally.At(retractedField).List(), udr.RecordValue(r.Clone()))))
	}
	for i := range a.columns {
		c := &a.columns[i]
		switch {
		case c.function == scripted || a.lacking != nil && a.lacking.columns[i]:
		case c.isAdditive() || c.isCarried():
			err = a.enter(tally, c, r, -1)
		case !a.warned && weightOf(r) > 0 && !c.source.Get(r).IsAbsent() && !a.standsIn(replacement, r, c):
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
func (a *aggregator) Revises() bool {
	return slices.ContainsFunc(a.columns, func(c column) bool { return c.function == scripted })
}

// Revisit implements [plan.Reviser].
func (a *aggregator) Revisit(b agent.Batch, r *udr.Record) error {
	if code, _ := a.doubt(b, r); code != "" {
		return nil
	}
	tally, err := a.tallyFor(b, r)
	if tally == nil {
		return err
	}
	tally.Put(revisedField, udr.BoolValue(true))
	if a.lacking == nil {
		return nil
	}
	return a.add(tally, r, a.lacking)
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
