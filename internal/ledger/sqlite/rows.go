package sqlite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/ledger"
)

// row is the stored form of a batch.
type row struct {
	ledger.Txn
	// Block is where the latest attempt last said that it was.
	Block int64 `json:"block,omitempty"`
}

type closedRun struct {
	id      int64
	aborted bool
}

// load reads what is kept in memory too.
func (l *Ledger) load(from sqldb.Reader) error {
	for stored, err := range sqldb.Select(from, sqldb.AsIs[[]byte], `SELECT batch FROM batches`) {
		r := new(row)
		if err == nil {
			err = json.Unmarshal(stored, r)
		}
		if err == nil {
			r.Part, err = batch.DecodePart(stored)
		}
		if err != nil {
			return fmt.Errorf("read the open batches: %w", err)
		}
		l.rows[r.Attempt.TxnID] = r
	}
	runs, runsErr := sqldb.Collect(sqldb.Select(from, func(r *closedRun) []any { return []any{&r.id, &r.aborted} }, `SELECT run, aborted FROM closed_runs`))
	for _, r := range runs {
		l.aborted[r.id] = r.aborted
	}
	return runsErr
}

// save stores a row, which must not change afterwards. Nobody sees it before the rest
// of its step has changed what is in memory.
func (l *Ledger) save(tx sqldb.Tx, r *row, rest func()) error {
	l.then(tx, func() { l.rows[r.Attempt.TxnID] = r; rest() })
	return tx.Exec(`INSERT INTO batches VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET batch = excluded.batch`,
		r.Attempt.TxnID, string(r.Scope), r.Collector, r.Source.Key, sqldb.JSON{Of: r})
}

// then changes what is in memory once a transaction has committed.
func (l *Ledger) then(tx sqldb.Tx, change func()) {
	tx.Then(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		change()
	})
}

// lockRows returns copies of some rows, which no other step changes until done is called.
func (l *Ledger) lockRows(txnIDs ...int64) (rows []*row, done func(), _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for done == nil {
		rows = nil
		var sources []sourceName
		for _, txnID := range txnIDs {
			r := l.rows[txnID]
			if r == nil {
				return nil, nil, ledger.ErrNotFound
			}
			rows = append(rows, new(*r))
			sources = append(sources, nameOf(r.Part))
		}
		done = l.locks.take(sources...)
	}
	return rows, done, nil
}

func (l *Ledger) lockRow(txnID int64) (_ *row, done func(), _ error) {
	rows, done, err := l.lockRows(txnID)
	if err != nil {
		return nil, nil, err
	}
	return rows[0], done, nil
}

// update changes one stored batch.
func (l *Ledger) update(ctx context.Context, txnID int64, change func(*row) error) error {
	return l.updateBy(ctx, l.db.Write, txnID, change)
}

func (l *Ledger) updateBy(ctx context.Context, write func(context.Context, func(sqldb.Tx) error) error, txnID int64, change func(*row) error) error {
	r, done, err := l.lockRow(txnID)
	if err != nil {
		return err
	}
	defer done()
	if err := change(r); err != nil {
		return err
	}
	return write(ctx, func(tx sqldb.Tx) error { return l.save(tx, r, func() {}) })
}

func newRow(tx sqldb.Tx, claim batch.Part) (*row, error) {
	r := &row{Txn: ledger.Txn{Part: claim, State: ledger.Open}}
	if err := tx.Exec(`UPDATE identity SET last_txn = last_txn + 1`); err != nil {
		return nil, err
	}
	_, err := tx.Get([]any{&r.Attempt.TxnID}, `SELECT last_txn FROM identity`)
	return r, err
}

// view adds what is only in memory to what is stored. The caller holds mu.
func (l *Ledger) view(r *row) ledger.Txn {
	b := r.Txn
	txnID := r.Attempt.TxnID
	now := l.now()
	held := l.leases[txnID]
	b.Leased = held != nil && held.live(now)
	b.Claimed = l.claims[txnID].live(now)
	b.Waiting = now.Before(l.shipments[txnID])
	b.Failure, b.RunAborted = l.failures[txnID], l.aborted[r.Run]
	return b
}

