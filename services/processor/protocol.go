package processor

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"reflect"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/pkg/agent"
)

// worker is the service at work on one run, with a pipeline of its own.
type worker struct {
	*Service
	run      *run.Run
	pipeline *engine.Pipeline
}

// processSource processes a shipment's batch, and those that hints open after it. What
// goes wrong with an attempt is left in the ledger.
func (w *worker) processSource(serving context.Context, shipment bus.Shipment, tables map[string]string) error {
	in := &input{shipment: shipment, read: w.Read}
	defer in.close()
	working, stop := w.graceful(serving)
	defer stop()
	for txnID := shipment.TxnID; txnID != 0; {
		if serving.Err() != nil {
			w.decline(serving, txnID)
			return nil
		}
		a := &attempt{worker: w, in: in, tables: tables}
		if err := a.lease(working, txnID); isOvertaken(err) {
			return nil
		} else if err != nil {
			return err
		}
		ctx, span := telemetry.Begin(working, txnID, "process", "workflow", w.run.Scope.Workflow(), "source", a.txn.Source.Name)
		if err := span.End(a.carryOut(ctx)); err != nil {
			return a.fail(ctx, err)
		}
		txnID = a.txn.Next
	}
	return nil
}

// isOvertaken reports whether err means only that someone else has taken the batch on.
func isOvertaken(err error) bool {
	return errors.Is(err, ledger.ErrBusy) || errors.Is(err, ledger.ErrStale) || errors.Is(err, ledger.ErrNotFound) || errors.Is(err, batch.ErrFenced)
}

// carryOut is the processor's part of the commit protocol, after the lease.
func (a *attempt) carryOut(ctx context.Context) error {
	if !a.hasBytes() {
		return ledger.ErrStale
	}
	if err := a.sweep(ctx, agent.Attempt{TxnID: a.txn.Attempt.TxnID, Number: a.txn.Attempt.Number - 1}); err != nil {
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
	if err := a.commit(ctx, effects); err != nil {
		return err
	}
	crashpoint.Reach(crashpoint.Committed)
	if told := a.in.shipment.Committed; told != nil {
		told(a.txn)
	}
	return a.publish(ctx)
}

// hasBytes reports whether the shipment holds the batch, which may have been claimed
// anew, with more bytes or for another run, while the shipment was on its way.
func (a *attempt) hasBytes() bool {
	shipped := batch.Part{Source: a.in.shipment.Source}
	if a.in.stream != nil {
		shipped = shipped.Rest(a.in.stream.Position(a.in.resume))
	}
	return a.txn.Run == a.run.ID && a.txn.Restarts == a.run.Restarts && maps.Equal(a.txn.Tables, a.tables) && reflect.DeepEqual(a.txn.Source, shipped.Source)
}

func (a *attempt) commit(ctx context.Context, effects batch.Effects) error {
	ctx, span := telemetry.Begin(ctx, a.txn.Attempt.TxnID, "commit")
	started := time.Now()
	a.committing = true
	committed, err := a.Ledger.Commit(ctx, a.txn.Attempt, effects)
	if err == nil {
		a.txn = committed
		total := effects.Balance.Total
		telemetry.Committed(ctx, a.run.Scope.Workflow(), total, time.Since(started))
		level := slog.LevelInfo
		if a.run.Workflow.Plan.Realtime() { // which commits many times a second
			level = slog.LevelDebug
		}
		slog.Log(ctx, level, "committed", "source", committed.Source.Name, "attempt", committed.Attempt.Number, "balance", total)
	}
	return span.End(err)
}

// sweep discards what was staged by an attempt that has lost, and by those before it.
func (w *worker) sweep(ctx context.Context, lost agent.Attempt) (err error) {
	for ; lost.Number > 0 && err == nil; lost.Number-- {
		err = w.pipeline.Discard(ctx, lost)
	}
	return err
}

func failureOf(cause error) *ledger.Failure {
	if errors.Is(cause, ledger.ErrAborted) {
		return &ledger.Failure{Message: "aborted, as on_cancel says or an operator has asked", Aborted: true}
	}
	return &ledger.Failure{Message: cause.Error(), Outage: retry.IsTransient(cause), Aborted: errors.Is(cause, agent.ErrFatal)}
}

// fail ends an attempt that cannot go on, and leaves the cause for the collector.
func (a *attempt) fail(ctx context.Context, cause error) error {
	slog.WarnContext(ctx, "an attempt has ended", "attempt", a.txn.Attempt.Number, "error", cause)
	failure := failureOf(cause)
	failure.SourceGone = errors.Is(a.in.err, fs.ErrNotExist)
	if isOvertaken(cause) || errors.Is(cause, context.Cause(ctx)) {
		failure = nil // nothing is wrong with the batch
	}
	return a.release(context.WithoutCancel(ctx), failure)
}

// release ends the attempt and, if it is sure to have lost, sweeps up after it.
func (a *attempt) release(ctx context.Context, failure *ledger.Failure) error {
	own := a.txn.Attempt
	// The rest is tried even if this cannot be written: it may free the disk that is full.
	released := a.Ledger.Release(ctx, own, failure)
	now, err := a.Ledger.Txn(ctx, own.TxnID)
	gone := errors.Is(err, ledger.ErrNotFound) // so whichever attempt won has been published
	if gone {
		now, err = ledger.Txn{Attempt: agent.Attempt{TxnID: own.TxnID}}, nil
	}
	// A commit that got no answer may still take effect, until the ledger has the release.
	if !a.committing || err == nil && (now.Attempt != own || now.State == ledger.Open && !now.Running) {
		err = errors.Join(err, a.pipeline.Discard(ctx, own))
	}
	// What this attempt sent after another had been settled would be kept for ever.
	if err == nil && now.Attempt != own && now.State != ledger.Open {
		err = a.Bus.ECS.Send(ctx, bus.ECSMessage{Attempt: now.Attempt, Final: new(bus.Finalisation)})
	}
	return errors.Join(released, err)
}
