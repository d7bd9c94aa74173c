package sqlite

import (
	"context"
	"reflect"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/sqlitedb"
	"github.com/weir/weir/pkg/agent"
)

// row is the stored form of a batch.
type row struct {
	ledger.Batch
	// Running means that the latest attempt was neither released nor committed.
	Running bool `json:"running,omitempty"`
	// Block is where that attempt last said that it was.
	Block int64 `json:"block,omitempty"`
}

func load(r sqlitedb.Reader, txnID int64) (row, error) {
	var stored row
	found, err := r.Get(sqlitedb.AsJSON(&stored), `SELECT batch FROM batches WHERE txn = ?`, txnID)
	if err == nil && !found {
		err = ledger.ErrNotFound
	}
	return stored, err
}

func save(tx sqlitedb.Tx, r row) error {
	return tx.Exec(`INSERT OR REPLACE INTO batches VALUES (?, ?, ?, ?, ?)`,
		r.Attempt.TxnID, r.Scope, r.Collector, r.Source.Key, sqlitedb.JSON{Of: r})
}

// update changes one stored batch.
func (l *Ledger) update(ctx context.Context, txnID int64, change func(sqlitedb.Tx, *row) error) (row, error) {
	var r row
	err := l.db.Write(ctx, func(tx sqlitedb.Tx) (err error) {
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

func newRow(tx sqlitedb.Tx, claim ledger.Claim) (row, error) {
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
	for r, err := range sqlitedb.Select(l.db.Read(ctx), sqlitedb.AsJSON[row],
		`SELECT batch FROM batches WHERE scope = ? ORDER BY txn`, scope) {
		if err != nil {
			return nil, err
		}
		batches = append(batches, l.view(r))
	}
	return batches, nil
}

// Claim implements [ledger.Ledger].
func (l *Ledger) Claim(ctx context.Context, claim ledger.Claim, seen *agent.Mark) (ledger.Batch, error) {
	l.step.Lock()
	defer l.step.Unlock()
	var r row
	err := l.db.Write(ctx, func(tx sqlitedb.Tx) error {
		const ofSource = ` WHERE scope = ? AND collector = ? AND source = ?`
		source := []any{claim.Scope, claim.Collector, claim.Source.Key}
		known, err := tx.Get(sqlitedb.AsJSON(&r), `SELECT batch FROM batches`+ofSource+` ORDER BY txn`, source...)
		if err != nil {
			return err
		}
		if known && (r.State != ledger.Open || !l.takeOver(r.Attempt.TxnID)) {
			return ledger.ErrBusy
		}
		var mark *agent.Mark
		if _, err := tx.Get(sqlitedb.AsJSON(&mark), `SELECT mark FROM marks`+ofSource, source...); err != nil {
			return err
		}
		if !reflect.DeepEqual(mark, seen) {
			return ledger.ErrStale
		}
		if !known {
			if r, err = newRow(tx, claim); err != nil {
				return err
			}
		}
		r.Claim = claim
		return save(tx, r)
	})
	if err != nil {
		return ledger.Batch{}, err
	}
	return r.Batch, l.KeepClaim(ctx, r.Attempt.TxnID, true)
}

// takeOver reports whether nobody works on a batch, and if so clears its past.
func (l *Ledger) takeOver(txnID int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.now().Before(l.claims[txnID]) || !l.vacate(txnID) {
		return false
	}
	delete(l.failures, txnID)
	return true
}

// KeepClaim implements [ledger.Ledger].
func (l *Ledger) KeepClaim(_ context.Context, txnID int64, keep bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if keep {
		l.claims[txnID] = l.now().Add(ledger.LeaseTime)
	} else {
		delete(l.claims, txnID)
	}
	return nil
}

// MarkPublished implements [ledger.Ledger].
func (l *Ledger) MarkPublished(ctx context.Context, txnID int64) error {
	_, err := l.update(ctx, txnID, func(_ sqlitedb.Tx, r *row) error {
		if r.State == ledger.Open {
			return ledger.ErrBusy
		}
		r.State = ledger.Published
		return nil
	})
	return err
}

// Forget implements [ledger.Ledger].
func (l *Ledger) Forget(ctx context.Context, txnID int64) error {
	l.step.Lock()
	defer l.step.Unlock()
	return l.db.Write(ctx, func(tx sqlitedb.Tx) error {
		var r row
		if found, err := tx.Get(sqlitedb.AsJSON(&r), `DELETE FROM batches WHERE txn = ? RETURNING batch`, txnID); !found {
			return err
		}
		if r.State == ledger.Committed || !l.drop(txnID) {
			return ledger.ErrBusy
		}
		if r.Collector != ledger.ECS || !r.Effects.Done {
			return nil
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
	delete(l.failures, txnID)
	return true
}
