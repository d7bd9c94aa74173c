package sqlite

import (
	"context"
	"iter"
	"strings"

	"github.com/weir/weir/internal/sqlitedb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// StageEntries implements [store.ECS].
func (s *Store) StageEntries(ctx context.Context, attempt agent.Attempt, pieces []store.Piece) error {
	return s.db.Write(ctx, func(tx sqlitedb.Tx) error {
		for _, piece := range pieces {
			err := tx.Exec(`INSERT INTO pieces VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
				attempt.TxnID, attempt.Number, piece.Number, piece.Part, piece.Data)
			if entry := piece.Entry; err == nil && entry != nil {
				err = tx.Exec(`INSERT INTO entries (txn, attempt, number, state, scope, run, kind, code, entry)
					VALUES (?, ?, ?, 'staged', ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
					attempt.TxnID, attempt.Number, piece.Number,
					entry.Scope, entry.Run, entry.Kind, entry.Cause().Code, sqlitedb.JSON{Of: entry})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// SettleEntries implements [store.ECS].
func (s *Store) SettleEntries(ctx context.Context, winner agent.Attempt) error {
	return s.db.Write(ctx, func(tx sqlitedb.Tx) error {
		return settle(tx, winner,
			`UPDATE entries SET state = 'open' WHERE txn = ? AND attempt = ? AND state = 'staged'`,
			`DELETE FROM entries WHERE txn = ? AND attempt != ? AND state = 'staged'`,
			`DELETE FROM pieces WHERE txn = ?1 AND attempt != ?2
				AND NOT EXISTS (SELECT 1 FROM entries WHERE txn = ?1 AND attempt = pieces.attempt)`)
	})
}

// settle runs statements whose parameters are a TxnID and the attempt that won.
func settle(tx sqlitedb.Tx, winner agent.Attempt, statements ...string) error {
	for _, statement := range statements {
		if err := tx.Exec(statement, winner.TxnID, winner.Number); err != nil {
			return err
		}
	}
	return nil
}

// Entries implements [store.ECS].
func (s *Store) Entries(ctx context.Context, filter store.Filter) iter.Seq2[store.Entry, error] {
	columns := func(e *store.Entry) []any {
		return []any{sqlitedb.JSON{Of: e}, &e.ID, &e.Attempt.TxnID, &e.Attempt.Number, &e.Number, &e.BoundTo}
	}
	condition, args := where(filter)
	return sqlitedb.Select(s.db.Read(ctx), columns,
		`SELECT entry, id, txn, attempt, number, bound_to FROM entries INDEXED BY open_entries
		WHERE `+condition+` ORDER BY id`, args...)
}

func where(filter store.Filter) (string, []any) {
	terms, args := []string{`state = 'open'`}, []any(nil)
	add := func(wanted bool, term string, values ...any) {
		if wanted {
			terms, args = append(terms, term), append(args, values...)
		}
	}
	add(filter.Scope != "", `scope = ?`, filter.Scope)
	add(filter.Runs != nil, `run IN (SELECT value FROM json_each(?))`, sqlitedb.JSON{Of: filter.Runs})
	add(filter.Code != "", `code = ?`, filter.Code)
	add(filter.Kinds != nil, `kind IN (SELECT value FROM json_each(?))`, sqlitedb.JSON{Of: filter.Kinds})
	add(filter.BoundTo != "", `bound_to = ?`, filter.BoundTo)
	add(filter.Bound, `bound_to > ''`)
	return strings.Join(terms, " AND "), args
}

// Content implements [store.ECS].
func (s *Store) Content(ctx context.Context, entry store.Entry) iter.Seq2[[]byte, error] {
	return sqlitedb.Select(s.db.Read(ctx), func(data *[]byte) []any { return []any{data} },
		`SELECT data FROM pieces WHERE txn = ? AND attempt = ? AND number = ? ORDER BY part`,
		entry.Attempt.TxnID, entry.Attempt.Number, entry.Number)
}

// Bind implements [store.ECS].
func (s *Store) Bind(ctx context.Context, key string, filter store.Filter, limit int) (bound int, err error) {
	condition, args := where(filter)
	err = s.db.Write(ctx, func(tx sqlitedb.Tx) error {
		err := tx.Exec(`UPDATE entries SET bound_to = ? WHERE id IN
			(SELECT id FROM entries WHERE bound_to = '' AND `+condition+` ORDER BY id LIMIT ?)`,
			append(append([]any{key}, args...), limit)...)
		if err == nil {
			_, err = tx.Get([]any{&bound}, `SELECT changes()`)
		}
		return err
	})
	return bound, err
}

// Unbind implements [store.ECS].
func (s *Store) Unbind(ctx context.Context, key string) error {
	return s.db.Exec(ctx, `UPDATE entries SET bound_to = '' WHERE state = 'open' AND bound_to = ?`, key)
}

// CloseEntries implements [store.ECS].
func (s *Store) CloseEntries(ctx context.Context, key string, txnID int64) error {
	return s.db.Exec(ctx, `UPDATE entries SET state = 'closed', replayed_by = ? WHERE state = 'open' AND bound_to = ?`,
		txnID, key)
}
