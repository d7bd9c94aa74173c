package sqlite

import (
	"context"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
)

// MoveScope implements [ledger.Ledger].
func (l *Ledger) MoveScope(ctx context.Context, from, to batch.Scope) error {
	if err := l.keys.DropIndexes(ctx, from); err != nil {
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
