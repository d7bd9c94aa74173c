package allowance

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const codeBadPlan = "BAD_PLAN"

// evaluate returns a term's value for a key, and as many of the times as its function takes.
func (a *allowance) evaluate(b agent.Batch, t term, key []udr.Value, times ...time.Time) (udr.Decimal, error) {
	if t.function == "" {
		return t.number, nil
	}
	for _, at := range times {
		key = append(key, udr.TimeValue(at))
	}
	probe := &grouping.Probe{Batch: b}
	value := a.functions.Evaluate(probe, t.function, key...)
	return grouping.AsDecimal(value), probe.Fault
}

// spanAt returns the window of a key that holds a moment.
func (a *allowance) spanAt(b agent.Batch, key []udr.Value, at time.Time) (grouping.Span, error) {
	if !a.span.Holds(at) {
		a.span = a.Window.Around(at)
	}
	if a.settings.CycleDay == "" {
		return a.span, nil
	}
	turn, err := a.cycleStart(b, key, a.span.Start)
	if err != nil {
		return grouping.Span{}, err
	}
	if at.Before(turn) {
		start, err := a.cycleStart(b, key, a.Window.Around(justBefore(a.span.Start)).Start)
		return grouping.Span{Start: start, End: turn}, err
	}
	end, err := a.cycleStart(b, key, a.span.End)
	return grouping.Span{Start: turn, End: end}, err
}

func justBefore(t time.Time) time.Time { return t.Add(-time.Nanosecond) }

// cycleStart returns when a key's cycle starts in the month that starts at a moment.
func (a *allowance) cycleStart(b agent.Batch, key []udr.Value, month time.Time) (time.Time, error) {
	number, err := a.evaluate(b, a.cycleDay, key, month)
	if err != nil {
		return time.Time{}, err
	}
	day, err := dayOf(number)
	if err != nil {
		return time.Time{}, rejection(codeBadPlan, "%s: %v", a.cycleDay.function, err)
	}
	return a.Window.DayOf(month, day), nil
}

func dayOf(number udr.Decimal) (int, error) {
	day, err := number.Int64()
	if err != nil || day < 1 || day > 31 || !number.Equal(number.Trunc(0)) {
		return 0, fmt.Errorf("%s is no day from 1 to 31", number)
	}
	return int(day), nil
}

func (a *allowance) grantOf(b agent.Batch, key []udr.Value, span grouping.Span) (udr.Decimal, error) {
	grant, err := a.evaluate(b, a.grant, key, span.Start, span.End)
	if err != nil {
		return grant, err
	}
	if err := a.checkQuantity(grant); err != nil {
		return grant, rejection(codeBadPlan, "%s: %v", a.grant.function, err)
	}
	return grant, nil
}

// checkQuantity refuses a grant or a top-up of which a record could not hold its share.
func (l *layout) checkQuantity(quantity udr.Decimal) error {
	places, isFixed := l.unit().Scale()
	switch {
	case quantity.IsNeg() || quantity.Cmp(maxQuantity) >= 0:
		return fmt.Errorf("%s is not from 0 to below 10^15", quantity)
	case (isFixed || l.unit().Kind() == udr.KindInt) && !quantity.Equal(quantity.Trunc(uint8(places))):
		return fmt.Errorf("%s has more decimal places than %s, which is %s", quantity, l.use, l.unit())
	}
	return nil
}

// creditOf returns a window's own grant, which lasts through its rollover.
func (a *allowance) creditOf(b agent.Batch, key []udr.Value, span grouping.Span) (credit, error) {
	grant, err := a.grantOf(b, key, span)
	last := span
	for i := 0; err == nil && i < a.settings.Rollover; i++ {
		last, err = a.spanAt(b, key, last.End)
	}
	return credit{start: span.Start, expiry: last.End, amount: grant}, err
}

// lister is a table that may have several rows for a key.
type lister interface {
	HasSeveral() bool
	// Periods yields each row of a key with the times between which it is valid. Either may be zero.
	Periods(records agent.Allocator, keys []udr.Value) iter.Seq2[*udr.Record, [2]time.Time]
}

type topUpTable struct {
	lister
	name   string
	amount udr.Path
}

// never is the expiry of what has none.
var never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

func (l *layout) useTopUps(t agent.Table, amount string) error {
	rows, lists := t.(lister)
	if !lists || !rows.HasSeveral() || !t.HasValidity() || t.HasPrefix() {
		return agent.Mistakef("topups", "the table %s needs several: true, valid_from for each top-up's start and valid_to for its expiry, and no prefix", t.Name())
	}
	if !slices.EqualFunc(t.Keys(), l.KeyFields(), func(column, field udr.Field) bool { return column.Type.Kind() == field.Type.Kind() }) {
		return agent.Mistakef("topups", "the keys of the table %s must be those of the allowance, of the same types and in the same order", t.Name())
	}
	column, err := grouping.Resolve(t.Row(), "topup_amount", amount)
	if err != nil {
		return err
	}
	if field := column.Field(); field.Optional || !isNumber(field.Type) {
		return agent.Mistakef("topup_amount", "the column %s must be an int or a decimal that is never empty", amount)
	}
	l.topUpTable = &topUpTable{rows, t.Name(), column}
	return nil
}

// topUpsOf returns those that the table has for a key.
func (l *layout) topUpsOf(b agent.Batch, key []udr.Value) (all []credit, _ error) {
	if l.topUpTable == nil {
		return nil, nil
	}
	for row, period := range l.topUpTable.Periods(b, key) {
		topUp := credit{start: period[0], expiry: period[1], amount: grouping.AsDecimal(l.topUpTable.amount.Get(row))}
		if topUp.expiry.IsZero() {
			topUp.expiry = never
		}
		if err := l.checkQuantity(topUp.amount); err != nil {
			return nil, rejection(codeBadPlan, "the table %s, in the row %s: %v", l.topUpTable.name, row, err)
		}
		all = append(all, topUp)
	}
	return all, nil
}
