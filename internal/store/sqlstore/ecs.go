package sqlstore

import (
	"context"
	"fmt"
	"iter"
	"math"
	"path"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// writeBatch keeps two receivers of one batch's messages apart.
func (s *Store) writeBatch(ctx context.Context, attempt agent.Attempt, change func(sqldb.Tx) error) error {
	return s.writeAlone(ctx, fmt.Sprint("batch ", attempt.TxnID), change)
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
		_, err := tx.Get([]any{&whole}, `SELECT coalesce(sum(members), 0) FROM entries e WHERE txn = $1 AND attempt = $2 AND (parts = 1 OR parts =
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
	err := deleteInSteps(tx, `DELETE FROM packs WHERE id IN (SELECT id FROM entries JOIN packs USING (id) WHERE txn = $1 AND attempt != $2`+isStaged+` LIMIT $3)`,
		winner.TxnID, winner.Number, entriesPerChange)
	if err != nil {
		return err
	}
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

// Entries implements [store.ECS].
func (s *Store) Entries(ctx context.Context, filter store.Filter) iter.Seq2[batch.Entry, error] {
	return func(yield func(batch.Entry, error) bool) {
		found := newSearch(filter, true)
		left := filter.Limit
		for r, err := range found.walk(s.db.Read(ctx), matching(filter)) {
			if err != nil {
				yield(batch.Entry{}, err)
				return
			}
			for entry, err := range found.entriesOf(&r) {
				left--
				if !yield(entry, err) || err != nil || left == 0 {
					return
				}
			}
		}
	}
}

// CountEntries implements [store.ECS].
func (s *Store) CountEntries(ctx context.Context, filter store.Filter) ([]store.Count, error) {
	if dividesPacks(filter) {
		filter.WithData = false
		filter.Page = store.Page{}
		return newSearch(filter, false).count(s.db.Read(ctx))
	}
	c := matching(filter)
	columns := func(c *store.Count) []any { return []any{&c.Scope, &c.Run, &c.Code, &c.BoundTo, &c.Entries} }
	// The inner groups are in the order of an index, so that no entry is sorted.
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), columns, `SELECT workflow || '@' || context, run, coalesce(code, ''), bound_to, CAST(sum(n) AS BIGINT)
		FROM (SELECT workflow, context, run, code, bound_to, sum(members) AS n FROM entries e WHERE `+c.String()+`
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
	c.holdsAny(filter.IDs)
	oneOf(c, "kind", filter.Kinds)
	folder, file := path.Split(filter.Source)
	c.add(filter.Code != "", "code =", []byte(filter.Code))
	for _, code := range filter.ExceptCodes {
		c.add(true, "coalesce(code, '') !=", []byte(code))
	}
	c.add(filter.Agent != "", "agent =", plain(filter.Agent))
	c.add(folder != "", "folder =", []byte(folder))
	c.add(file != "", "file =", []byte(file))
	if filter.Tag != "" {
		// A stored replay may have tags that name no revision.
		tag := `CAST(` + c.args.Add(plain(filter.Tag)) + ` AS TEXT)`
		c.hasTag = `tags.entry BETWEEN e.id AND e.id + e.members - 1 AND tag IN (` + tag + `, ` + tag + ` || '/' || CAST(e.revision AS TEXT))`
		c.terms = append(c.terms, `EXISTS (SELECT 1 FROM tags WHERE `+c.hasTag+`)`)
	}
	for _, probes := range filter.Probes {
		c.mayHold(probes)
	}
	c.add(filter.TxnID != 0, "txn =", filter.TxnID)
	c.add(filter.ReplayedBy != 0, "state = 'replayed' AND replayed_by =", filter.ReplayedBy) // a literal, for the partial index
	c.add(filter.Offset != nil, "start <=", filter.Offset)
	c.add(filter.Offset != nil, "start + reach >=", filter.Offset)
	c.add(filter.TriesBelow > 0, "tries <", filter.TriesBelow)
	c.add(filter.BoundTo != "", "bound_to != '' AND bound_to =", filter.BoundTo) // a literal, for the partial index
	c.add(filter.Bound, "bound_to >", "")
	return c
}

// rowOf selects the ID of the row that has an entry, if any has.
func rowOf(id string) string { return `(SELECT max(id) FROM entries WHERE id <= ` + id + `)` }

// holdsAny keeps the rows that may have one of some entries.
func (c *condition) holdsAny(ids []int64) {
	if len(ids) > 0 {
		values := strings.ReplaceAll(numbers(ids), ", ", "), (")
		c.terms = append(c.terms, `id IN (WITH wanted (entry) AS (VALUES `+values+`) SELECT `+rowOf("wanted.entry")+` FROM wanted)`)
	}
}

// Content implements [store.ECS].
func (s *Store) Content(ctx context.Context, entry batch.Entry) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		data, err := entry.Data, error(nil)
		if data == nil && entry.Revision == 0 { // the pack comes first, since content only ever leaves one
			data, err = packedContent(s.db.Read(ctx), entry.ID)
		}
		if data != nil || err != nil {
			yield(data, err)
			return
		}
		sqldb.Select(s.db.Read(ctx), sqldb.AsIs[[]byte],
			`SELECT data FROM pieces WHERE txn = $1 AND attempt = $2 AND number = $3 AND revision = $4 ORDER BY part`,
			entry.Attempt.TxnID, entry.Attempt.Number, entry.Number, entry.Revision)(yield)
	}
}

// packedContent returns nil unless the entry is in a pack.
func packedContent(from sqldb.Reader, id int64) ([]byte, error) {
	var r row
	found, err := from.Get([]any{&r.first.ID, &r.members, &r.contents},
		`SELECT id, members, contents FROM entries JOIN packs USING (id) WHERE id = `+rowOf("$1")+` AND id + members > $1`, id)
	if !found {
		return nil, err
	}
	all, err := decodeContents(r.contents, r.members)
	if err != nil {
		return nil, fmt.Errorf("read ECS entry %d: %w", id, err)
	}
	return all.of(int(id - r.first.ID)), nil
}

// Changes implements [store.ECS]. Those of a pack are of each member.
func (s *Store) Changes(ctx context.Context, id int64) ([]store.Change, error) {
	return sqldb.Collect(sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[store.Change],
		`SELECT change FROM changes WHERE entry = (SELECT id FROM entries WHERE id = `+rowOf("$1")+` AND id + members > $1) ORDER BY id`, id))
}

// Parent implements [store.ECS]. It is the same record of the same source, or else the
// cancelled batch that held it.
func (s *Store) Parent(ctx context.Context, entry batch.Entry) (batch.Entry, error) {
	_, file := path.Split(entry.Source)
	for _, filter := range []store.Filter{{Offset: &entry.Offset, Source: file}, {Kinds: []batch.EntryKind{batch.BatchEntry}}} {
		filter.ReplayedBy = entry.Attempt.TxnID
		found := newSearch(filter, true)
		for r, err := range found.rows(s.db.Read(ctx), matching(filter), "") {
			if err != nil {
				return batch.Entry{}, err
			}
			for parent, err := range found.entriesOf(&r) {
				return parent, err
			}
		}
	}
	return batch.Entry{}, store.ErrNotFound
}