// Txn implements [ledger.Ledger].
func (l *Ledger) Txn(_ context.Context, txnID int64) (ledger.Txn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.rows[txnID]; r != nil {
		return l.view(r), nil
	}
	return ledger.Txn{}, ledger.ErrNotFound
}

// Txns implements [ledger.Ledger].
func (l *Ledger) Txns(_ context.Context, scope batch.Scope) (txns []ledger.Txn, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.rows {
		if r.Scope == scope {
			txns = append(txns, l.view(r))
		}
	}
	slices.SortFunc(txns, func(a, b ledger.Txn) int { return cmp.Compare(a.Attempt.TxnID, b.Attempt.TxnID) })
	return txns, nil
}

// SetPublication implements [ledger.Ledger].
func (l *Ledger) SetPublication(ctx context.Context, txnID int64, staged int, was, now ledger.Publication) error {
	return l.update(ctx, txnID, func(r *row) error {
		if stored := r.Publications[staged]; r.State != ledger.Committed || stored != was && stored != now {
			return ledger.ErrStale
		}
		all := map[int]ledger.Publication{}
		maps.Copy(all, r.Publications)
		all[staged] = now
		r.Publications = all
		return nil
	})
}

// MarkPublished implements [ledger.Ledger]. If a cut of power undoes it, or Forget, the
// batch is only published and disposed of again.
func (l *Ledger) MarkPublished(ctx context.Context, txnID int64) error {
	err := l.updateBy(ctx, l.db.WriteUnsynced, txnID, func(r *row) error {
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
	r, done, err := l.lockRow(txnID)
	if errors.Is(err, ledger.ErrNotFound) {
		return nil
	}
	defer done()
	l.mu.Lock()
	free := r.State != ledger.Committed && l.vacate(txnID)
	l.mu.Unlock()
	if !free {
		return ledger.ErrBusy
	}
	return l.db.WriteUnsynced(ctx, func(tx sqldb.Tx) error {
		l.then(tx, func() { l.drop(txnID) })
		if err := tx.Exec(`DELETE FROM batches WHERE txn = ?`, txnID); err != nil {
			return err
		}
		if err := tx.Exec(`DELETE FROM chunks WHERE txn = ? AND NOT logged`, txnID); err != nil || r.Replay == nil || !r.Effects.Done {
			return err
		}
		return tx.Exec(`DELETE FROM marks`+ofSource, r.Scope, r.Collector, r.Source.Key)
	})
}

// drop removes a batch from memory. The caller holds mu.
func (l *Ledger) drop(txnID int64) {
	delete(l.rows, txnID)
	delete(l.claims, txnID)
	delete(l.shipments, txnID)
	delete(l.failures, txnID)
}

type sourceName struct {
	scope          batch.Scope
	collector, key string
}

func nameOf(c batch.Part) sourceName { return sourceName{c.Scope, c.Collector, c.Source.Key} }

// locks lets one step at a time write the batches of a source. Those of other sources go
// on beside it, and can share its transaction. Its methods are called with the ledger's mu held.
type locks struct {
	taken map[sourceName]bool
	freed sync.Cond
}

// take locks all the sources, until done is called without mu. If one is taken, it
// waits for some lock to end and returns nil, since what the caller has seen may have changed.
func (t *locks) take(sources ...sourceName) (done func()) {
	if slices.ContainsFunc(sources, func(s sourceName) bool { return t.taken[s] }) {
		t.freed.Wait()
		return nil
	}
	for _, s := range sources {
		t.taken[s] = true
	}
	return func() {
		t.freed.L.Lock()
		defer t.freed.L.Unlock()
		for _, s := range sources {
			delete(t.taken, s)
		}
		t.freed.Broadcast()
	}
}

func (t *locks) awaitAll() {
	for len(t.taken) > 0 {
		t.freed.Wait()
	}
}
