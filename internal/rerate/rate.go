package rerate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Rating is one batch that a run rates again.
type Rating struct {
	History
	Store store.Store
	Run   *run.Run
	Open  Opener
	// Show is as in [engine.Correction].
	Show func(forwarder string, before, after *udr.Record)
}

// Through runs the correction in a pipeline that corrects, or a dry one. The job's input
// holds the bytes that Open gives.
func (r Rating) Through(ctx context.Context, pipeline *engine.Pipeline, job engine.Job) (engine.Result, error) {
	past, err := r.past(ctx, r.Store)
	if err != nil {
		return engine.Result{}, err
	}
	rater, err := r.ratedBy(ctx, r.Store)
	if err != nil {
		return engine.Result{}, err
	}
	former, done, err := r.Run.Previous(ctx, rater, r.Latest().Tables)
	if _, invalid := errors.AsType[config.Report](err); invalid {
		err = errors.New(err.Error()) // or it would pass for mistakes in the workflow as it is now
	}
	if err != nil {
		return engine.Result{}, fmt.Errorf("cannot load the workflow as run %d had it: %w", rater.ID, err)
	}
	defer done()
	again, _, closeAgain, err := r.stream(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	defer closeAgain()

	first := r.First()
	job.Collector, job.Deferred = first.Basis.Bytes, first.Kind == batch.KindDeferred
	job.Correction = &engine.Correction{
		Of: agent.Attempt{TxnID: first.TxnID, Number: first.Attempt}, Now: first.Basis.At,
		Former: former, Digest: r.Latest().Trail.Digest, Input: again, Past: past, Show: r.Show,
		ChangedTables: r.changedTables(), Force: r.isForced(),
	}
	result, err := pipeline.Run(ctx, job)
	switch {
	case err != nil:
	case result.Cancelled != nil:
		err = fmt.Errorf("the workflow would now cancel it, so nothing of it is corrected: %s", result.Cancelled.Error())
	case !isEnd(first, job.Input.Position(nil)):
		err = errors.New("it has changed, or the workflow no longer reads it to its end")
	default:
		result.Doubts, err = r.weigh(ctx, result.Doubts)
	}
	if unread := cmp.Or(job.Input.Err(), again.Err()); err != nil && unread != nil { // which says nothing of either workflow
		err = fmt.Errorf("cannot read it again: %w", unread)
	}
	return result, err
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
func (r Rating) Preview(ctx context.Context, distributed bool) ([]engine.Doubt, error) {
	in, resume, done, err := r.stream(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	pipeline, err := r.Run.Workflow.Plan.NewDryPipeline()
	if err != nil {
		return nil, err
	}
	result, err := r.Through(ctx, pipeline, engine.Job{Source: r.Source(), Input: in, Resume: resume, Distributed: distributed})
	return result.Doubts, errors.Join(err, pipeline.Close())
}
