package processor

import (
	"context"
	"errors"
	"io/fs"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/crashpoint"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
)

// worker is the service at work on one run, with a pipeline of its own.
type worker struct {
	*Service
	run      *run.Run
	pipeline *engine.Pipeline
}

// processSource processes a shipment's batch, and those that hints open after it.
func (w *worker) processSource(ctx context.Context, shipment bus.Shipment) error {
	in := &input{shipment: shipment, read: w.Read}
	defer in.close()
	for txnID := shipment.TxnID; txnID != 0 && ctx.Err() == nil; {
		a := &attempt{worker: w, in: in}
		if err := a.lease(ctx, txnID); errors.Is(err, ledger.ErrBusy) || errors.Is(err, ledger.ErrStale) {
			return nil // another processor was quicker
		} else if err != nil {
			return err
		}
		if err := a.carryOut(ctx); err != nil {
			return a.fail(ctx, err)
		}
		txnID = a.batch.Next
	}
	return nil
}

// carryOut is the processor's part of the commit protocol, after the lease.
func (a *attempt) carryOut(ctx context.Context) error {
	if err := a.sweep(ctx, a.batch); err != nil {
		return err
	}
	effects, err := a.stage(ctx)
	if err != nil {
		return err
	}
	crashpoint.Reach(crashpoint.Staged)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// From here on a stop must wait, or it would leave committed output hidden.
	ctx = context.WithoutCancel(ctx)
	committed, err := a.Ledger.Commit(ctx, a.batch.Attempt, effects)
	if err != nil {
		return err
	}
	a.batch = committed
	crashpoint.Reach(crashpoint.Committed)
	return a.publish(ctx, committed)
}

// publish makes visible what the ledger lists. Every step may be done twice.
func (w *worker) publish(ctx context.Context, batch ledger.Batch) error {
	effects := batch.Effects
	audit := &store.Audit{
		TxnID: batch.Attempt.TxnID, Scope: batch.Scope, Run: w.run.ID, Committed: batch.CommittedAt,
		Collector: batch.Collector, Source: batch.Source.Name, From: batch.Source.From.Offset, To: effects.Position.Offset,
		Balance: effects.Balance, Cancelled: effects.Cancelled, Tables: effects.Tables,
	}
	for _, staged := range effects.Staged {
		location, err := w.pipeline.Publish(ctx, staged)
		if err != nil {
			return err
		}
		audit.Outputs = append(audit.Outputs, location)
		crashpoint.Reach(crashpoint.Visible)
	}
	if err := w.Bus.ECS.Send(ctx, bus.ECSMessage{Attempt: batch.Attempt, Settle: true}); err != nil {
		return err
	}
	crashpoint.Reach(crashpoint.Settled)
	if err := w.Bus.Events.Send(ctx, bus.EventMessage{Attempt: batch.Attempt, Settle: true, Audit: audit}); err != nil {
		return err
	}
	crashpoint.Reach(crashpoint.Audited)
	err := w.Ledger.MarkPublished(ctx, batch.Attempt.TxnID)
	crashpoint.Reach(crashpoint.Published)
	return err
}

// sweep discards what was staged by those attempts that the ledger says have lost.
func (w *worker) sweep(ctx context.Context, batch ledger.Batch) (err error) {
	lost := batch.Attempt
	if batch.Held || batch.State != ledger.Open {
		lost.Number--
	}
	for ; lost.Number > 0 && err == nil; lost.Number-- {
		err = w.pipeline.Discard(ctx, lost)
	}
	return err
}

// fail ends an attempt that cannot go on, and leaves the cause for the collector.
func (a *attempt) fail(ctx context.Context, cause error) error {
	failure := &ledger.Failure{Message: cause.Error(), SourceGone: errors.Is(a.in.err, fs.ErrNotExist)}
	if errors.Is(cause, ledger.ErrFenced) || errors.Is(cause, context.Cause(ctx)) {
		failure = nil // nothing is wrong with the batch
	}
	if errors.Is(cause, ledger.ErrAborted) {
		failure.Message = "aborted, as on_cancel says, after too many cancelled batches in a row"
	}
	return a.release(context.WithoutCancel(ctx), failure)
}

// release ends the attempt and, unless it turns out to have committed, sweeps up after it.
func (a *attempt) release(ctx context.Context, failure *ledger.Failure) error {
	// Sweep even if the release could not be written: it may free the disk that is full.
	released := a.Ledger.Release(ctx, a.batch.Attempt, failure)
	batch, err := a.Ledger.Batch(ctx, a.batch.Attempt.TxnID)
	if err == nil {
		err = a.sweep(ctx, batch)
	}
	return errors.Join(released, err)
}
