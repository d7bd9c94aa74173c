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
	var bound choice
	filter.WithData = false
	filter.Page = store.Page{Limit: limit}
	err := s.correct(ctx, func(tx sqldb.Tx) error {
		tries, found, err := firstTries(tx, filter)
		if !found {
			return err
		}
		c := free(filter)
		c.add(true, "tries =", tries)
		if bound, err = choose(tx, filter, c); err != nil || bound.entries == 0 {
			return err
		}
		return tx.Exec(`UPDATE entries SET bound_to = $1 WHERE id IN `+numbers(bound.rows), key)
	})
	return bound.entries, err
}

// free returns the condition for the entries that match and are not bound.
func free(filter store.Filter) *condition {
	c := matching(filter)
	c.terms = append(c.terms, `bound_to = ''`)
	return c
}

// firstTries returns those of the oldest free entry that matches.
func firstTries(tx sqldb.Tx, filter store.Filter) (tries int, found bool, _ error) {
	s := newSearch(filter, false)
	for r, err := range s.walk(tx.Reader, free(filter)) {
		if err != nil {
			return 0, false, err
		}
		if places, err := s.matches(&r); err != nil || len(places) > 0 {
			return r.tries, err == nil, err
		}
	}
	return 0, false, nil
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
		return closeAs(tx, batch.EntryReplayed, matching(store.Filter{BoundTo: key}), txnID)
	})
}

// closeAs closes entries, and adds them to the outcomes of the batches that they came from.
func closeAs(tx sqldb.Tx, state batch.EntryState, c *condition, replayedBy int64) error {
	counts := map[batch.EntryState]string{batch.EntryReplayed: `sum(members), 0`, batch.EntryDiscarded: `0, sum(members)`}[state]
	err := tx.Exec(`INSERT INTO fates SELECT txn, `+counts+` FROM entries WHERE kind != 'deferred' AND `+c.String()+` GROUP BY txn
		ON CONFLICT (txn) DO UPDATE SET replayed = fates.replayed + excluded.replayed, discarded = fates.discarded + excluded.discarded`, c.args...)
	if err != nil {
		return err
	}
	statement := `UPDATE entries SET state = ` + c.args.Add(state) + `, closed = ` + c.args.Add(time.Now().UnixMicro()) +
		`, replayed_by = ` + c.args.Add(replayedBy) + ` WHERE ` + c.String()
	return tx.Exec(statement, c.args...)
}

// entriesPerChange keeps a transaction short, so that commits go on beside a large change.
const entriesPerChange = 5000

// Discard implements [store.ECS].
func (s *Store) Discard(ctx context.Context, filter store.Filter, change store.Change) (total int64, err error) {
	filter.States = nil
	filter.WithData = false
	filter.Page = store.Page{Limit: entriesPerChange}
	for {
		var chosen choice
		err = s.correct(ctx, func(tx sqldb.Tx) (err error) {
			if chosen, err = choose(tx, filter, free(filter)); err != nil || chosen.entries == 0 {
				return err
			}
			rows := "id IN " + numbers(chosen.rows)
			if err := tx.Exec(`INSERT INTO changes (entry, change) SELECT id, $1 FROM entries WHERE `+rows, sqldb.JSON{Of: change}); err != nil {
				return err
			}
			return closeAs(tx, batch.EntryDiscarded, &condition{terms: []string{rows}}, 0)
		})
		if err != nil || chosen.entries == 0 {
			return total, err
		}
		total += int64(chosen.entries)
		filter.After = chosen.last
	}
}

// Revise implements [store.ECS].
func (s *Store) Revise(ctx context.Context, revisions []store.Revision) (total int64, err error) {
	err = s.correct(ctx, func(tx sqldb.Tx) error {
		ids := make([]int64, len(revisions))
		for i, r := range revisions {
			ids[i] = r.ID
		}
		if err := isolate(tx, ids); err != nil {
			return err
		}
		var pieces, changes [][]any
		var signer signer
		for _, r := range revisions {
			words := signer.sign(&r.Entry, r.Data)
			args := []any{r.Next, r.Parts, sqldb.JSON{Of: r.Entry}, r.ID, r.Revision, words[0], words[1], words[2], words[3]}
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
