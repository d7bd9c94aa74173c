package sqlite

import (
	"context"
	"reflect"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/sqldb"
	"github.com/weir/weir/pkg/agent"
)

// claim is a collector's lease on a batch.
type claim struct {
	scope   ledger.Scope
	expires time.Time
}

func (c *claim) live(now time.Time) bool { return c != nil && now.Before(c.expires) }

const ofSource = ` WHERE scope = ? AND collector = ? AND source = ?`

// Claim implements [ledger.Ledger].
func (l *Ledger) Claim(ctx context.Context, c ledger.Claim, seen *agent.Mark) (ledger.Batch, error) {
	l.step.Lock()
	defer l.step.Unlock()
	var r row
	// The lease syncs this, before anything bears the TxnID.
	err := l.db.WriteUnsynced(ctx, func(tx sqldb.Tx) error {
		known, err := tx.Get(sqldb.AsJSON(&r), `SELECT batch FROM batches`+ofSource+` ORDER BY txn`, c.Scope, c.Collector, c.Source.Key)
		if err != nil {
			return err
		}
		if known && (r.State != ledger.Open || !l.takeOver(r.Attempt.TxnID)) {
			return ledger.ErrBusy
		}
		if err := l.admit(tx.Reader, c, seen); err != nil {
			return err
		}
		if !known {
			if r, err = newRow(tx, c); err != nil {
				return err
			}
		}
		r.Claim = c
		return save(tx, r)
	})
	if err != nil {
		return ledger.Batch{}, err
	}
	return l.grant(r), nil
}

// admit returns the reason, if there is one, why a source that is free cannot be claimed.
func (l *Ledger) admit(from sqldb.Reader, c ledger.Claim, seen *agent.Mark) error {
	var mark *agent.Mark
	if _, err := from.Get(sqldb.AsJSON(&mark), `SELECT mark FROM marks`+ofSource, c.Scope, c.Collector, c.Source.Key); err != nil {
		return err
	}
	closed, err := from.Get([]any{new(int64)}, `SELECT run FROM closed_runs WHERE run = ?`, c.Run)
	if err != nil {
		return err
	}
	queue, err := l.queue(from, c.Scope)
	switch {
	case err != nil:
		return err
	case !reflect.DeepEqual(mark, seen):
		return ledger.ErrStale
	case closed && !c.Carried():
		return ledger.ErrClosed
	case queue.Limit > 0 && queue.Size >= queue.Limit:
		return ledger.ErrFull
	}
	return nil
}

// Reclaim implements [ledger.Ledger].
func (l *Ledger) Reclaim(ctx context.Context, txnID int64) (ledger.Batch, error) {
	l.step.Lock()
	defer l.step.Unlock()
	r, err := load(l.db.Read(ctx), txnID)
	if err != nil {
		return ledger.Batch{}, err
	}
	if !l.takeOver(txnID) {
		return ledger.Batch{}, ledger.ErrBusy
	}
	return l.grant(r), nil
}

// takeOver reports whether nobody works on a batch.
func (l *Ledger) takeOver(txnID int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.claims[txnID].live(l.now()) && l.vacate(txnID)
}

// grant gives a batch to a new collector, with no failure of the past.
func (l *Ledger) grant(r row) ledger.Batch {
	l.mu.Lock()
	l.claims[r.Attempt.TxnID] = &claim{r.Scope, l.now().Add(ledger.LeaseTime)}
	delete(l.failures, r.Attempt.TxnID)
	l.mu.Unlock()
	return l.view(r)
}

// KeepClaim implements [ledger.Ledger].
func (l *Ledger) KeepClaim(_ context.Context, txnID int64, keep bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.claims[txnID]; c != nil && keep {
		c.expires = l.now().Add(ledger.LeaseTime)
	} else if c != nil {
		c.expires = time.Time{}
	}
	return nil
}

// CloseRun implements [ledger.Ledger].
func (l *Ledger) CloseRun(ctx context.Context, run int64, abort bool) error {
	return l.db.Exec(ctx, `INSERT INTO closed_runs VALUES (?1, ?2) ON CONFLICT DO UPDATE SET aborted = ?2 WHERE ?2 > aborted`, run, abort)
}

// ForgetRun implements [ledger.Ledger].
func (l *Ledger) ForgetRun(ctx context.Context, run int64) error {
	return l.db.Exec(ctx, `DELETE FROM closed_runs WHERE run = ?1; DELETE FROM streaks WHERE run = ?1`, run)
}

// LimitQueue implements [ledger.Ledger].
func (l *Ledger) LimitQueue(ctx context.Context, scope ledger.Scope, limit int) error {
	return l.db.Exec(ctx, `INSERT OR REPLACE INTO queue_limits VALUES (?, ?)`, scope, limit)
}

// Queue implements [ledger.Ledger].
func (l *Ledger) Queue(ctx context.Context, scope ledger.Scope) (ledger.Queue, error) {
	return l.queue(l.db.Read(ctx), scope)
}

func (l *Ledger) queue(from sqldb.Reader, scope ledger.Scope) (queue ledger.Queue, err error) {
	_, err = from.Get([]any{&queue.Limit}, `SELECT batches FROM queue_limits WHERE scope = ?`, scope)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.claims {
		if c.scope == scope && c.live(l.now()) {
			queue.Size++
		}
	}
	return queue, err
}
