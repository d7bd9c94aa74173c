package processor

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// isOvertaken reports whether err means only that someone else has taken the batch on.
func isOvertaken(err error) bool {
	return errors.Is(err, ledger.ErrBusy) || errors.Is(err, ledger.ErrStale) || errors.Is(err, ledger.ErrNotFound) || errors.Is(err, batch.ErrFenced)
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
	return &ledger.Failure{Message: cause.Error(), Transient: retry.IsTransient(cause), Aborted: errors.Is(cause, agent.ErrFatal)}
}

// fail ends an attempt that cannot go on, and leaves the cause for the collector.
func (a *attempt) fail(ctx context.Context, cause error) error {
	slog.WarnContext(ctx, "an attempt has ended", "attempt", a.txn.Attempt.Number, "error", cause)
	failure := failureOf(cause)
	failure.SourceGone = errors.Is(a.in.err, fs.ErrNotExist)
	// A driver reports a stop by the context's error, which is not its cause.
	if isOvertaken(cause) || errors.Is(cause, context.Cause(ctx)) || errors.Is(cause, ctx.Err()) {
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
	// What this attempt sent after another had been finalised would be kept for ever.
	if err == nil && now.Attempt != own && now.State != ledger.Open {
		err = a.Bus.ECS.Send(ctx, bus.ECSMessage{Attempt: now.Attempt, Final: new(bus.Finalisation)})
	}
	return errors.Join(released, err)
}
