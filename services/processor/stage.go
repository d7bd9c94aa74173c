package processor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// maxCrashes is how often a batch may kill its process at the same block.
const maxCrashes = 3

// pagesInFlight of a trail or of usage are sent while the batch goes on, so that a slow write does not hold it up.
const pagesInFlight = 4

// stage runs the part, and sets what there is to commit once all of it is durable.
func (a *attempt) stage(ctx context.Context) error {
	if err := a.prepare(ctx); err != nil {
		return err
	}
	result, err := a.execute(ctx)
	if a.in.err != nil { // the source could not be read, which says nothing of its content
		return a.in.err
	}
	if err != nil {
		return err
	}
	if err := a.sendStaged(ctx); err != nil {
		return err
	}
	a.setEffects(result)
	if result.Cancelled == nil && !result.Hinted && a.in.stream.Err() != nil {
		result.Cancelled = &engine.Cancellation{Agent: a.collector(), Reason: a.in.stream.Err().Error()}
	}
	if result.Cancelled != nil {
		return a.stageCancelled(ctx, result)
	}
	if err := (host{a, ctx}).stageDeferred(); err != nil {
		return err
	}
	if a.txn.Kind == batch.KindDeferred && a.txn.Flush != nil && result.Trail != nil {
		return a.keepForRerate(ctx)
	}
	if result.Released.Chunks != nil {
		return a.keepReleased(ctx, result.Released)
	}
	if result.Cut != nil && a.effects.Done {
		cut := a.complete(*result.Cut, a.effects.Position)
		a.effects.Position, err = stream.Amend(a.effects.Position, func(h *stream.History) { h.Cut = cut })
	}
	return err
}

// prepare sweeps up after the earlier attempts, and opens the source.
func (a *attempt) prepare(ctx context.Context) error {
	if !a.hasBytes() {
		return ledger.ErrStale
	}
	if err := a.sweep(ctx, agent.Attempt{TxnID: a.txn.Attempt.TxnID, Number: a.txn.Attempt.Number - 1}); err != nil {
		return err
	}
	if a.txn.Flush != nil {
		if err := a.takeState(ctx); err != nil {
			return err
		}
	}
	// A slow source keeps the lease for as long as it yields bytes. A refusal comes again at the next block.
	a.in.progress = func() { _ = a.progress(ctx, sameBlock) }
	if err := a.in.open(ctx); err != nil {
		return err
	}
	a.firstLine = a.in.stream.Line()
	return nil
}

func (a *attempt) setEffects(result engine.Result) {
	a.in.resume = result.Resume
	exhausted := a.in.stream.Exhausted()
	a.effects = batch.Effects{
		Position: a.in.stream.Position(result.Resume), Done: exhausted, Continue: result.Hinted && !exhausted,
		Balance: result.Balance, Staged: result.Staged, Tables: a.txn.Tables, AbortAfter: a.run.Workflow.OnCancel.AbortAfter,
		Version: a.run.Version, Warned: a.warned, Empty: result.NoRecords && a.txn.Source.From.Offset == 0,
		Remarks: result.Remarks, StateChange: result.StateChange, Trail: result.Trail, Numbers: result.Numbers,
	}
	a.effects.Balance.Buffered += a.deferred.total
	if a.txn.Flush != nil {
		a.completeFlush(result.Unfinished)
	}
}

// complete adds to a cut where it ends, and by what its entries are found.
func (a *attempt) complete(cut stream.Cut, end agent.Position) *stream.Cut {
	cut.Until, cut.Checksum = end.Offset, end.Checksum
	cut.TxnID, cut.Source = a.txn.Attempt.TxnID, a.txn.Source.Name
	return &cut
}

// collector returns the agent whose bytes the part holds, the log whose chunks, or "" if it holds ECS entries.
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
	standIns, err := a.standIns(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	job := engine.Job{
		Kind: a.txn.Kind, Attempt: a.txn.Attempt, Host: host{a, ctx}, Debug: a.run.Debugging(ctx), Distributed: a.Distributed,
		Collector: a.collector(), Source: a.txn.Source, Input: a.in.stream, Resume: a.in.resume, Chunks: a.intake.Chunks, Until: a.intake.Until,
		Force: a.txn.Replay != nil && a.txn.Replay.Force, Now: a.txn.At, Inherited: a.run.Inherited, StandIns: standIns,
		Received: a.txn.Replay != nil && a.txn.Replay.Received,
	}
	if a.txn.Cancel != "" {
		return a.pipeline.Skip(ctx, job, a.txn.Cancel)
	}
	if crashes := a.txn.Crashes; crashes.InBlock >= maxCrashes {
		return a.pipeline.Skip(ctx, job, fmt.Sprintf("the process died %d times on the records after byte %d",
			crashes.InBlock, (crashes.Block-1)*blockSize))
	}
	a.executing.Add(1)
	defer a.executing.Add(-1)
	if a.txn.Crashes.Total == 0 { // or else a crash must be put down to the right block
		job.CoreIdle = func() bool { return a.executing.Load() < int64(a.Cores) }
	}
	var pages errgroup.Group
	pages.SetLimit(pagesInFlight)
	job.Trail = func(page trail.Page) {
		message := bus.EventMessage{Attempt: job.Attempt, Trail: &page}
		pages.Go(func() error { return a.Bus.Events.Send(ctx, message) })
	}
	if a.run.Workflow.Plan.KeepsUsage() {
		job.Usage = func(page usage.Page) { pages.Go(func() error { return a.stageUsage(ctx, page) }) }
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

func (a *attempt) stageUsage(ctx context.Context, page usage.Page) error {
	return a.Bus.Events.Send(ctx, bus.EventMessage{Attempt: a.txn.Attempt, Usage: &page})
}

// hasBytes reports whether the shipment holds the part, which may have been claimed
// anew, with more bytes or for another run, while the shipment was on its way.
func (a *attempt) hasBytes() bool {
	shipped := batch.Part{Source: a.in.shipment.Source}
	if a.in.stream != nil {
		shipped = shipped.Rest(a.in.stream.Position(a.in.resume))
	}
	return a.txn.Run == a.run.ID && a.txn.Restarts == a.run.Restarts && maps.Equal(a.txn.Tables, a.in.tables) && reflect.DeepEqual(a.txn.Source, shipped.Source)
}
