package processor

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// maxDeaths is how often a batch may kill its process at the same block.
const maxDeaths = 3

// pagesInFlight of a trail are sent while the batch goes on, so that a slow write does not hold it up.
const pagesInFlight = 4

// stage runs the batch, and returns what there is to commit once all of it is durable.
func (a *attempt) stage(ctx context.Context) (batch.Effects, error) {
	// A slow source keeps the lease for as long as it yields bytes. A refusal comes again at the next block.
	a.in.progress = func() { _ = a.progress(ctx, sameBlock) }
	if err := a.in.open(ctx); err != nil {
		return batch.Effects{}, err
	}
	a.firstLine = a.in.stream.Line()
	result, err := a.execute(ctx)
	if a.in.err != nil { // the source could not be read, which says nothing of its content
		err = a.in.err
	}
	if err == nil {
		err = a.flush(ctx)
	}
	if err != nil {
		return batch.Effects{}, err
	}
	a.in.resume = result.Resume
	exhausted := a.in.stream.Exhausted()
	effects := batch.Effects{
		Position: a.in.stream.Position(result.Resume), Done: exhausted, Continue: result.Hinted && !exhausted,
		Balance: result.Balance, Staged: result.Staged, Tables: a.txn.Tables, AbortAfter: a.run.Workflow.OnCancel.AbortAfter,
		Version: a.run.Version, Warned: a.warned, Empty: result.NoRecords && a.txn.Source.From.Offset == 0,
		Remarks: result.Remarks, StateChange: result.Closed, Trail: result.Trail,
	}
	if closing := a.txn.Flush; closing != nil {
		effects.Done = true
		if effects.StateChange.Chunks == nil {
			effects.StateChange.Chunks = takeWhole(closing.Chunks)
		}
	}
	if result.Cancelled == nil && !result.Hinted && a.in.stream.Err() != nil {
		result.Cancelled = &engine.Cancellation{Agent: a.collector(), Reason: a.in.stream.Err().Error()}
	}
	if result.Cancelled != nil {
		return a.stageCancelled(ctx, result, effects)
	}
	if result.Cut != nil && exhausted {
		cut := a.complete(*result.Cut, effects.Position)
		effects.Position, err = stream.Amend(effects.Position, func(h *stream.History) { h.Cut = cut })
	}
	return effects, err
}

// complete adds to a cut where it ends, and by what its entries are found.
func (a *attempt) complete(cut stream.Cut, end agent.Position) *stream.Cut {
	cut.Until, cut.Checksum = end.Offset, end.Checksum
	cut.TxnID, cut.Source = a.txn.Attempt.TxnID, a.txn.Source.Name
	return &cut
}

func takeWhole(chunks []batch.Chunk) []batch.Chunk {
	chunks = slices.Clone(chunks)
	for i := range chunks {
		chunks[i].Taken = chunks[i].Records
	}
	return chunks
}

// collector returns the agent whose bytes or chunks the batch holds, or "" if it holds ECS entries.
func (a *attempt) collector() string {
	switch {
	case a.txn.Replay != nil:
		return a.txn.Replay.Collector
	case a.txn.Flush != nil:
		return a.txn.Source.Key
	}
	return a.txn.Collector
}

func (a *attempt) execute(ctx context.Context) (engine.Result, error) {
	job := engine.Job{
		Attempt: a.txn.Attempt, Host: host{a, ctx}, Debug: a.run.Debugging(ctx), Distributed: a.Distributed,
		Collector: a.collector(), Deferred: a.txn.Kind == batch.KindDeferred, Force: a.txn.Replay != nil && a.txn.Replay.Force,
		Source: a.txn.Source, Input: a.in.stream, Resume: a.in.resume,
		Closing: a.txn.Flush, Requests: a.txn.Kind == batch.KindRequests, Now: a.txn.At, Inherited: a.run.Inherited,
	}
	if a.txn.Cancel != "" {
		return a.pipeline.Cancel(ctx, job, a.txn.Cancel)
	}
	if deaths := a.txn.Crashes; deaths.InBlock >= maxDeaths {
		return a.pipeline.Cancel(ctx, job, fmt.Sprintf("the process died %d times on the records after byte %d",
			deaths.InBlock, (deaths.Block-1)*blockSize))
	}
	a.executing.Add(1)
	defer a.executing.Add(-1)
	if a.txn.Crashes.Total == 0 { // or else a death must be put down to the right block
		cores := int64(runtime.GOMAXPROCS(0))
		job.CoreIdle = func() bool { return a.executing.Load() < cores }
	}
	var pages errgroup.Group
	pages.SetLimit(pagesInFlight)
	job.Trail = func(page trail.Page) {
		message := bus.EventMessage{Attempt: job.Attempt, Trail: &page}
		pages.Go(func() error { return a.Bus.Events.Send(ctx, message) })
	}
	rate, started := a.pipeline.Run, time.Now()
	if a.txn.Kind == batch.KindCorrection {
		rate = a.correct
	}
	result, err := rate(ctx, job)
	err = errors.Join(err, pages.Wait())
	for _, line := range result.Balance.Agents {
		telemetry.Agent(ctx, line.Agent, started, result.Busy[line.Agent], line.Balance)
	}
	return result, err
}
