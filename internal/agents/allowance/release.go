package allowance

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/agents/internal/grouping"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// output is a record that is ready to leave.
type output struct {
	// move is nil for a threshold that no record has led to.
	*move
	// start is that of the window, and used its use before the record, or at the threshold.
	start time.Time
	used  udr.Decimal
	// threshold and key are set for an alert.
	threshold int
	key       []udr.Value
}

// Release implements [plan.Trickler].
func (a *allowance) Release(b agent.Batch) (bool, error) {
	if a.released == len(a.ready) {
		a.ready, a.released = a.ready[:0], 0
		return false, nil
	}
	next := &a.ready[a.released]
	a.released++
	route, build := agent.Main, a.resultOf
	if next.threshold > 0 {
		route, build = a.thresholds, a.alertOf
	}
	r, err := build(b, next)
	if err != nil {
		return false, err
	}
	r.Origin = a.originOf(next.move)
	b.Route(route, r)
	return true, nil
}

func (a *allowance) originOf(m *move) udr.Origin {
	if m == nil || m.kind == adjustment {
		a.adjustments++
		return udr.Origin{Source: a.name + batch.ShiftMark, Offset: a.adjustments}
	}
	origin := m.origin
	if m.kind == reversal {
		origin.Source = batch.Reversed(origin.Source)
	}
	return origin
}

// restore returns a result that has only the record's own fields.
func (a *allowance) restore(b agent.Batch, s stored) (*udr.Record, error) {
	r := b.New(a.result)
	return r, codec.Fill(r, a.input, s.values)
}

func (a *allowance) resultOf(b agent.Batch, o *output) (*udr.Record, error) {
	r, err := a.restore(b, o.record)
	if err != nil {
		return nil, err
	}
	added := len(a.input.Fields())
	r.Put(added+windowStartField, udr.TimeValue(o.start))
	r.Put(added+adjustmentField, udr.BoolValue(o.kind != arrival || batch.IsAdjustment(o.origin.Source)))
	err = a.putQuantities(r, added+usedBeforeField, o.used, o.share, o.use.Sub(o.share))
	if err != nil || o.kind == arrival || o.kind == replacement {
		return r, err
	}
	return r, a.restate(r, o.move)
}

// restate makes a record's own fields those of a reversal or an adjustment, so that sums over all records are right.
func (a *allowance) restate(r *udr.Record, m *move) error {
	for _, i := range a.amounts {
		var amount udr.Decimal
		if r.At(i).IsAbsent() {
			continue
		} else if m.kind == reversal {
			amount = amount.Sub(grouping.AsDecimal(r.At(i)))
		}
		value, err := grouping.FromDecimal(amount, a.input.Fields()[i].Type)
		if err != nil {
			return err
		}
		r.Put(i, value)
	}
	use, err := a.quantity(m.use)
	return errors.Join(err, r.Set(a.use.String(), use))
}

func (a *allowance) alertOf(b agent.Batch, o *output) (*udr.Record, error) {
	r := b.New(a.alert)
	for i, value := range o.key {
		r.Put(i, value)
	}
	r.Put(len(o.key), udr.TimeValue(o.start))
	r.Put(len(o.key)+1, udr.IntValue(int64(o.threshold)))
	return r, a.putQuantities(r, len(o.key)+2, o.used)
}

// putQuantities sets fields that follow each other.
func (l *layout) putQuantities(r *udr.Record, first int, quantities ...udr.Decimal) error {
	for i, quantity := range quantities {
		value, err := l.quantity(quantity)
		if err != nil {
			return err
		}
		r.Put(first+i, value)
	}
	return nil
}

// HasIdleStates implements [plan.Presenter].
func (*allowance) HasIdleStates() bool { return true }

// Present implements [plan.Presenter]. It shows the window of the key's latest record.
func (a *allowance) Present(b agent.Batch, state *agent.State) (*udr.Record, error) {
	if state.Key == "" || isPageKey(state.Key) {
		return nil, nil
	}
	c, err := decodeAccount(state.Data)
	switch {
	case err != nil:
		return nil, err
	case len(c.waiting) > 0:
		return nil, errors.New("its records wait; weir events says why")
	case c.last() == nil || c.meaning != a.fingerprint:
		return nil, nil
	}
	w, r := c.last(), udr.New(a.view)
	if err := codec.Fill(r, a.keyType, c.key); err != nil {
		return nil, err
	}
	state.Due = w.End
	credits, at := c.newPool(), earliest(b.Now(), justBefore(w.End))
	for _, u := range c.history() {
		credits.take(u.usage)
		at = latest(at, u.at)
	}
	r.Put(len(a.Keys), udr.TimeValue(w.Start))
	r.Put(len(a.Keys)+1, udr.TimeValue(w.End))
	return r, a.putQuantities(r, len(a.Keys)+2, w.grant.amount, w.used, w.included, w.used.Sub(w.included), credits.remaining(at))
}
