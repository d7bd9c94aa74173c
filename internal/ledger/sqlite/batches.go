package sqlite

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/sqldb"
)

// row is the stored form of a batch.
type row struct {
	ledger.Batch
	// Block is where the latest attempt last said that it was.
	Block int64 `json:"block,omitempty"`
}

const selectBatches = `SELECT batch, EXISTS (SELECT 1 FROM closed_runs WHERE run = batch ->> 'run' AND aborted) FROM batches `

func (r *row) columns() []any { return []any{sqldb.JSON{Of: r}, &r.RunAborted} }

func load(r sqldb.Reader, txnID int64) (row, error) {
	var stored row
	found, err := r.Get(stored.columns(), selectBatches+`WHERE txn = ?`, txnID)
	if err == nil && !found {
		err = ledger.ErrNotFound
	}
	return stored, err
}

func save(tx sqldb.Tx, r row) error {
	return tx.Exec(`INSERT OR REPLACE INTO batches VALUES (?, ?, ?, ?, ?)`,
		r.Attempt.TxnID, r.Scope, r.Collector, r.Source.Key, sqldb.JSON{Of: r})
}

// update changes one stored batch.
func (l *Ledger) update(ctx context.Context, txnID int64, change func(sqldb.Tx, *row) error) (row, error) {
	return updateBy(ctx, l.db.Write, txnID, change)
}

func updateBy(ctx context.Context, write func(context.Context, func(sqldb.Tx) error) error, txnID int64, change func(sqldb.Tx, *row) error) (row, error) {
	var r row
	err := write(ctx, func(tx sqldb.Tx) (err error) {
		if r, err = load(tx.Reader, txnID); err != nil {
			return err
		}
		if err := change(tx, &r); err != nil {
			return err
		}
		return save(tx, r)
	})
	return r, err
}

func newRow(tx sqldb.Tx, claim ledger.Claim) (row, error) {
	r := row{Batch: ledger.Batch{Claim: claim, State: ledger.Open}}
	_, err := tx.Get([]any{&r.Attempt.TxnID}, `UPDATE identity SET last_txn = last_txn + 1 RETURNING last_txn`)
	return r, err
}

// view adds what is in memory to what is stored.
func (l *Ledger) view(r row) ledger.Batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.leases[r.Attempt.TxnID]
	r.Held = held != nil && held.live(l.now())
	r.Claimed = l.claims[r.Attempt.TxnID].live(l.now())
	r.Waiting = l.now().Before(l.shipments[r.Attempt.TxnID])
	r.Failure = l.failures[r.Attempt.TxnID]
	return r.Batch
}

// Batch implements [ledger.Ledger].
func (l *Ledger) Batch(ctx context.Context, txnID int64) (ledger.Batch, error) {
	r, err := load(l.db.Read(ctx), txnID)
	return l.view(r), err
}

// Batches implements [ledger.Ledger].
func (l *Ledger) Batches(ctx context.Context, scope ledger.Scope) ([]ledger.Batch, error) {
	var batches []ledger.Batch
	for r, err := range sqldb.Select(l.db.Read(ctx), (*row).columns, selectBatches+`WHERE scope = ? ORDER BY txn`, scope) {
		if err != nil {
			return nil, err
		}
		batches = append(batches, l.view(r))
	}
	return batches, nil
}

// MarkPublished implements [ledger.Ledger]. If a cut of power undoes it, or Forget, the
// batch is only published and disposed of again.
func (l *Ledger) MarkPublished(ctx context.Context, txnID int64) error {
	_, err := updateBy(ctx, l.db.WriteUnsynced, txnID, func(_ sqldb.Tx, r *row) error {
		if r.State == ledger.Open {
			return ledger.ErrBusy
		}
		r.State = ledger.Published
		return nil
	})
	if errors.Is(err, ledger.ErrNotFound) {
		return nil
	}
	return err
}

// Forget implements [ledger.Ledger].
func (l *Ledger) Forget(ctx context.Context, txnID int64) error {
	l.step.Lock()
	defer l.step.Unlock()
	return l.db.WriteUnsynced(ctx, func(tx sqldb.Tx) error {
		var r row
		if found, err := tx.Get(sqldb.AsJSON(&r), `DELETE FROM batches WHERE txn = ? RETURNING batch`, txnID); !found {
			return err
		}
		if r.State == ledger.Committed || !l.drop(txnID) {
			return ledger.ErrBusy
		}
		if err := tx.Exec(`DELETE FROM chunks WHERE txn = ? AND NOT logged`, txnID); err != nil || r.Collector != ledger.ECS || !r.Effects.Done {
			return err
		}
		return tx.Exec(`DELETE FROM marks WHERE scope = ? AND collector = ? AND source = ?`,
			r.Scope, r.Collector, r.Source.Key)
	})
}

// drop removes a batch from memory, unless an attempt holds it.
func (l *Ledger) drop(txnID int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.vacate(txnID) {
		return false
	}
	delete(l.claims, txnID)
	delete(l.shipments, txnID)
	delete(l.failures, txnID)
	return true
}
