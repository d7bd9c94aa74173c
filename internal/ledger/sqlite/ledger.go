// Package sqlite is the ledger of one machine. Only the process that holds the data
// folder's lock changes it, so leases live in memory and end with that process. Others may
// open it to read, and see the batches as they were then.
package sqlite

import (
	"context"
	"embed"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/ledger"
	keys "github.com/weir/weir/internal/state/dedupe/sqlite"
	"github.com/weir/weir/pkg/agent"
)

//go:embed migrations
var migrations embed.FS

// Ledger implements [ledger.Ledger].
type Ledger struct {
	db   *sqldb.DB
	now  func() time.Time
	keys *keys.Keys

	// mu guards what is in memory, and is never held while the file is read or written.
	mu sync.Mutex
	// rows and aborted, which has the closed runs, repeat what the file holds.
	rows    map[int64]*row
	aborted map[int64]bool
	locks   locks

	claims    map[int64]*claim    // by TxnID, as are the next three
	shipments map[int64]time.Time // when each runs out
	failures  map[int64]*ledger.Failure
	leases    map[int64]*lease
	// admitted counts, by scope, the claims that are being written.
	admitted map[batch.Scope]int
	statuses map[string]status

	listing atomic.Pointer[listing]
}

// Open opens or creates the ledger at path.
func Open(ctx context.Context, path string, now func() time.Time) (*Ledger, error) {
	db, err := sqldb.OpenSQLite(ctx, path, migrations)
	if err != nil {
		return nil, err
	}
	if err := packStates(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	l := &Ledger{
		db:        db,
		keys:      keys.New(db, path, now),
		now:       now,
		rows:      map[int64]*row{},
		aborted:   map[int64]bool{},
		claims:    map[int64]*claim{},
		shipments: map[int64]time.Time{},
		failures:  map[int64]*ledger.Failure{},
		leases:    map[int64]*lease{},
		statuses:  map[string]status{},
		admitted:  map[batch.Scope]int{},
	}
	l.locks = locks{taken: map[sourceName]bool{}, freed: sync.Cond{L: &l.mu}}
	if err := l.load(db.Read(ctx)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return l, nil
}

// Close ends all attempts, waits for any index of keys that is being written, and closes the ledger's file.
func (l *Ledger) Close() error {
	l.mu.Lock()
	l.locks.awaitAll()
	clear(l.leases)
	l.mu.Unlock()
	return errors.Join(l.keys.Close(), l.db.Close())
}

// Identity implements [ledger.Ledger].
func (l *Ledger) Identity(ctx context.Context) (ledger.Identity, error) {
	var identity ledger.Identity
	_, err := l.db.Read(ctx).Get([]any{&identity.ID, &identity.LastTxnID}, `SELECT id, last_txn FROM identity`)
	return identity, err
}

// Marks implements [ledger.Ledger].
func (l *Ledger) Marks(ctx context.Context, scope batch.Scope, collector string) ([]agent.Mark, error) {
	return sqldb.Collect(sqldb.Select(l.db.Read(ctx), sqldb.AsJSON[agent.Mark],
		`SELECT mark FROM marks WHERE scope = ? AND collector = ? ORDER BY source`, scope, collector))
}

// ForgetMark implements [ledger.Ledger].
func (l *Ledger) ForgetMark(ctx context.Context, scope batch.Scope, collector string, mark agent.Mark) error {
	return l.db.Exec(ctx, `DELETE FROM marks`+ofSource+` AND mark = ? AND NOT EXISTS
		(SELECT 1 FROM batches WHERE scope = ?1 AND collector = ?2 AND source = ?3)`, scope, collector, mark.Key, sqldb.JSON{Of: mark})
}

// Agents implements [ledger.Ledger].
func (l *Ledger) Agents(ctx context.Context, scope batch.Scope) ([]string, error) {
	return sqldb.Collect(sqldb.Select(l.db.Read(ctx), sqldb.AsIs[string], `SELECT agent FROM agents WHERE scope = ? AND meaning != '' ORDER BY agent`, scope))
}

// Backup writes a copy of the ledger's file.
func (l *Ledger) Backup(ctx context.Context, path string) error { return l.db.CopyTo(ctx, path) }

// DuplicateKeys returns them, for what only a data folder needs.
func (l *Ledger) DuplicateKeys() *keys.Keys { return l.keys }

// SkipTo implements [ledger.Ledger].
func (l *Ledger) SkipTo(ctx context.Context, lastTxnID int64) error {
	return l.db.Exec(ctx, `UPDATE identity SET last_txn = max(last_txn, ?)`, lastTxnID)
}

// DeclareState implements [ledger.Ledger].
func (l *Ledger) DeclareState(ctx context.Context, scope batch.Scope, meanings map[string]string, force bool) error {
	return l.db.Write(ctx, func(tx sqldb.Tx) error {
		stored := sqldb.Select(tx.Reader,
			func(e *ledger.StateChangeError) []any { return []any{&e.Agent, &e.Was} },
			`SELECT agent, meaning FROM agents a WHERE scope = ? AND meaning != '' AND (sequence > 0 OR
				EXISTS (SELECT 1 FROM marks WHERE scope = a.scope AND collector = a.agent) OR
				EXISTS (SELECT 1 FROM chunks WHERE logged AND scope = a.scope AND agent = a.agent) OR
				EXISTS (SELECT 1 FROM state_packs WHERE scope = a.scope AND agent = a.agent) OR
				EXISTS (SELECT 1 FROM agents WHERE scope = a.scope AND instr(agent, a.agent || '/') = 1) OR
				EXISTS (SELECT 1 FROM key_packs WHERE scope = a.scope AND agent = a.agent))
			ORDER BY agent`, scope)
		for change, err := range stored {
			if err != nil {
				return err
			}
			change.Now = meanings[change.Agent]
			if change.Now != change.Was && !force {
				return &change
			}
		}
		if err := tx.Exec(`UPDATE agents SET meaning = '' WHERE scope = ?`, scope); err != nil {
			return err
		}
		for name, meaning := range meanings {
			err := tx.Exec(`INSERT INTO agents (scope, agent, meaning) VALUES (?, ?, ?)
				ON CONFLICT DO UPDATE SET meaning = excluded.meaning`, scope, name, meaning)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// MoveScope implements [ledger.Ledger].
func (l *Ledger) MoveScope(ctx context.Context, from, to batch.Scope) error {
	if err := l.keys.DropIndexes(ctx, from); err != nil {
		return err
	}
	return l.db.Write(ctx, func(tx sqldb.Tx) error {
		for _, table := range []string{"marks", "agents", "key_packs", "queue_limits", "chunks", "state_packs"} {
			if err := tx.Exec(`UPDATE OR REPLACE `+table+` SET scope = ? WHERE scope = ?`, to, from); err != nil {
				return err
			}
		}
		return tx.Exec(`UPDATE chunks SET chunk = json_set(chunk, '$.scope', scope) WHERE scope = ?`, to)
	})
}

type status struct {
	content []byte
	until   time.Time
}

// SetStatus implements the store of package status.
func (l *Ledger) SetStatus(_ context.Context, key string, content []byte, life time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.statuses[key] = status{content, l.now().Add(life)}
	return nil
}

// Statuses implements the store of package status.
func (l *Ledger) Statuses(_ context.Context, prefix string) (map[string][]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := map[string][]byte{}
	for key, n := range l.statuses {
		if !l.now().Before(n.until) {
			delete(l.statuses, key)
		} else if strings.HasPrefix(key, prefix) {
			found[key] = n.content
		}
	}
	return found, nil
}
