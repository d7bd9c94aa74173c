package sqlite

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/sqldb"
	"github.com/weir/weir/pkg/agent"
)

// Commit implements [ledger.Ledger].
func (l *Ledger) Commit(ctx context.Context, attempt agent.Attempt, effects ledger.Effects) (ledger.Batch, error) {
	if err := effects.Balance.Check(); err != nil {
		return ledger.Batch{}, err
	}
	l.step.Lock()
	defer l.step.Unlock()
	held, err := l.beginCommit(attempt)
	if err != nil {
		if r, _ := load(l.db.Read(ctx), attempt.TxnID); r.Attempt == attempt && r.State != ledger.Open {
			return r.Batch, nil
		}
		return ledger.Batch{}, err
	}
	r, err := l.update(ctx, attempt.TxnID, func(tx sqldb.Tx, r *row) error {
		r.State, r.Running, r.Effects, r.CommittedAt = ledger.Committed, false, effects, l.now().UTC()
		for _, write := range []func(sqldb.Tx, *row) error{refuseAborted, countCancelled, numberStaged, moveMark, logChunks, applyClosed, openNext} {
			if err := write(tx, r); err != nil {
				return err
			}
		}
		for _, h := range held.holdings {
			if err := h.store(tx, r.CommittedAt); err != nil {
				return err
			}
		}
		return nil
	})
	l.endCommit(held, r.Next, err == nil)
	if err != nil {
		return ledger.Batch{}, err
	}
	return r.Batch, nil
}

func (l *Ledger) beginCommit(attempt agent.Attempt) (*lease, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held, err := l.find(attempt)
	if err == nil {
		held.committing = true
	}
	return held, err
}

func (l *Ledger) endCommit(held *lease, next int64, committed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held.committing = false
	if !committed {
		return
	}
	delete(l.leases, held.attempt.TxnID)
	for _, h := range held.holdings {
		h.settle()
	}
	if next != 0 {
		until := l.now().Add(ledger.LeaseTime)
		l.claims[next], l.shipments[next] = &claim{held.scope, until}, until
	}
}

func refuseAborted(_ sqldb.Tx, r *row) error {
	if r.RunAborted {
		return ledger.ErrAborted
	}
	return nil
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

func openNext(tx sqldb.Tx, r *row) error {
	if !r.Effects.Continue {
		return nil
	}
	next, err := newRow(tx, r.Rest(r.Effects.Position))
	if err != nil {
		return err
	}
	r.Next = next.Attempt.TxnID
	return save(tx, next)
}
