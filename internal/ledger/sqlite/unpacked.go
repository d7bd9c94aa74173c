package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// bytesPerMove bounds the memory for the states' data.
const bytesPerMove = 8 << 20

// packStates is the migration of the states that were stored one to a row. It is one transaction.
func packStates(ctx context.Context, db *sqldb.DB) error {
	if found, err := db.Read(ctx).Get([]any{new(int)}, `SELECT 1 FROM unpacked_states LIMIT 1`); !found {
		return err
	}
	err := db.Write(ctx, func(tx sqldb.Tx) error {
		logs, err := sqldb.Collect(sqldb.Select(tx.Reader, func(ps *packs) []any { return []any{&ps.scope, &ps.log} },
			`SELECT DISTINCT scope, agent FROM unpacked_states`))
		if err != nil {
			return err
		}
		for _, ps := range logs {
			if err := ps.takeUnpacked(tx); err != nil {
				return err
			}
		}
		return tx.Exec(`DELETE FROM unpacked_states`)
	})
	if err != nil {
		return fmt.Errorf("upgrade the keyed state: %w", err)
	}
	return nil
}

// takeUnpacked goes in the order of the hashes, so that it writes each pack once.
func (ps packs) takeUnpacked(tx sqldb.Tx) error {
	type row struct{ id, hash int64 }
	var rows []row
	var key string
	for r, err := range sqldb.Select(tx.Reader, func(r *row) []any { return []any{&r.id, &key} },
		`SELECT id, key FROM unpacked_states WHERE scope = ? AND agent = ?`, ps.scope, ps.log) {
		if err != nil {
			return err
		}
		rows = append(rows, row{r.id, keyed.HashOf(key)})
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.hash, b.hash) })

	for len(rows) > 0 {
		var states []agent.State
		for size := 0; size < bytesPerMove && len(rows) > 0; rows = rows[1:] {
			var s agent.State
			var due int64
			if _, err := tx.Get([]any{&s.Key, &s.Records, &due, &s.Data}, `SELECT key, records, due, data FROM unpacked_states WHERE id = ?`, rows[0].id); err != nil {
				return err
			}
			s.Due = time.UnixMilli(due)
			states = append(states, s)
			size += len(s.Key) + len(s.Data)
		}
		if err := ps.change(tx, nil, states); err != nil {
			return err
		}
	}
	return nil
}
