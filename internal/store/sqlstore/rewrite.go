package sqlstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// column is one that can be rewritten, with the key of its table and a value below all of those.
type column struct {
	table, name, key string
	before           any
	isBinary         bool
	// perRead bounds the memory of a read.
	perRead int
}

// texts lists staged events before those that they become.
var texts = []struct {
	store.TextKind
	column
}{
	{store.EventText, column{"staged_events", "event", "place", 0, false, 1000}},
	{store.EventText, column{"events", "event", "place", 0, false, 1000}},
	{store.ChangeText, column{"changes", "change", "id", 0, false, 1000}},
	{store.RunText, column{"runs", "run", "id", 0, false, 100}},
	{store.RunText, column{"runs", "progress", "id", 0, false, 1000}},
	{store.RunText, column{"runs", "summary", "id", 0, false, 1000}},
	{store.KeywordsText, column{"runs", "keywords", "id", 0, false, 1000}},
	{store.DocumentText, column{"documents", "content", "name", "", true, 10}},
}

// RewriteTexts implements [store.Rewriter].
func (s *Store) RewriteTexts(ctx context.Context, rewrite func(store.TextKind, []byte) ([]byte, error)) error {
	for _, of := range texts {
		err := s.rewrite(ctx, of.column, func(_ any, text []byte) ([]byte, error) { return rewrite(of.TextKind, text) })
		if err != nil {
			return err
		}
	}
	return nil
}

// RewriteFiles implements [store.Rewriter].
func (s *Store) RewriteFiles(ctx context.Context, rewrite func(string, []byte) ([]byte, error)) error {
	return s.rewrite(ctx, column{"files", "content", "checksum", "", true, 1}, func(checksum any, content []byte) ([]byte, error) {
		return rewrite(fmt.Sprint(checksum), content)
	})
}

func (s *Store) rewrite(ctx context.Context, c column, rewrite func(key any, content []byte) ([]byte, error)) error {
	type row struct {
		key     any
		content []byte
	}
	query := fmt.Sprintf(`SELECT %s, %s FROM %s WHERE %[1]s > $1 ORDER BY %[1]s LIMIT %[4]d`, c.key, c.name, c.table, c.perRead)
	statement := fmt.Sprintf(`UPDATE %s SET %s = $1 WHERE %s = $2 AND %[2]s = $3`, c.table, c.name, c.key)
	for after := c.before; ; {
		rows, err := sqldb.Collect(sqldb.Select(s.db.Read(ctx), func(r *row) []any { return []any{&r.key, &r.content} }, query, after))
		if err != nil || len(rows) == 0 {
			return err
		}
		after = rows[len(rows)-1].key

		var changes [][]any
		for _, r := range rows {
			switch now, err := rewrite(r.key, r.content); {
			case err != nil:
				return err
			case bytes.Equal(now, r.content):
			case c.isBinary:
				changes = append(changes, []any{now, r.key, r.content})
			default:
				changes = append(changes, []any{string(now), r.key, string(r.content)})
			}
		}
		if changes == nil {
			continue
		}
		err = s.db.Write(ctx, func(tx sqldb.Tx) error {
			return sqldb.ExecEach(tx, statement, changes, func(args []any) []any { return args })
		})
		if err != nil {
			return err
		}
	}
}

// ChangeAudit implements [store.Rewriter].
func (s *Store) ChangeAudit(ctx context.Context, txnID int64, change func(*batch.Audit) error) error {
	return s.writeAlone(ctx, fmt.Sprint("batch ", txnID), func(tx sqldb.Tx) error {
		var audit batch.Audit
		found, err := tx.Get(sqldb.AsJSON(&audit), `SELECT audit FROM audits WHERE txn = $1`, txnID)
		if !found {
			return err
		}
		if err := change(&audit); err != nil {
			return err
		}
		return tx.Exec(`UPDATE audits SET audit = $1 WHERE txn = $2`, sqldb.JSON{Of: audit}, txnID)
	})
}

// contentsPerRead is in rows. Each of their revisions may bring a whole piece.
const contentsPerRead = 100

// revisedRow is a row with the data of one of its revisions.
type revisedRow struct {
	row
	revision int64
}

