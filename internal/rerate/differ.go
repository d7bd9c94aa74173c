package rerate

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/udr"
)

// differ stands on the output boundary of the workflow as it is, and lets through only what
// differs from what the workflow as it was has delivered.
type differ struct {
	*decisions
	previous *previous
	input    *stream.Stream
	// of is the TxnID of the batch, and delivered the digest of what stands of it.
	of        int64
	delivered uint64
	// revisited holds the aggregates that are shown unchanged records too, and mustRemember
	// those of them that have changed, unless the correction is forced.
	revisited, mustRemember map[*plan.Node]bool
	// show, if set, is given each pair in place of the agent.
	show func(forwarder string, before, after *udr.Record)

	arrived []arrival
	digest  uint64
	// corrected holds the sources of the records that differ.
	corrected map[string]bool
	// reversible holds the agents that have been found to take reversals.
	reversible []*plan.Node
}

func (d *differ) arrive(to engine.Gate, block []*udr.Record, last bool) error {
	n, offset := to.Node(), d.input.Offset()
	err := d.previous.reach(offset)
	if last {
		err = d.previous.finish(d.delivered)
	}
	if err != nil {
		return err
	}
	d.arrived = d.arrivals(d.arrived[:0], n, block, &d.digest)
	revisits := d.revisited[n]
	for was, is := range pairs(d.previous.take(n.Name, offset), d.arrived) {
		differs := was.Record == nil || is.Record == nil || was.fingerprint != is.fingerprint
		if differs {
			d.noteCorrected(cmp.Or(was.Record, is.Record).Origin.Source)
		}
		switch {
		case d.show != nil:
			d.showPair(n, was.Record, is.Record)
		case differs:
			err = d.correct(to, was.Record, is.Record)
		case revisits:
			err = d.revisit(to, is.Record)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		}
	}
	return nil
}

func (d *differ) noteCorrected(source string) {
	if !strings.HasSuffix(source, batch.ShiftMark) {
		d.corrected[strings.TrimSuffix(source, batch.ReversalMark)] = true
	}
}

func (d *differ) showPair(n *plan.Node, before, after *udr.Record) {
	if n.Sinks == nil {
		d.show(n.Name, before, after)
	}
	for _, sink := range n.Sinks {
		d.show(sink, before, after)
	}
}

// correct gives the agent the reversal of before, and then the replacement after. Either may be nil.
func (d *differ) correct(to engine.Gate, before, after *udr.Record) error {
	if before != nil {
		if err := d.checkReversible(to.Node(), before); err != nil {
			return err
		}
		reversed, err := refit(to.Node(), before)
		if err != nil {
			return err
		}
		if err := d.give(to, trail.Reversed, reversed, after); err != nil {
			return err
		}
	}
	if after == nil {
		return nil
	}
	return d.give(to, trail.Replaced, after, nil)
}

// checkReversible refuses the reversal of a record, if that of any record of its agent would be billed again.
func (d *differ) checkReversible(n *plan.Node, r *udr.Record) error {
	if slices.Contains(d.reversible, n) {
		return nil
	}
	if n.Aggregates == "" && !n.Boundary.Listed && hasOtherNumbers(n) {
		return fmt.Errorf("%s must be reversed, but amounts names no field of %s, so its reversal would be billed again", placeOf(r), n.Input)
	}
	if why := whyUnseen(n); why != "" {
		return fmt.Errorf("%s must be reversed, but %s %s", placeOf(r), n.Name, why)
	}
	d.reversible = append(d.reversible, n)
	return nil
}

// refit returns a record that was delivered as one of the type that the agent takes now.
func refit(n *plan.Node, r *udr.Record) (*udr.Record, error) {
	fitted, err := codec.Convert(r, n.Input)
	if err != nil {
		return nil, fmt.Errorf("the reversal of %s does not fit the type as it is now, in which a new field must be optional: %w", placeOf(r), err)
	}
	fitted.Origin = r.Origin
	fitted.Seal()
	return fitted, nil
}

func (d *differ) give(to engine.Gate, kind trail.Kind, r, replacement *udr.Record) (err error) {
	switch {
	case to.Node().Aggregates == "":
		err = to.Consume(d.mark(to, kind, r), kind)
	case kind == trail.Reversed:
		err = to.Retract(r, replacement)
	default:
		err = to.Consume(r, kind)
	}
	if err != nil {
		return fmt.Errorf("the %s of %s was not taken: %w", marks[kind], placeOf(r), err)
	}
	return nil
}

// revisit has an aggregate computed again whose record has not changed.
func (d *differ) revisit(to engine.Gate, r *udr.Record) error {
	remembered, err := to.Revisit(r)
	if err == nil && !remembered && d.mustRemember[to.Node()] {
		return fmt.Errorf("its script or a table has changed, but the aggregate of %s is no longer remembered; "+
			"choose later batches, or leave such aggregates as they are with --force", placeOf(r))
	}
	return err
}

// mark returns r as a correction of that kind.
func (d *differ) mark(to engine.Gate, kind trail.Kind, r *udr.Record) *udr.Record {
	boundary := to.Node().Boundary
	marked := to.New(boundary.Marked)
	for i := range r.Type().Fields() {
		marked.Put(i, r.At(i))
	}
	if kind == trail.Reversed {
		for _, i := range boundary.Amounts {
			marked.Put(i, batch.Negated(r.At(i)))
		}
	}
	kindAt, _ := boundary.Marked.Index(plan.CorrectionField)
	ofAt, _ := boundary.Marked.Index(plan.CorrectsField)
	marked.Put(kindAt, udr.StringValue(marks[kind]))
	marked.Put(ofAt, udr.StringValue(fmt.Sprint(d.of, "/", placeOf(r))))
	marked.Origin = r.Origin
	marked.Seal()
	return marked
}

// marks holds what the record says of each kind of correction.
var marks = map[trail.Kind]string{trail.Reversed: "reversal", trail.Replaced: "replacement"}

func placeOf(r *udr.Record) string {
	if r.Origin.Line == 0 {
		return fmt.Sprint(path.Base(r.Origin.Source), "@", r.Origin.Offset)
	}
	return fmt.Sprint(path.Base(r.Origin.Source), ":", r.Origin.Line)
}

// correctionName is the source's name as the agents that deliver its corrections see it.
func correctionName(source string) string {
	dir, name := path.Split(source)
	return dir + "correction-" + name
}

// onlyCorrections leaves out of a balance what was counted when the batch was first rated.
func onlyCorrections(p *plan.Plan, all batch.Sheet) batch.Sheet {
	sheet := batch.Sheet{Totals: all.Totals, Amounts: all.Amounts, Summed: all.Summed, Buffered: all.Buffered}
	for _, line := range all.Agents {
		n := p.Find(line.Agent)
		if n.Side == plan.BeforeBoundary {
			line.Balance = batch.Balance{Errors: line.Errors, Deferred: line.Deferred}
			for _, field := range n.TotalPaths {
				sheet.Totals[n.Name+"."+field.String()] = udr.Decimal{}
			}
		}
		if n.Side != plan.PastBoundary {
			line.In, line.Resumed = 0, 0
			line.Created += line.Errors + line.Deferred
		}
		if line.Balance != (batch.Balance{}) {
			sheet.Agents = append(sheet.Agents, line)
			sheet.Total.Add(line.Balance)
		}
	}
	sheet.Total.In, sheet.Total.Resumed = 0, 0
	sheet.Total.Out = all.Total.Out
	return sheet
}
