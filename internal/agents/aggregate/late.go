package aggregate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// lastCall is how long a state outlasts the horizon, for the batches that had read an earlier one.
const lastCall = 24 * time.Hour

// horizon is the latest end of the aggregates that have been forgotten. One that ends no
// later may have been closed before.
type horizon struct {
	end   time.Time
	known bool
}

func (h *horizon) covers(end time.Time) bool { return h.known && !end.After(h.end) }

func (h *horizon) pass(end time.Time) {
	if !h.covers(end) {
		h.end, h.known = end, true
	}
}

func (h *horizon) read(data []byte) error {
	h.known = data != nil
	if !h.known {
		return nil
	}
	return h.end.UnmarshalBinary(data)
}

func (h *horizon) keep(b agent.Batch) {
	if h.known {
		data, _ := h.end.MarshalBinary() // it is in UTC
		// Of several partitions, the state that is due last is the one that batches of records read.
		b.Keep(agent.State{Due: h.end.AddDate(1000, 0, 0), Data: data})
	}
}

// isAdditive reports whether the result of late records alone is the right adjustment.
func (l *layout) isAdditive() bool {
	return !slices.ContainsFunc(l.columns, func(c column) bool { return !c.isAdditive() })
}

// expire forgets a closed tally. If late records depend on it, it first only moves the horizon, and returns the tally.
func (a *aggregator) expire(b agent.Batch, key string, tally *udr.Record) (kept *udr.Record) {
	a.horizon.pass(a.endOf(tally.At(latestField).Time()))
	if a.isAdditive() || tally.At(expiredField).Bool() {
		return nil
	}
	tally.Put(expiredField, udr.BoolValue(true))
	data, _ := a.encoder.Append(nil, tally)
	b.Keep(agent.State{Key: key, Due: b.Now().Add(lastCall), Data: data})
	return tally
}

// isInherited reports whether the aggregate of a time may have been begun under another name or layout.
func (a *aggregator) isInherited(b agent.Batch, at time.Time) bool {
	if b.Inherited().IsZero() {
		return false
	}
	start := at.Add(-a.settings.Grace)
	if a.Window != nil {
		start = a.Window.Around(at).Start
	}
	return !start.After(b.Inherited())
}

// tooLate says why the earlier records of a time's aggregate may be missing, if it needs them.
func (a *aggregator) tooLate(b agent.Batch, at time.Time) string {
	switch {
	case !a.needsPast:
	case a.forgotten.known && !at.After(a.forgotten.end) && a.forgotten.covers(a.endOf(at)):
		return fmt.Sprintf("aggregates up to %s are no longer remembered", a.forgotten.end.Format(time.RFC3339))
	case a.isInherited(b, at):
		return fmt.Sprintf("records up to %s were aggregated under another name or other settings", b.Inherited().Format(time.RFC3339))
	}
	return ""
}

// doubt returns why a record could make its aggregate wrong, unless an operator knows better.
func (a *aggregator) doubt(b agent.Batch, r *udr.Record) (code, fault string) {
	if at := a.Time.Get(r); at.IsAbsent() {
		return "", ""
	} else if why := a.tooLate(b, at.Time()); why != "" {
		return "TOO_OLD", why + ", so this one's may lack its earlier records"
	}
	switch weight := weightOf(r); {
	case a.misreads && strings.HasSuffix(r.Origin.Source, batch.AdjustmentMark):
		return "ADJUSTMENT", "this is an earlier aggregate's adjustment, which only a sum of its amounts can take, or a script that reads the field adjustment"
	case weight < 1 && a.keepsRecords && !a.knowsAdjustments:
		return "ADJUSTMENT", "this is an allowance's adjustment, which a script can take only if it reads the field adjustment"
	case weight < 0 && slices.ContainsFunc(a.columns, func(c column) bool { return !c.isAdditive() && c.function != scripted }):
		return "ADJUSTMENT", "this is the reversal of a record that an allowance has passed on, which only a count, a sum or a script can take"
	}
	return "", ""
}

// weightOf returns how many records of use one stands for. Only those that come of an allowance's adjustments do not for one.
func weightOf(r *udr.Record) int64 {
	switch {
	case strings.HasSuffix(r.Origin.Source, batch.ShiftMark):
		return 0
	case strings.HasSuffix(r.Origin.Source, batch.ReversalMark):
		return -1
	}
	return 1
}

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
