package processor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/pkg/agent"
)

// activeBatch is the parts that are to commit together. One that fails drops out, and is shipped again alone.
type activeBatch struct {
	*Service
	run      *run.Run
	attempts []*attempt
	// err is what could not be left in the ledger.
	err error
}

// processBatch processes the parts that have arrived together, and those that hints open after them.
// What goes wrong with an attempt is left in the ledger.
func (s *Service) processBatch(serving context.Context, r *run.Run, parts []arrival) (err error) {
	working, stop := s.graceful(serving)
	defer stop()
	b := &activeBatch{Service: s, run: r}
	for _, part := range parts {
		pipeline, giveBack, failure := r.Pipeline(part.txn.Kind)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, giveBack()) }()
		in := &input{shipment: part.shipment, read: s.Read, tables: parts[0].txn.Tables}
		defer in.close()
		b.attempts = append(b.attempts, &attempt{worker: &worker{s, r, pipeline}, in: in, txn: part.txn})
	}
	for len(b.attempts) > 0 && serving.Err() == nil {
		if err := b.execute(working); isOvertaken(err) {
			break
		} else if err != nil {
			return err
		}
	}
	for _, a := range b.attempts {
		s.decline(serving, a.txn.Attempt.TxnID)
	}
	return b.err
}

// execute is the processor's share of the commit protocol. It fails only if there is no lease.
func (b *activeBatch) execute(ctx context.Context) error {
	if err := b.lease(ctx); err != nil {
		return err
	}
	b.each((*attempt).stage)
	b.commit(ctx)
	b.each((*attempt).publish)
	b.goOnAfterHints()
	return nil
}

func (b *activeBatch) lease(ctx context.Context) error {
	txnIDs := make([]int64, len(b.attempts))
	for i, a := range b.attempts {
		txnIDs[i] = a.txn.Attempt.TxnID
	}
	txns, err := b.Ledger.Lease(ctx, b.Cache.Name, txnIDs...)
	if err != nil {
		return err
	}
	for i, a := range b.attempts {
		a.begin(txns[i])
		a.ctx, a.span = telemetry.Begin(ctx, txnIDs[i], "process", "workflow", b.run.Scope.Workflow(), "source", a.txn.Source.Name)
	}
	return nil
}

// each takes all attempts through a step at once, and drops those that fail.
func (b *activeBatch) each(step func(*attempt, context.Context) error) {
	if len(b.attempts) == 0 {
		return
	}
	failures := make([]error, len(b.attempts))
	take := func(i int) {
		a := b.attempts[i]
		if err := step(a, a.ctx); err != nil {
			failures[i] = a.fail(a.ctx, a.span.End(err))
			b.attempts[i] = nil
		}
	}
	var others sync.WaitGroup
	for i := 1; i < len(b.attempts); i++ {
		others.Go(func() { take(i) })
	}
	take(0)
	others.Wait()
	b.err = errors.Join(b.err, errors.Join(failures...))
	b.attempts = slices.DeleteFunc(b.attempts, func(a *attempt) bool { return a == nil })
}

// commit makes what the attempts have staged final in one write, or else fails them all.
func (b *activeBatch) commit(ctx context.Context) {
	if len(b.attempts) == 0 {
		return
	}
	if ctx.Err() != nil {
		b.each(func(*attempt, context.Context) error { return context.Cause(ctx) })
		return
	}
	parts := make([]ledger.Commit, len(b.attempts))
	for i, a := range b.attempts {
		// From here on a stop must wait, or it would leave committed output hidden.
		a.ctx = context.WithoutCancel(a.ctx)
		a.committing = true
		crashpoint.Reach(crashpoint.Staged)
		parts[i] = ledger.Commit{Attempt: a.txn.Attempt, Effects: a.effects}
	}
	ctx, span := telemetry.Begin(b.attempts[0].ctx, parts[0].Attempt.TxnID, "commit")
	started := time.Now()
	txns, err := b.Ledger.Commit(ctx, parts...)
	if span.End(err) != nil {
		b.each(func(*attempt, context.Context) error { return err })
		return
	}
	for i, a := range b.attempts {
		crashpoint.Reach(crashpoint.Committed)
		a.txn = txns[i]
		a.tellCommitted(time.Since(started))
	}
}

func (a *attempt) tellCommitted(took time.Duration) {
	if told := a.in.shipment.Committed; told != nil {
		told(a.txn.Attempt.TxnID, a.txn.Effects)
	}
	total := a.effects.Balance.Total
	telemetry.Committed(a.ctx, a.run.Scope.Workflow(), total, took)
	level := slog.LevelInfo
	if a.run.Workflow.Plan.Realtime() { // which commits many times a second
		level = slog.LevelDebug
	}
	slog.Log(a.ctx, level, "committed", "source", a.txn.Source.Name, "attempt", a.txn.Attempt.Number, "balance", total)
}

// goOnAfterHints ends the attempts, and puts the parts that their commit has opened in their place.
func (b *activeBatch) goOnAfterHints() {
	var next []*attempt
	for _, a := range b.attempts {
		_ = a.span.End(nil)
		if a.txn.Next != 0 {
			next = append(next, &attempt{worker: a.worker, in: a.in, txn: ledger.Txn{Attempt: agent.Attempt{TxnID: a.txn.Next}}})
		}
	}
	b.attempts = next
}
