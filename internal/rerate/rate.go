package rerate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Rating is one batch that a run rates again.
type Rating struct {
	History
	Store store.Store
	Run   *run.Run
	Open  Opener
	// Show, if set, is given each pair of records, changed or not, and the agents on the boundary none. Either may be nil.
	Show func(forwarder string, before, after *udr.Record)
}

// The records in a block of storage version 1, whose trails do not say.
const (
	format1Block       = 128
	format1RemoteBlock = 4096
)

// Through runs the correction in a pipeline from [engine.NewForCorrections]. The job's input holds the
// bytes that Open gives. It also returns what the correction leaves as it is, though that may be wrong.
func (r Rating) Through(ctx context.Context, pipeline *engine.Pipeline, job engine.Job) (engine.Result, []Caveat, error) {
	was, done, err := r.previousPlan(ctx)
	if err != nil {
		return engine.Result{}, nil, err
	}
	defer done()
	again, _, closeAgain, err := r.stream(ctx)
	if err != nil {
		return engine.Result{}, nil, err
	}
	defer closeAgain()
	result, caveats, err := r.compare(ctx, pipeline, job, change{was, r.Run.Workflow.Plan, r.changedTables()}, again)
	if unread := cmp.Or(job.Input.Err(), again.Err()); err != nil && unread != nil { // which says nothing of either workflow
		err = fmt.Errorf("cannot read it again: %w", unread)
	}
	if err != nil {
		return engine.Result{}, nil, err
	}
	caveats, err = r.relevant(ctx, caveats)
	return result, caveats, err
}

// previousPlan returns that which last rated the batch, with its tables.
func (r Rating) previousPlan(ctx context.Context) (_ *plan.Plan, done func(), _ error) {
	rater, err := r.ratedBy(ctx, r.Store)
	if err != nil {
		return nil, nil, err
	}
	was, done, err := r.Run.Previous(ctx, rater, r.Latest().Tables)
	if _, invalid := errors.AsType[config.Report](err); invalid {
		err = errors.New(err.Error()) // or it would pass for mistakes in the workflow as it is now
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot load the workflow as run %d had it: %w", rater.ID, err)
	}
	return was, done, nil
}

// compare runs the pipeline on the job's input, beside the previous workflow on a second stream of those bytes.
func (r Rating) compare(ctx context.Context, pipeline *engine.Pipeline, job engine.Job, c change, again *stream.Stream) (engine.Result, []Caveat, error) {
	past, err := r.past(ctx, r.Store)
	if err != nil {
		return engine.Result{}, nil, err
	}
	if err := checkFit(c.is, c.was, past); err != nil {
		return engine.Result{}, nil, err
	}
	resumed, err := r.findResumed(ctx)
	if err != nil {
		return engine.Result{}, nil, err
	}
	first := r.First()
	job.Kind, job.Collector = first.Kind, first.Basis.Bytes
	rerun := engine.Rerun{
		Attempt: agent.Attempt{TxnID: first.TxnID, Number: first.Attempt}, Now: first.Basis.At, Block: r.blockOf(c, job.Distributed),
		Forced: r.isForced(), SourceName: correctionName(job.Source.Name),
	}
	unkept := engine.Job{Kind: job.Kind, Collector: job.Collector, Source: job.Source, Input: again, Resume: job.Resume, Distributed: job.Distributed}
	before := startPrevious(ctx, newDecisions(c.was, past, resumed), unkept, rerun)
	defer before.stop()

	d := &differ{
		decisions: newDecisions(c.is, past, resumed), previous: before, input: job.Input,
		of: first.TxnID, delivered: r.Latest().Trail.Digest, corrected: map[string]bool{}, show: r.Show,
		revisited: map[*plan.Node]bool{}, mustRemember: map[*plan.Node]bool{},
	}
	rerun.Earlier = map[*plan.Node]any{}
	for _, n := range c.is.Nodes {
		if was := c.was.Find(n.Name); was != nil && lacks(n, was) {
			rerun.Earlier[n] = was.First
		}
		d.revisited[n] = revises(n) || rerun.Earlier[n] != nil
		d.mustRemember[n] = c.affects(n.Name) && !r.isForced()
	}
	rerun.History, rerun.Arrive = d.decisions, d.arrive
	job.Rerun = &rerun
	result, err := pipeline.Run(ctx, job)
	switch {
	case err != nil:
		return result, nil, err
	case result.Cancelled != nil:
		return result, nil, fmt.Errorf("the workflow would now cancel it, so nothing of it is corrected: %s", result.Cancelled.Error())
	case !isEnd(first, job.Input.Position(nil)):
		return result, nil, errors.New("it has changed, or the workflow no longer reads it to its end")
	}
	if err := before.finish(d.delivered); err != nil {
		return result, nil, err
	}
	result.Balance = onlyCorrections(c.is, result.Balance)
	if result.Trail != nil {
		result.Trail.Digest = d.digest
		if rerun.Block.ByRoute {
			result.Trail.Block = 0
		}
	}
	caveats, err := d.compare(before.decisions, job.Source.Name)
	if err != nil {
		return result, nil, err
	}
	others, err := r.caveatsOnOthers(ctx, d.corrected)
	erased, erasedErr := r.caveatsOnErasures(ctx)
	return result, slices.Concat(caveats, others, c.caveats(), erased), errors.Join(err, erasedErr)
}

// blockOf returns how the batch was cut into blocks, unless either workflow needs them record by record.
func (r Rating) blockOf(c change, distributed bool) engine.Block {
	block := engine.Block{Records: r.Latest().Trail.Block}
	if block.Records == 0 {
		block = engine.Block{Records: format1Block, ByRoute: true}
		if distributed {
			block.Records = format1RemoteBlock
		}
	}
	if c.was.Hints || c.is.Hints {
		block.Records = 1
	}
	return block
}

func (r Rating) stream(ctx context.Context) (_ *stream.Stream, resume []byte, done func(), _ error) {
	content, err := r.Open(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	source := r.Source()
	in, resume, err := stream.Resume(content, source.From, source.Growing)
	if err != nil {
		return nil, nil, nil, errors.Join(err, content.Close())
	}
	return in, resume, func() { _ = content.Close() }, nil // it was only read
}

// Preview gives Show what the correction would be made of, and keeps nothing. It returns what would refuse it.
func (r Rating) Preview(ctx context.Context, distributed bool) ([]Caveat, error) {
	in, resume, done, err := r.stream(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	pipeline, err := engine.NewPartial(r.Run.Workflow.Plan)
	if err != nil {
		return nil, err
	}
	_, caveats, err := r.Through(ctx, pipeline, engine.Job{Source: r.Source(), Input: in, Resume: resume, Distributed: distributed})
	return caveats, errors.Join(err, pipeline.Close())
}
