package sqlite

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/ledger"
)

// Commit implements [ledger.Ledger].
func (l *Ledger) Commit(ctx context.Context, parts ...ledger.Commit) ([]ledger.Txn, error) {
	if err := ledger.CheckBalances(parts); err != nil {
		return nil, err
	}
	txnIDs := make([]int64, len(parts))
	for i, part := range parts {
		txnIDs[i] = part.Attempt.TxnID
	}
	rows, done, err := l.lockRows(txnIDs...)
	if err != nil {
		return nil, batch.ErrFenced
	}
	defer done()
	pending, err := l.beginCommit(rows, parts)
	if err != nil {
		return nil, err
	}
	defer l.endCommit(pending)
	for _, p := range pending {
		if err := p.lease.keys.Sync(); err != nil {
			return nil, err
		}
	}
	if err := l.db.Write(ctx, func(tx sqldb.Tx) error { return l.writeCommit(tx, pending) }); err != nil {
		return nil, err
	}
	txns := make([]ledger.Txn, len(rows))
	for i, r := range rows {
		txns[i] = r.Txn
	}
	return txns, nil
}

// commit is a part that has not committed yet.
type commit struct {
	row     *row
	lease   *lease
	effects batch.Effects
}

func (l *Ledger) beginCommit(rows []*row, parts []ledger.Commit) (pending []commit, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, r := range rows {
		if r.Attempt == parts[i].Attempt && r.State != ledger.Open {
			continue
		}
		held, err := l.find(parts[i].Attempt)
		if err != nil {
			return nil, err
		}
		pending = append(pending, commit{r, held, parts[i].Effects})
	}
	for _, p := range pending {
		p.lease.committing = true
	}
	return pending, nil
}

func (l *Ledger) endCommit(pending []commit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range pending {
		p.lease.committing = false
	}
}

func (l *Ledger) writeCommit(tx sqldb.Tx, pending []commit) error {
	for _, p := range pending {
		if err := refuseAborted(tx, p.row.Run, p.effects.AbortAfter); err != nil {
			return err
		}
	}
	for _, p := range pending {
		if err := l.writePart(tx, p); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) writePart(tx sqldb.Tx, p commit) error {
	r := p.row
	r.State = ledger.Committed
	r.Running = false
	r.Effects = p.effects
	r.CommittedAt = l.now().UTC()
	for _, write := range []func(sqldb.Tx, *row) error{countCancelled, numberStaged, moveMark, logChunks, changeState, l.openNext} {
		if err := write(tx, r); err != nil {
			return err
		}
	}
	if err := p.lease.keys.Write(tx, r.CommittedAt); err != nil {
		return err
	}
	r.Effects.StateChange = batch.StateChange{}
	return l.save(tx, r, func() {
		delete(l.leases, r.Attempt.TxnID)
		p.lease.keys.Committed()
	})
}

// refuseAborted asks the file, since memory does not yet know of an abort in the same transaction.
func refuseAborted(tx sqldb.Tx, run int64, abortAfter int) error {
	aborted, err := tx.Get([]any{new(int)}, `SELECT 1 FROM closed_runs WHERE run = ?1 AND aborted
		UNION ALL SELECT 1 FROM streaks WHERE run = ?1 AND ?2 > 0 AND cancelled >= ?2`, run, abortAfter)
	if aborted {
		return ledger.ErrAborted
	}
	return err
}

// countCancelled keeps the run's streak of cancelled parts, in commit order.
func countCancelled(tx sqldb.Tx, r *row) error {
	if r.Effects.AbortAfter == 0 {
		return nil
	}
	if r.Effects.Cancelled == "" {
		return tx.Exec(`DELETE FROM streaks WHERE run = ?`, r.Run)
	}
	var streak int
	_, err := tx.Get([]any{&streak}, `INSERT INTO streaks VALUES (?, 1) ON CONFLICT DO UPDATE SET cancelled = cancelled + 1 RETURNING cancelled`, r.Run)
	r.Aborts = streak == r.Effects.AbortAfter
	return err
}

func numberStaged(tx sqldb.Tx, r *row) error {
	r.Effects.Staged = slices.Clone(r.Effects.Staged)
	for i, staged := range r.Effects.Staged {
		if !staged.Numbered {
			continue
		}
		_, err := tx.Get([]any{&r.Effects.Staged[i].Sequence},
			`INSERT INTO agents (scope, agent, sequence) VALUES (?, ?, ? + 1)
			ON CONFLICT DO UPDATE SET sequence = max(sequence + 1, excluded.sequence) RETURNING sequence`, r.Scope, staged.Counter(), staged.After)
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
		until := l.now().Add(batch.LeaseTime)
		l.claims[r.Next], l.shipments[r.Next] = &claim{r.Scope, until}, until
	})
}
