package aggregate

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// retryFault is how long an aggregate waits whose result cannot be computed.
const retryFault = 10 * time.Minute

// Fold implements [agent.Aggregator].
func (a *aggregator) Fold(b agent.Batch, group agent.Group) error {
	if group.Key == "" {
		return a.horizon.read(group.Parts[0])
	}
	var err error
	switch {
	case strings.HasPrefix(group.Key, pageMark): // it is folded only to be removed
	case strings.HasPrefix(group.Key, seriesMark):
		err = a.foldSeries(b, group)
	default:
		err = a.foldTally(b, group)
	}
	if err != nil {
		return fmt.Errorf("the aggregate %s: %w", strings.TrimSpace(group.Key), err)
	}
	return nil
}

// FoldsInAnyOrder implements [plan.UnorderedFolder]. A series comes before its windows, and a kept record before its reversal.
func (a *aggregator) FoldsInAnyOrder() bool { return a.layout != nil && !a.carries && !a.keepsRecords }

func (a *aggregator) foldTally(b agent.Batch, group agent.Group) error {
	tally, paged, err := a.mergeParts(group.Parts)
	if carried := a.carried[group.Key]; err == nil && tally != nil && carried != nil {
		err = a.merge(tally, carried)
	}
	tally = cmp.Or(tally, a.carried[group.Key])
	delete(a.carried, group.Key)
	if err == nil && tally != nil {
		tally, err = a.advance(b, group, tally)
	}
	a.dropPages(paged, tally)
	return err
}

// advance closes or forgets a tally whose time has come. It returns the tally if it has kept it.
func (a *aggregator) advance(b agent.Batch, group agent.Group, tally *udr.Record) (kept *udr.Record, err error) {
	if group.Records == 0 && !tally.At(carriedField).Bool() { // it was closed, and has been remembered long enough
		return a.expire(b, group.Key, tally), nil
	}
	if group.Records == 0 && !tally.At(closedField).Bool() { // it has only what is carried into it
		if !slices.ContainsFunc(a.columns, func(c column) bool { return c.isCarried() && !tally.At(c.value).Decimal().IsZero() }) {
			return nil, nil
		}
		if group.Until.After(b.Now()) { // not even a flush of everything bills its future
			group.Until = b.Now()
		}
	}
	if err := a.pageOut(b, tally); err != nil {
		return nil, err
	}
	tally.Put(expiredField, udr.Value{})
	end := a.endOf(tally.At(latestField).Time())
	state := agent.State{Key: group.Key, Records: group.Records}
	if state.Due, err = a.dueOf(b, tally); err == nil && !group.Until.IsZero() && !state.Due.After(group.Until) {
		if err = a.close(b, tally); err == nil {
			state.Records = 0
			state.Due = later(b.Now(), end).Add(a.settings.Remember)
		}
	}
	if err != nil {
		b.LogError(fmt.Errorf("the aggregate %s stays open: %w", group.Key, err))
		state.Due = b.Now().Add(retryFault)
	}
	a.buffer, _ = a.encoder.Append(a.buffer[:0], tally)
	state.Data = bytes.Clone(a.buffer)
	b.Keep(state)
	return tally, nil
}

// endOf returns the end of the window of an aggregate's latest record or, with none, that one's time.
func (l *layout) endOf(latest time.Time) time.Time {
	if l.Window != nil {
		return l.Window.Around(latest).End
	}
	return latest
}

func (a *aggregator) dueOf(b agent.Batch, tally *udr.Record) (time.Time, error) {
	// The ledger keeps milliseconds.
	due := a.endOf(tally.At(latestField).Time()).Add(a.settings.Grace).Truncate(time.Millisecond)
	if tally.At(closedField).Bool() {
		return agent.AtOnce, nil
	} else if a.condition == nil {
		return due, nil
	}
	result, err := a.resultOf(b, tally)
	if err != nil {
		return due, err
	}
	seen := &grouping.Probe{Batch: b}
	if err := a.condition.Consume(seen, result); err != nil || seen.Routed {
		return agent.AtOnce, err
	}
	return due, seen.Fault
}

// close routes a tally's result or, if it has been closed before, what has changed since.
func (a *aggregator) close(b agent.Batch, tally *udr.Record) error {
	result, err := a.resultOf(b, tally)
	if err != nil {
		return err
	}
	closed := tally.At(closedField).Bool()
	totals := make([]udr.Value, len(a.columns))
	changed := !closed
	for i := range a.columns {
		c := &a.columns[i]
		totals[i] = result.At(a.columnField(i))
		if totals[i], err = a.discountDrift(b, c, tally, result, totals[i]); err != nil {
			return fmt.Errorf("%s: %w", c.result.Name, err)
		}
		same := totals[i].Equal(tally.At(c.sent))
		if closed && c.isAmount() && !totals[i].IsAbsent() {
			difference, err := subtract(totals[i], tally.At(c.sent), c.result.Type)
			result.Put(a.columnField(i), difference)
			if err != nil {
				return fmt.Errorf("%s: %w", c.result.Name, err)
			}
			if difference.Kind() == udr.KindMap { // in which a zero is as good as no key
				same = difference.Map().Len() == 0
			}
		}
		changed = changed || !same
	}
	for i := range a.columns {
		tally.Put(a.columns[i].sent, totals[i])
	}
	tally.Put(closedField, udr.BoolValue(true))
	a.settle(tally)
	latest := tally.At(latestField).Time()
	adjusts := closed || a.horizon.covers(a.endOf(latest)) || a.isInherited(b, latest)
	if adjusts {
		result.Origin.Source = a.name + batch.AdjustmentMark
	}
	result.Put(a.columnField(len(a.columns)), udr.BoolValue(adjusts))
	if changed {
		b.Route(agent.Main, result)
	}
	return nil
}

// discountDrift leaves out of a script's amount what its tables would now make of the records that have been
// delivered. So a late record brings only its own price, and it takes a correction to change the others'.
func (a *aggregator) discountDrift(b agent.Batch, c *column, tally, result *udr.Record, total udr.Value) (before udr.Value, err error) {
	settled := tally.At(settledField).List()
	switch {
	case c.function != scripted || !c.isAmount() || tally.At(revisedField).Bool() || total.IsAbsent():
		return total, nil
	case c.isDerived() && tally.At(closedField).Bool():
		before, err = a.deriveDelivered(b, c, tally, result)
	case c.isDerived() || len(settled) == 0:
		return total, nil
	default:
		before, err = a.totalOf(b, c, tally, settled)
	}
	if err != nil {
		return total, err
	}
	drift, err := subtract(before, tally.At(c.sent), c.result.Type)
	if err != nil {
		return total, err
	}
	return subtract(total, drift, c.result.Type)
}

// settle comes after a tally's result has been computed.
func (l *layout) settle(tally *udr.Record) {
	standing, _ := l.standingRecords(tally)
	if l.keepsRecords {
		tally.Put(settledField, udr.ListValue(standing))
	}
	for _, field := range []int{recordsField, retractedField, revisedField, carriedField} {
		tally.Put(field, udr.Value{})
	}
}
