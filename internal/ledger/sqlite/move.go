package sqlite

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
)

// MoveScope implements [ledger.Ledger].
func (l *Ledger) MoveScope(ctx context.Context, from, to batch.Scope) error {
	if err := l.dropIndexes(ctx, from); err != nil {
		return err
	}
	return l.db.Write(ctx, func(tx sqldb.Tx) error {
		for _, table := range []string{"marks", "agents", "key_packs", "queue_limits", "chunks", "states"} {
			if err := tx.Exec(`UPDATE OR REPLACE `+table+` SET scope = ? WHERE scope = ?`, to, from); err != nil {
				return err
			}
		}
		return tx.Exec(`UPDATE chunks SET chunk = json_set(chunk, '$.scope', scope) WHERE scope = ?`, to)
	})
}

// dropIndexes forgets the duplicate keys of a scope everywhere but in their packs.
func (l *Ledger) dropIndexes(ctx context.Context, scope batch.Scope) error {
	agents, err := sqldb.Collect(sqldb.Select(l.db.Read(ctx), sqldb.AsIs[string], `SELECT agent FROM agents WHERE scope = ?`, scope))
	for _, agent := range agents {
		path, pathErr := l.indexPath(l.db.Read(ctx), indexName, keySetName{scope, agent})
		err = errors.Join(err, pathErr, removeIfThere(path))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, set := range l.keySets {
		if name.scope == scope {
			err = errors.Join(err, set.close())
			delete(l.keySets, name)
		}
	}
	return err
}
