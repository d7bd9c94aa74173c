package sqlite

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Commit implements [ledger.Ledger].
func (l *Ledger) Commit(ctx context.Context, attempt agent.Attempt, effects batch.Effects) (ledger.Txn, error) {
	if err := effects.Balance.Check(); err != nil {
		return ledger.Txn{}, err
	}
	r, done, err := l.takeTurn(attempt.TxnID)
	if err != nil {
		return ledger.Txn{}, batch.ErrFenced
	}
	defer done()
	if r.Attempt == attempt && r.State != ledger.Open {
		return r.Txn, nil
	}
	held, err := l.beginCommit(attempt)
	if err != nil {
		return ledger.Txn{}, err
	}
	for _, h := range held.holdings {
		h.staging.Wait()
	}
	if err := l.db.Write(ctx, func(tx sqldb.Tx) error { return l.writeCommit(tx, r, held, effects) }); err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		held.committing = false
		return ledger.Txn{}, err
	}
	return r.Txn, nil
}

func (l *Ledger) beginCommit(attempt agent.Attempt) (*lease, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held, err := l.find(attempt)
	if err != nil {
		return nil, err
	}
	held.committing = true
	return held, nil
}

func (l *Ledger) writeCommit(tx sqldb.Tx, r *row, held *lease, effects batch.Effects) error {
	r.State = ledger.Committed
	r.Running = false
	r.Effects = effects
	r.CommittedAt = l.now().UTC()
	for _, write := range []func(sqldb.Tx, *row) error{refuseAborted, countCancelled, numberStaged, moveMark, logChunks, applyClosed, l.openNext} {
		if err := write(tx, r); err != nil {
			return err
		}
	}
	for _, h := range held.holdings {
		if err := h.store(tx, r.CommittedAt); err != nil {
			return err
		}
	}
	r.Effects.StateChange = batch.StateChange{}
	return l.save(tx, r, func() {
		delete(l.leases, held.attempt.TxnID)
		for _, h := range held.holdings {
			h.settle()
		}
	})
}

// refuseAborted asks the file, since memory does not yet know of an abort in the same transaction.
func refuseAborted(tx sqldb.Tx, r *row) error {
	aborted := false
	if _, err := tx.Get([]any{&aborted}, `SELECT aborted FROM closed_runs WHERE run = ?`, r.Run); err != nil || !aborted {
		return err
	}
	return ledger.ErrAborted
}

// countCancelled keeps the run's streak of cancelled batches, in commit order.
func countCancelled(tx sqldb.Tx, r *row) error {
	limit, streak := r.Effects.AbortAfter, 0
	if limit == 0 {
		return nil
	}
	if _, err := tx.Get([]any{&streak}, `SELECT cancelled FROM streaks WHERE run = ?`, r.Run); err != nil {
		return err
	}
	if streak >= limit {
		return ledger.ErrAborted
	}
	if r.Effects.Cancelled == "" {
		return tx.Exec(`DELETE FROM streaks WHERE run = ?`, r.Run)
	}
	r.Aborts = streak+1 == limit
	return tx.Exec(`INSERT OR REPLACE INTO streaks VALUES (?, ?)`, r.Run, streak+1)
}

func numberStaged(tx sqldb.Tx, r *row) error {
	r.Effects.Staged = slices.Clone(r.Effects.Staged)
	for i, staged := range r.Effects.Staged {
		if !staged.Numbered {
			continue
		}
		_, err := tx.Get([]any{&r.Effects.Staged[i].Sequence},
			`INSERT INTO agents (scope, agent, sequence) VALUES (?, ?, 1)
			ON CONFLICT DO UPDATE SET sequence = sequence + 1 RETURNING sequence`, r.Scope, staged.Agent)
		if err != nil {
			return err
		}
	}
	return nil
}

func moveMark(tx sqldb.Tx, r *row) error {
	if !r.LeavesMark() {
		return nil
	}
	return tx.Exec(`INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?)`,
		r.Scope, r.Collector, r.Source.Key, sqldb.JSON{Of: r.Mark(r.Effects)})
}

func (l *Ledger) openNext(tx sqldb.Tx, r *row) error {
	if !r.Effects.Continue {
		return nil
	}
	next, err := newRow(tx, r.Rest(r.Effects.Position))
	if err != nil {
		return err
	}
	r.Next = next.Attempt.TxnID
	return l.save(tx, next, func() {
		until := l.now().Add(ledger.LeaseTime)
		l.claims[r.Next], l.shipments[r.Next] = &claim{r.Scope, until}, until
	})
}
