package sqlite

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// claim is a collector's lease on a batch.
type claim struct {
	scope   batch.Scope
	expires time.Time
}

func (c *claim) live(now time.Time) bool { return c != nil && now.Before(c.expires) }

const ofSource = ` WHERE scope = ? AND collector = ? AND source = ?`

// Claim implements [ledger.Ledger].
func (l *Ledger) Claim(ctx context.Context, parts []batch.Part, seen map[string]*agent.Mark) (txns []ledger.Txn, _ error) {
	defer l.lockSources(parts)()
	rows, refusal := l.admitAll(ctx, parts, seen)
	if len(rows) == 0 {
		return nil, refusal
	}
	unwritten := len(rows)
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.admitted[parts[0].Scope] -= unwritten
	}()
	// The lease syncs this, before anything bears the TxnID.
	err := l.db.WriteUnsynced(ctx, func(tx sqldb.Tx) (err error) {
		for i, r := range rows {
			if r == nil {
				if r, err = newRow(tx, parts[i]); err != nil {
					return err
				}
			}
			err := l.save(tx, r, func() {
				l.admitted[r.Scope]--
				unwritten--
				txns = append(txns, l.grant(r))
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return txns, cmp.Or(err, refusal)
}

// admitAll returns the open row or nil for each part that can be claimed, up to the first that cannot.
func (l *Ledger) admitAll(ctx context.Context, parts []batch.Part, seen map[string]*agent.Mark) (rows []*row, _ error) {
	from := l.db.Read(ctx)
	limit, err := queueLimit(from, parts[0].Scope)
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		var mark *agent.Mark
		if _, err := from.Get(sqldb.AsJSON(&mark), `SELECT mark FROM marks`+ofSource, string(part.Scope), part.Collector, part.Source.Key); err != nil {
			return rows, err
		}
		r, err := l.admit(part, parts[:i], !part.LeavesMark() || reflect.DeepEqual(mark, seen[part.Source.Key]), limit)
		if err != nil {
			return rows, err
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func (l *Ledger) lockSources(claims []batch.Part) (done func()) {
	names := make([]sourceName, len(claims))
	for i, c := range claims {
		names[i] = nameOf(c)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for done == nil {
		done = l.locks.take(names...)
	}
	return done
}

// admit returns why a source cannot be claimed after some others, or else its open
// batch under the new claim, if it has one.
func (l *Ledger) admit(c batch.Part, after []batch.Part, sawMark bool, limit int) (*row, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := nameOf(c)
	known := l.oldestOf(name)
	_, closed := l.aborted[c.Run]
	switch {
	case known != nil && (known.State != ledger.Open || !l.takeOver(known.Attempt.TxnID)),
		slices.ContainsFunc(after, func(other batch.Part) bool { return nameOf(other) == name }):
		return nil, ledger.ErrBusy
	case !sawMark:
		return nil, ledger.ErrStale
	case closed && !c.Kind.IsLeftover():
		return nil, ledger.ErrClosed
	case limit > 0 && l.claimed(c.Scope)+l.admitted[c.Scope] >= limit:
		return nil, ledger.ErrFull
	case known != nil:
		known = new(*known)
		known.Part = c
	}
	l.admitted[c.Scope]++
	return known, nil
}

// oldestOf returns a source's first batch, or nil. The caller holds mu.
func (l *Ledger) oldestOf(source sourceName) (oldest *row) {
	for txnID, r := range l.rows {
		if r.Source.Key == source.key && nameOf(r.Part) == source && (oldest == nil || txnID < oldest.Attempt.TxnID) {
			oldest = r
		}
	}
	return oldest
}

// Reclaim implements [ledger.Ledger].
func (l *Ledger) Reclaim(_ context.Context, txnID int64) (ledger.Txn, error) {
	r, done, err := l.lockRow(txnID)
	if err != nil {
		return ledger.Txn{}, err
	}
	defer done()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.takeOver(txnID) {
		return ledger.Txn{}, ledger.ErrBusy
	}
	return l.grant(r), nil
}

// takeOver reports whether nobody works on a batch. The caller holds mu.
func (l *Ledger) takeOver(txnID int64) bool { return !l.claims[txnID].live(l.now()) && l.vacate(txnID) }

// grant gives a batch to a new collector, with no failure of the past. The caller holds mu.
func (l *Ledger) grant(r *row) ledger.Txn {
	l.claims[r.Attempt.TxnID] = &claim{r.Scope, l.now().Add(batch.LeaseTime)}
	delete(l.failures, r.Attempt.TxnID)
	return l.view(r)
}

// KeepClaim implements [ledger.Ledger].
func (l *Ledger) KeepClaim(_ context.Context, txnID int64, keep bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.claims[txnID]; c != nil && keep {
		c.expires = l.now().Add(batch.LeaseTime)
	} else if c != nil {
		c.expires = time.Time{}
	}
	return nil
}

// CloseRun implements [ledger.Ledger].
func (l *Ledger) CloseRun(ctx context.Context, run int64, abort bool) error {
	return l.db.Write(ctx, func(tx sqldb.Tx) error {
		l.then(tx, func() { l.aborted[run] = l.aborted[run] || abort })
		return tx.Exec(`INSERT INTO closed_runs VALUES (?1, ?2) ON CONFLICT DO UPDATE SET aborted = ?2 WHERE ?2 > aborted`, run, abort)
	})
}

// ForgetRun implements [ledger.Ledger].
func (l *Ledger) ForgetRun(ctx context.Context, run int64) error {
	return l.db.Write(ctx, func(tx sqldb.Tx) error {
		l.then(tx, func() { delete(l.aborted, run) })
		return tx.Exec(`DELETE FROM closed_runs WHERE run = ?1; DELETE FROM streaks WHERE run = ?1`, run)
	})
}

// LimitQueue implements [ledger.Ledger].
func (l *Ledger) LimitQueue(ctx context.Context, scope batch.Scope, limit int) error {
	return l.db.Exec(ctx, `INSERT OR REPLACE INTO queue_limits VALUES (?, ?)`, scope, limit)
}

// Queue implements [ledger.Ledger].
func (l *Ledger) Queue(ctx context.Context, scope batch.Scope) (ledger.Queue, error) {
	limit, err := queueLimit(l.db.Read(ctx), scope)
	l.mu.Lock()
	defer l.mu.Unlock()
	return ledger.Queue{Size: l.claimed(scope), Limit: limit}, err
}

func queueLimit(from sqldb.Reader, scope batch.Scope) (limit int, err error) {
	_, err = from.Get([]any{&limit}, `SELECT batches FROM queue_limits WHERE scope = ?`, scope)
	return limit, err
}

// claimed counts the claims of a scope that have not run out. The caller holds mu.
func (l *Ledger) claimed(scope batch.Scope) (count int) {
	now := l.now()
	for _, c := range l.claims {
		if c.scope == scope && c.live(now) {
			count++
		}
	}
	return count
}