// Contents implements [store.Rewriter].
func (s *Store) Contents(ctx context.Context) iter.Seq2[store.Content, error] {
	query := `SELECT ` + rowFields + `,
		CASE WHEN EXISTS (SELECT 1 FROM pieces WHERE txn = p.txn AND attempt = p.attempt AND number = p.number AND revision = p.revision AND part = 1)
		THEN NULL ELSE p.data END, ` + fromPack(true, "descriptions") + `, NULL, ` + fromPack(true, "contents") + `, NULL, coalesce(p.revision, e.revision)
		FROM (SELECT * FROM entries WHERE id > $1 AND state || '' != 'staged' ORDER BY id LIMIT $2) e
		LEFT JOIN pieces p ON members = 1 AND p.txn = e.txn AND p.attempt = e.attempt AND p.number = e.number AND p.part = 0 ORDER BY e.id, p.revision`
	columns := func(r *revisedRow) []any { return append(rowColumns(&r.row), &r.revision) }
	return func(yield func(store.Content, error) bool) {
		all := newSearch(store.Filter{}, true)
		for after := int64(0); ; {
			rows, err := sqldb.Collect(sqldb.Select(s.db.Read(ctx), columns, query, after, contentsPerRead))
			if err != nil {
				yield(store.Content{}, err)
			}
			if len(rows) == 0 {
				return
			}
			for _, r := range rows {
				for entry, err := range all.entriesOf(&r.row) {
					entry.Revision = r.revision
					if !yield(store.Content{Entry: entry, Latest: r.first.Revision}, err) || err != nil {
						return
					}
					after = entry.ID
				}
			}
		}
	}
}

// ReplaceContent implements [store.Rewriter].
func (s *Store) ReplaceContent(ctx context.Context, was store.Content, now store.Revision) error {
	const ofRevision = ` WHERE txn = $1 AND attempt = $2 AND number = $3 AND revision = $4`
	return s.correct(ctx, func(tx sqldb.Tx) error {
		if err := isolate(tx, []int64{was.ID}); err != nil {
			return err
		}
		err := required(tx.Get([]any{new(int)}, `SELECT 1 FROM entries WHERE id = $1 AND revision = $2 AND state = $3 AND bound_to = $4`,
			was.ID, was.Latest, was.State, was.BoundTo))
		if err != nil {
			return err
		}
		if was.Revision == was.Latest {
			if err := describeAnew(tx, was.ID, now); err != nil {
				return err
			}
		}
		if now.Parts == 0 {
			return nil
		}
		if err := tx.Exec(`DELETE FROM pieces`+ofRevision, was.Attempt.TxnID, was.Attempt.Number, was.Number, was.Revision); err != nil {
			return err
		}
		return tx.Exec(`UPDATE pieces SET revision = $5`+ofRevision, was.Attempt.TxnID, was.Attempt.Number, was.Number, now.Next, was.Revision)
	})
}

func describeAnew(tx sqldb.Tx, id int64, now store.Revision) error {
	folder, file := path.Split(now.Source)
	err := tx.Exec(`UPDATE entries SET entry = $1, code = $2, folder = $3, file = $4 WHERE id = $5`,
		sqldb.JSON{Of: now.Entry}, []byte(now.Cause().Code), []byte(folder), []byte(file), id)
	if err != nil || now.Parts == 0 {
		return err
	}
	// The old signature would tell of the identifier, and hide the stand-in from a search.
	words := signature.Any
	return tx.Exec(`UPDATE entries SET parts = $1, word0 = $2, word1 = $3, word2 = $4, word3 = $5 WHERE id = $6`,
		now.Parts, words[0], words[1], words[2], words[3], id)
}

// ReplaceTrail implements [store.Rewriter]. Even a large page goes into its row, so that it changes with its filter.
func (s *Store) ReplaceTrail(ctx context.Context, id store.PageID, page trail.Page) error {
	return s.db.Exec(ctx, `UPDATE trails SET keys = $1, notes = $2 WHERE txn = $3 AND attempt = $4 AND page = $5`,
		[]byte(page.Filter), page.Notes, id.TxnID, id.Number, id.Page)
}

// CutTrail implements [store.Rewriter].
func (s *Store) CutTrail(ctx context.Context, from store.PageID) error {
	return s.db.Exec(ctx, `DELETE FROM trails WHERE txn = $1 AND attempt = $2 AND page >= $3`, from.TxnID, from.Number, from.Page)
}

// renumbering is above the number of any page that an attempt stages.
const renumbering = 1 << 40

// ReplaceUsagePage implements [store.Rewriter].
func (s *Store) ReplaceUsagePage(ctx context.Context, id store.PageID, data []byte) error {
	next := id
	next.Page += renumbering
	data, err := s.placePage(usagePages, next, data)
	if err != nil {
		return fmt.Errorf("write a page of usage again: %w", err)
	}
	return s.writeAlone(ctx, "usage", func(tx sqldb.Tx) error {
		changed, err := tx.Count(`UPDATE usage_pages SET page = $1, data = $2 WHERE txn = $3 AND attempt = $4 AND page = $5`,
			next.Page, data, id.TxnID, id.Number, id.Page)
		return required(changed == 1, err)
	})
}

// Purge implements [store.Rewriter].
func (s *Store) Purge(ctx context.Context) error {
	if err := errors.Join(s.sweepPages(ctx, usagePages, true), s.sweepPages(ctx, trailPages, true)); err != nil {
		return err
	}
	return s.db.Purge(ctx, "documents", "runs", "files", "entries", "packs", "pieces", "changes", "staged_events", "events", "audits", "trails", "usage_pages")
}
