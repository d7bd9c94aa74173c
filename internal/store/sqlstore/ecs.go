package sqlstore

import (
	"context"
	"fmt"
	"iter"
	"math"
	"path"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// writeBatch keeps two receivers of one batch's messages apart.
func (s *Store) writeBatch(ctx context.Context, attempt agent.Attempt, change func(sqldb.Tx) error) error {
	return s.writeAlone(ctx, fmt.Sprint("batch ", attempt.TxnID), change)
}

// StageEntries implements [store.ECS].
func (s *Store) StageEntries(ctx context.Context, attempt agent.Attempt, pieces []batch.Piece) error {
	var contents, entries [][]any
	var signer signer
	for _, piece := range pieces {
		contents = append(contents, []any{attempt.TxnID, attempt.Number, piece.Number, piece.Revision, piece.Part, piece.Data})
		if e := piece.Entry; e != nil {
			folder, file := path.Split(e.Source)
			entries = append(entries, append([]any{
				attempt.TxnID, attempt.Number, piece.Number, piece.Part + 1, "staged", e.Scope.Workflow(), e.Scope.Context(), e.Run,
				e.Time.UnixMicro(), e.Kind, e.Agent, e.Tries, []byte(e.Cause().Code), []byte(folder), []byte(file), e.Offset, sqldb.JSON{Of: e},
			}, signer.sign(e, piece.Data)...))
		}
	}
	return s.writeBatch(ctx, attempt, func(tx sqldb.Tx) error {
		if err := tx.InsertNew(`pieces`, contents); err != nil {
			return err
		}
		return tx.InsertNew(`entries (txn, attempt, number, parts, state, workflow, context, run,
			time, kind, agent, tries, code, folder, file, start, entry, word0, word1, word2, word3)`, entries)
	})
}

const isStaged = ` AND state || '' = 'staged'` // the batch is the better index

// FinaliseEntries implements [store.ECS].
func (s *Store) FinaliseEntries(ctx context.Context, winner agent.Attempt) (whole int64, err error) {
	err = s.writeBatch(ctx, winner, func(tx sqldb.Tx) error {
		if err := openEntries(tx, winner); err != nil {
			return err
		}
		if err := dropLostEntries(tx, winner); err != nil {
			return err
		}
		_, err := tx.Get([]any{&whole}, `SELECT count(*) FROM entries e WHERE txn = $1 AND attempt = $2 AND (parts = 1 OR parts =
			(SELECT count(*) FROM pieces WHERE txn = $1 AND attempt = $2 AND number = e.number AND revision = e.revision))`,
			winner.TxnID, winner.Number)
		return err
	})
	return whole, err
}

// openEntries goes in steps, so that neither the memory nor the time of a statement grows with the batch.
func openEntries(tx sqldb.Tx, winner agent.Attempt) error {
	for after := int64(math.MinInt64); after < math.MaxInt64; {
		last := int64(math.MaxInt64)
		many, err := tx.Get([]any{&last}, `SELECT number FROM entries WHERE txn = $1 AND attempt = $2 AND number > $3
			ORDER BY number LIMIT 1 OFFSET $4`, winner.TxnID, winner.Number, after, entriesPerChange)
		if many {
			err = tx.Large()
		}
		if err != nil {
			return err
		}
		// Once some have an outcome, whatever is staged is a repeat of what has been pruned.
		err = tx.Exec(`UPDATE entries SET state = 'open' WHERE txn = $1 AND attempt = $2 AND number > $3 AND number <= $4`+isStaged+`
			AND NOT EXISTS (SELECT 1 FROM fates WHERE txn = $1)`, winner.TxnID, winner.Number, after, last)
		if err != nil {
			return err
		}
		after = last
	}
	return nil
}

func dropLostEntries(tx sqldb.Tx, winner agent.Attempt) error {
	for _, lost := range []struct{ table, where string }{
		{"entries", isStaged},
		{"pieces", ` AND NOT EXISTS (SELECT 1 FROM entries WHERE txn = $1 AND attempt = pieces.attempt)`},
	} {
		statement := `DELETE FROM ` + lost.table + ` WHERE (txn, attempt, number) IN
			(SELECT txn, attempt, number FROM ` + lost.table + ` WHERE txn = $1 AND attempt != $2` + lost.where + ` LIMIT $3)`
		if err := deleteInSteps(tx, statement, winner.TxnID, winner.Number, entriesPerChange); err != nil {
			return err
		}
	}
	return nil
}

// deleteInSteps repeats a statement that is limited to [entriesPerChange], until none is left.
func deleteInSteps(tx sqldb.Tx, statement string, args ...any) error {
	for {
		deleted, err := tx.Count(statement, args...)
		if err != nil || deleted < entriesPerChange {
			return err
		}
		if err := tx.Large(); err != nil {
			return err
		}
	}
}

const entryFields = `entry, id, txn, attempt, number, bound_to, state, revision, closed, replayed_by`

func entryColumns(e *batch.Entry) []any {
	return []any{sqldb.JSON{Of: e}, &e.ID, &e.Attempt.TxnID, &e.Attempt.Number, &e.Number, &e.BoundTo, &e.State, &e.Revision, moment{&e.Closed}, &e.ReplayedBy, &e.Data}
}

// Entries implements [store.ECS].
func (s *Store) Entries(ctx context.Context, filter store.Filter) iter.Seq2[batch.Entry, error] {
	c, data := matching(filter), "NULL"
	if filter.WithData {
		data = `(SELECT data FROM pieces p WHERE e.parts = 1 AND (p.txn, p.attempt, p.number, p.revision) = (e.txn, e.attempt, e.number, e.revision))`
	}
	return sqldb.Select(s.db.Read(ctx), entryColumns, `SELECT `+entryFields+`, `+data+` FROM entries e WHERE `+c.paged("id", filter.Page), c.args...)
}

// CountEntries implements [store.ECS].
func (s *Store) CountEntries(ctx context.Context, filter store.Filter) ([]store.Count, error) {
	c := matching(filter)
	columns := func(c *store.Count) []any { return []any{&c.Scope, &c.Run, &c.Code, &c.BoundTo, &c.Entries} }
	// The inner groups are in the order of an index, so that no entry is sorted.
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), columns, `SELECT workflow || '@' || context, run, coalesce(code, ''), bound_to, CAST(sum(n) AS BIGINT)
		FROM (SELECT workflow, context, run, code, bound_to, count(*) AS n FROM entries WHERE `+c.String()+`
			GROUP BY kind, workflow, context, run, code, bound_to) AS by_kind
		GROUP BY run, code, bound_to, workflow, context ORDER BY run, code, bound_to`, c.args...))
}

