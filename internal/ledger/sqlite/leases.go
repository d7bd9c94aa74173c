package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/dedupe"
	keys "github.com/weir/weir/internal/state/dedupe/sqlite"
	"github.com/weir/weir/pkg/agent"
)

// lease is an attempt that has not ended.
type lease struct {
	attempt agent.Attempt
	expires time.Time
	block   int64
	// committing keeps the lease alive while its commit is being written.
	committing bool
	keys       *keys.Claims
}

func (a *lease) live(now time.Time) bool { return a.committing || now.Before(a.expires) }

// find returns the lease of an attempt. The caller holds mu.
func (l *Ledger) find(attempt agent.Attempt) (*lease, error) {
	if held := l.leases[attempt.TxnID]; held != nil && held.attempt == attempt {
		return held, nil
	}
	return nil, batch.ErrFenced
}

// end ends an attempt that did not commit. The caller holds mu.
func (l *Ledger) end(held *lease) {
	delete(l.leases, held.attempt.TxnID)
	held.keys.GiveUp()
}

// vacate ends a batch's attempt if its lease has run out, and reports whether the
// batch is now free. The caller holds mu.
func (l *Ledger) vacate(txnID int64) bool {
	if held := l.leases[txnID]; held != nil {
		if held.live(l.now()) {
			return false
		}
		l.end(held)
	}
	return true
}

// KeepShipment implements [ledger.Ledger].
func (l *Ledger) KeepShipment(_ context.Context, txnID int64, keep bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.rows[txnID]; r == nil || r.State != ledger.Open {
		return ledger.ErrStale
	}
	delete(l.shipments, txnID)
	if keep {
		l.shipments[txnID] = l.now().Add(batch.LeaseTime)
	}
	return nil
}

// Lease implements [ledger.Ledger].
func (l *Ledger) Lease(ctx context.Context, holder string, txnIDs ...int64) (leased []ledger.Txn, _ error) {
	l.keys.Sweep(ctx)
	rows, done, err := l.lockRows(txnIDs...)
	if err != nil {
		return nil, err
	}
	defer done()
	if err := l.vacateAll(rows); err != nil {
		return nil, err
	}
	for _, r := range rows {
		if r.Running {
			r.Crashes.Add(r.Block)
		}
		r.Attempt.Number++
		r.Running = true
		r.Block = 0
		r.Holder = holder
	}
	err = l.db.Write(ctx, func(tx sqldb.Tx) error {
		for _, r := range rows {
			if err := l.save(tx, r, func() { leased = append(leased, l.begin(r)) }); err != nil {
				return err
			}
		}
		return nil
	})
	return leased, err
}

func (l *Ledger) vacateAll(rows []*row) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range rows {
		if r.State != ledger.Open {
			return ledger.ErrStale
		}
		if !l.vacate(r.Attempt.TxnID) {
			return ledger.ErrBusy
		}
	}
	return nil
}

// begin gives a row's attempt its lease. The caller holds mu.
func (l *Ledger) begin(r *row) ledger.Txn {
	txnID := r.Attempt.TxnID
	held := &lease{attempt: r.Attempt, expires: l.now().Add(batch.LeaseTime)}
	held.keys = l.keys.Begin(r.Scope, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.leases[txnID] != held || l.vacate(txnID)
	})
	l.leases[txnID] = held
	delete(l.failures, txnID)
	delete(l.shipments, txnID)
	return l.view(r)
}

// ClaimKeys implements [dedupe.Store].
func (l *Ledger) ClaimKeys(ctx context.Context, attempt agent.Attempt, set dedupe.Set, claims []agent.KeyClaim) error {
	l.mu.Lock()
	held, err := l.find(attempt)
	l.mu.Unlock()
	if err != nil {
		return err
	}
	return held.keys.Claim(ctx, set, claims)
}

// Renew implements [ledger.Ledger].
func (l *Ledger) Renew(ctx context.Context, attempt agent.Attempt, block int64) error {
	moved, err := l.extend(attempt, block)
	if err != nil || !moved {
		return err
	}
	return l.update(ctx, attempt.TxnID, func(r *row) error {
		if r.Attempt != attempt {
			return batch.ErrFenced
		}
		r.Block = block
		return nil
	})
}

func (l *Ledger) extend(attempt agent.Attempt, block int64) (moved bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held, err := l.find(attempt)
	if err != nil {
		return false, err
	}
	if l.aborted[l.rows[attempt.TxnID].Run] {
		return false, ledger.ErrAborted
	}
	moved = held.block != block
	held.expires, held.block = l.now().Add(batch.LeaseTime), block
	return moved, nil
}

// Release implements [ledger.Ledger].
func (l *Ledger) Release(ctx context.Context, attempt agent.Attempt, failure *ledger.Failure) error {
	err := l.update(ctx, attempt.TxnID, func(r *row) error {
		if r.Attempt != attempt {
			return batch.ErrFenced
		}
		r.Running = false
		// Memory changes even if the write fails, as it does on a full disk.
		l.mu.Lock()
		defer l.mu.Unlock()
		l.failures[attempt.TxnID] = failure
		if held, err := l.find(attempt); err == nil {
			l.end(held)
		}
		return nil
	})
	if errors.Is(err, batch.ErrFenced) || errors.Is(err, ledger.ErrNotFound) {
		return nil
	}
	return err
}

// Cancel implements [ledger.Ledger].
func (l *Ledger) Cancel(ctx context.Context, txnID int64, reason string) error {
	return l.update(ctx, txnID, func(r *row) error {
		if r.State != ledger.Open {
			return ledger.ErrStale
		}
		r.Running, r.Cancel = false, reason
		l.mu.Lock()
		defer l.mu.Unlock()
		if held := l.leases[txnID]; held != nil {
			l.end(held)
		}
		return nil
	})
}
