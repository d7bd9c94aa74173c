package sqlstore

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/weir/weir/internal/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// writeBatch keeps two receivers of one batch's messages apart.
func (s *Store) writeBatch(ctx context.Context, attempt agent.Attempt, change func(sqldb.Tx) error) error {
	return s.writeAlone(ctx, fmt.Sprint("batch ", attempt.TxnID), change)
}

// StageEntries implements [store.ECS].
func (s *Store) StageEntries(ctx context.Context, attempt agent.Attempt, pieces []store.Piece) error {
	var contents, entries [][]any
	for _, piece := range pieces {
		contents = append(contents, []any{attempt.TxnID, attempt.Number, piece.Number, piece.Part, piece.Data})
		if entry := piece.Entry; entry != nil {
			entries = append(entries, []any{
				attempt.TxnID, attempt.Number, piece.Number, piece.Part + 1, "staged",
				entry.Scope, entry.Run, entry.Kind, []byte(entry.Cause().Code), sqldb.JSON{Of: entry},
			})
		}
	}
	return s.writeBatch(ctx, attempt, func(tx sqldb.Tx) error {
		if err := tx.InsertNew(`pieces`, contents); err != nil {
			return err
		}
		return tx.InsertNew(`entries (txn, attempt, number, parts, state, scope, run, kind, code, entry)`, entries)
	})
}

// SettleEntries implements [store.ECS].
func (s *Store) SettleEntries(ctx context.Context, winner agent.Attempt) (whole int64, err error) {
	err = s.writeBatch(ctx, winner, func(tx sqldb.Tx) error {
		err := settle(tx, winner,
			`UPDATE entries SET state = 'open' WHERE txn = $1 AND attempt = $2 AND state = 'staged'`,
			`DELETE FROM entries WHERE txn = $1 AND attempt != $2 AND state = 'staged'`,
			`DELETE FROM pieces WHERE txn = $1 AND attempt != $2
				AND NOT EXISTS (SELECT 1 FROM entries WHERE txn = $1 AND attempt = pieces.attempt)`)
		if err == nil {
			_, err = tx.Get([]any{&whole}, `SELECT count(*) FROM entries e WHERE txn = $1 AND attempt = $2
				AND (parts = 1 OR parts = (SELECT count(*) FROM pieces WHERE txn = $1 AND attempt = $2 AND number = e.number))`,
				winner.TxnID, winner.Number)
		}
		return err
	})
	return whole, err
}

// settle runs statements whose parameters are a TxnID and the attempt that won.
func settle(tx sqldb.Tx, winner agent.Attempt, statements ...string) error {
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
		return []any{sqldb.JSON{Of: e}, &e.ID, &e.Attempt.TxnID, &e.Attempt.Number, &e.Number, &e.BoundTo}
	}
	condition, args := where(filter)
	return sqldb.Select(s.db.Read(ctx), columns,
		`SELECT entry, id, txn, attempt, number, bound_to FROM entries WHERE `+condition+` AND `+paged("id", filter.Page), args...)
}

// CountEntries implements [store.ECS].
func (s *Store) CountEntries(ctx context.Context, filter store.Filter) ([]store.Count, error) {
	condition, args := where(filter)
	columns := func(c *store.Count) []any { return []any{&c.Scope, &c.Run, &c.Code, &c.BoundTo, &c.Entries} }
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), columns, `SELECT scope, run, coalesce(code, ''), bound_to, count(*)
		FROM entries WHERE `+condition+` GROUP BY run, scope, code, bound_to ORDER BY run, code, bound_to`, args...))
}

func where(filter store.Filter) (string, sqldb.Args) {
	terms, args := []string{`state = 'open'`}, sqldb.Args{}
	if filter.Scope != "" {
		terms = append(terms, `scope = `+args.Add(filter.Scope))
	}
	if len(filter.Runs) > 0 {
		terms = append(terms, `run IN `+numbers(filter.Runs))
	}
	if filter.Code != "" {
		terms = append(terms, `code = `+args.Add([]byte(filter.Code)))
	}
	if len(filter.Kinds) > 0 {
		terms = append(terms, `kind IN `+sqldb.List(&args, filter.Kinds))
	}
	if filter.BoundTo != "" {
		terms = append(terms, `bound_to = `+args.Add(filter.BoundTo))
	}
	if filter.Bound {
		terms = append(terms, `bound_to > ''`)
	}
	return strings.Join(terms, " AND "), args
}

// numbers spells a list that may be longer than a statement's parameters can.
func numbers(list []int64) string {
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ", ") + ")"
}

// Content implements [store.ECS].
func (s *Store) Content(ctx context.Context, entry store.Entry) iter.Seq2[[]byte, error] {
	return sqldb.Select(s.db.Read(ctx), func(data *[]byte) []any { return []any{data} },
		`SELECT data FROM pieces WHERE txn = $1 AND attempt = $2 AND number = $3 ORDER BY part`,
		entry.Attempt.TxnID, entry.Attempt.Number, entry.Number)
}

// Bind implements [store.ECS].
func (s *Store) Bind(ctx context.Context, key string, filter store.Filter, limit int) (bound int, err error) {
	condition, args := where(filter)
	statement := `UPDATE entries SET bound_to = ` + args.Add(key) + ` WHERE id IN
		(SELECT id FROM entries WHERE bound_to = '' AND ` + condition + ` ORDER BY id LIMIT ` + args.Add(limit) + `)`
	err = s.writeAlone(ctx, "bind", func(tx sqldb.Tx) error {
		err := tx.Exec(statement, args...)
		if err == nil {
			_, err = tx.Get([]any{&bound}, `SELECT count(*) FROM entries WHERE state = 'open' AND bound_to = $1`, key)
		}
		return err
	})
	return bound, err
}

// CloseEntries implements [store.ECS].
func (s *Store) CloseEntries(ctx context.Context, key string, txnID int64) error {
	return s.db.Exec(ctx, `UPDATE entries SET state = 'closed', replayed_by = $1 WHERE state = 'open' AND bound_to = $2`,
		txnID, key)
}