func matching(filter store.Filter) *condition {
	c := within(filter.Place, filter.Span, "run")
	state := "state"
	if filter.TxnID != 0 || filter.BoundTo != "" {
		state += " || ''" // those have the better indexes
	}
	oneOf(c, state, filter.States)
	if len(filter.States) == 0 && filter.ReplayedBy == 0 {
		c.terms = append(c.terms, `state = 'open'`) // a literal, or no partial index would serve
	}
	c.among("id", filter.IDs)
	oneOf(c, "kind", filter.Kinds)
	folder, file := path.Split(filter.Source)
	c.add(filter.Code != "", "code =", []byte(filter.Code))
	c.add(filter.Agent != "", "agent =", plain(filter.Agent))
	c.add(folder != "", "folder =", []byte(folder))
	c.add(file != "", "file =", []byte(file))
	if filter.Tag != "" {
		// A stored replay may have tags that name no revision.
		tag := `CAST(` + c.args.Add(plain(filter.Tag)) + ` AS TEXT)`
		c.terms = append(c.terms, `EXISTS (SELECT 1 FROM tags WHERE tags.entry = id AND tag IN (`+tag+`, `+tag+` || '/' || CAST(revision AS TEXT)))`)
	}
	for _, probes := range filter.Probes {
		c.mayHold(probes)
	}
	c.add(filter.TxnID != 0, "txn =", filter.TxnID)
	c.add(filter.ReplayedBy != 0, "state = 'replayed' AND replayed_by =", filter.ReplayedBy) // a literal, for the partial index
	c.add(filter.Offset != nil, "start =", filter.Offset)
	c.add(filter.TriesBelow > 0, "tries <", filter.TriesBelow)
	c.add(filter.BoundTo != "", "bound_to != '' AND bound_to =", filter.BoundTo) // a literal, for the partial index
	c.add(filter.Bound, "bound_to >", "")
	return c
}

// Content implements [store.ECS].
func (s *Store) Content(ctx context.Context, entry batch.Entry) iter.Seq2[[]byte, error] {
	if entry.Data != nil {
		return func(yield func([]byte, error) bool) { yield(entry.Data, nil) }
	}
	return sqldb.Select(s.db.Read(ctx), sqldb.AsIs[[]byte],
		`SELECT data FROM pieces WHERE txn = $1 AND attempt = $2 AND number = $3 AND revision = $4 ORDER BY part`,
		entry.Attempt.TxnID, entry.Attempt.Number, entry.Number, entry.Revision)
}

// Changes implements [store.ECS].
func (s *Store) Changes(ctx context.Context, id int64) ([]store.Change, error) {
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[store.Change], `SELECT change FROM changes WHERE entry = $1 ORDER BY id`, id))
}

// Parent implements [store.ECS]. It is the same record of the same source, or else the
// cancelled batch that held it.
func (s *Store) Parent(ctx context.Context, entry batch.Entry) (parent batch.Entry, err error) {
	_, file := path.Split(entry.Source)
	const replayed = `SELECT ` + entryFields + `, NULL FROM entries WHERE state = 'replayed' AND replayed_by = $1`
	found, err := s.db.Read(ctx).Get(entryColumns(&parent), replayed+` AND start = $2 AND file = $3`, entry.Attempt.TxnID, entry.Offset, []byte(file))
	if err == nil && !found {
		found, err = s.db.Read(ctx).Get(entryColumns(&parent), replayed+` AND kind = 'batch'`, entry.Attempt.TxnID)
	}
	return parent, required(found, err)
}
