package sqlstore

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// correct runs a change to open entries, after any other.
func (s *Store) correct(ctx context.Context, change func(sqldb.Tx) error) error {
	return s.writeAlone(ctx, "open entries", change)
}

// Bind implements [store.ECS].
func (s *Store) Bind(ctx context.Context, key string, filter store.Filter, limit int) (int, error) {
	var bound int64
	err := s.correct(ctx, func(tx sqldb.Tx) error {
		c, tries := matching(filter), 0
		free := ` FROM entries WHERE bound_to = '' AND ` + c.String()
		found, err := tx.Get([]any{&tries}, `SELECT tries`+free+` ORDER BY id LIMIT 1`, c.args...)
		if found {
			statement := `UPDATE entries SET bound_to = ` + c.args.Add(key) + ` WHERE id IN
				(SELECT id` + free + ` AND tries = ` + c.args.Add(tries) + ` ORDER BY id LIMIT ` + c.args.Add(limit) + `)`
			bound, err = tx.Count(statement, c.args...)
		}
		return err
	})
	return int(bound), err
}

// Unbind implements [store.ECS].
func (s *Store) Unbind(ctx context.Context, key string) error {
	return s.correct(ctx, func(tx sqldb.Tx) error {
		return tx.Exec(`UPDATE entries SET bound_to = '' WHERE bound_to = $1 AND state = 'open'`, key)
	})
}

// CloseEntries implements [store.ECS].
func (s *Store) CloseEntries(ctx context.Context, key string, txnID int64) error {
	return s.correct(ctx, func(tx sqldb.Tx) error {
		_, err := closeAs(tx, batch.EntryReplayed, matching(store.Filter{BoundTo: key}), txnID)
		return err
	})
}

// closeAs closes entries, and adds them to the outcomes of the batches that they came from.
func closeAs(tx sqldb.Tx, state batch.EntryState, c *condition, replayedBy int64) (int64, error) {
	counts := map[batch.EntryState]string{batch.EntryReplayed: `count(*), 0`, batch.EntryDiscarded: `0, count(*)`}[state]
	err := tx.Exec(`INSERT INTO fates SELECT txn, `+counts+` FROM entries WHERE kind != 'deferred' AND `+c.String()+` GROUP BY txn
		ON CONFLICT (txn) DO UPDATE SET replayed = fates.replayed + excluded.replayed, discarded = fates.discarded + excluded.discarded`, c.args...)
	if err != nil {
		return 0, err
	}
	statement := `UPDATE entries SET state = ` + c.args.Add(state) + `, closed = ` + c.args.Add(time.Now().UnixMicro()) +
		`, replayed_by = ` + c.args.Add(replayedBy) + ` WHERE ` + c.String()
	return tx.Count(statement, c.args...)
}

// entriesPerChange keeps a transaction short, so that commits go on beside a large change.
const entriesPerChange = 5000

// Discard implements [store.ECS].
func (s *Store) Discard(ctx context.Context, filter store.Filter, change store.Change) (total int64, err error) {
	filter.States, filter.Page = nil, store.Page{Limit: entriesPerChange}
	for more := true; more && err == nil; {
		err = s.correct(ctx, func(tx sqldb.Tx) error {
			c := matching(filter)
			ids, err := sqldb.Collect(sqldb.Select(tx.Reader, sqldb.AsIs[int64], `SELECT id FROM entries WHERE bound_to = '' AND `+c.paged("id", filter.Page), c.args...))
			more = len(ids) > 0
			if !more {
				return err
			}
			filter.After = ids[len(ids)-1]
			if err := tx.Exec(`INSERT INTO changes (entry, change) SELECT id, $1 FROM entries WHERE id IN `+numbers(ids), sqldb.JSON{Of: change}); err != nil {
				return err
			}
			closed, err := closeAs(tx, batch.EntryDiscarded, &condition{terms: []string{"id IN " + numbers(ids)}}, 0)
			total += closed
			return err
		})
	}
	return total, err
}

// Revise implements [store.ECS].
func (s *Store) Revise(ctx context.Context, revisions []store.Revision) (total int64, err error) {
	err = s.correct(ctx, func(tx sqldb.Tx) error {
		var pieces, changes [][]any
		var signer signer
		for _, r := range revisions {
			args := append([]any{r.Next, r.Parts, sqldb.JSON{Of: r.Entry}, r.ID, r.Revision}, signer.sign(&r.Entry, r.Data)...)
			changed, err := tx.Count(`UPDATE entries SET revision = $1, parts = $2, entry = $3, word0 = $6, word1 = $7, word2 = $8, word3 = $9
				WHERE id = $4 AND revision = $5 AND state = 'open' AND bound_to = ''`, args...)
			if err != nil {
				return err
			}
			if changed > 0 {
				changes = append(changes, []any{r.ID, sqldb.JSON{Of: r.Change}})
			}
			if changed > 0 && r.Data != nil {
				pieces = append(pieces, []any{r.Attempt.TxnID, r.Attempt.Number, r.Number, r.Next, 0, r.Data})
			}
		}
		total = int64(len(changes))
		if total == 0 {
			return nil
		}
		if err := tx.InsertNew(`pieces`, pieces); err != nil {
			return err
		}
		return tx.InsertNew(`changes (entry, change)`, changes)
	})
	return total, err
}

// Tag implements [store.ECS]. It stores a tag as TAG/REVISION.
func (s *Store) Tag(ctx context.Context, entries []batch.Entry, tag string) error {
	rows := make([][]any, len(entries))
	for i, entry := range entries {
		rows[i] = []any{fmt.Sprint(tag, "/", entry.Revision), entry.ID}
	}
	return s.db.Write(ctx, func(tx sqldb.Tx) error { return tx.InsertNew(`tags`, rows) })
}

// Untag implements [store.ECS].
func (s *Store) Untag(ctx context.Context, tag string) error {
	return s.db.Exec(ctx, `DELETE FROM tags WHERE tag LIKE $1`, tag+"/%")
}
