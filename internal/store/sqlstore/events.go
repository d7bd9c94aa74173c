package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// StageEvents implements [store.Events].
func (s *Store) StageEvents(ctx context.Context, attempt agent.Attempt, events []batch.Event) error {
	if attempt.TxnID == 0 {
		return s.db.Write(ctx, func(tx sqldb.Tx) error { return show(tx, events) })
	}
	rows := make([][]any, len(events))
	for i, event := range events {
		rows[i] = []any{event.ID, attempt.TxnID, attempt.Number, sqldb.JSON{Of: event}}
	}
	return s.writeBatch(ctx, attempt, func(tx sqldb.Tx) error { return tx.InsertNew(`staged_events (id, txn, attempt, event)`, rows) })
}

// show takes the last lock of its transaction, under which places are given in the order
// of the commits. A reader who follows the events can therefore miss none.
func show(tx sqldb.Tx, events []batch.Event) error {
	if len(events) == 0 {
		return nil
	}
	rows := make([][]any, len(events))
	for i, e := range events {
		rows[i] = []any{e.ID, e.Scope.Workflow(), e.Scope.Context(), e.Run, e.Time.UnixMicro(), []byte(e.Type), slices.Index(batch.Levels, e.Level), sqldb.JSON{Of: e}}
	}
	if err := tx.Lock("events"); err != nil {
		return err
	}
	return tx.InsertNew(`events (id, workflow, context, run, time, type, level, event)`, rows)
}

// eventsPerMove bounds the memory that a batch with a debug event for each record needs.
const eventsPerMove = 1000

// FinaliseEvents implements [store.Events].
func (s *Store) FinaliseEvents(ctx context.Context, winner agent.Attempt, audit *batch.Audit, more ...batch.Event) error {
	return s.writeBatch(ctx, winner, func(tx sqldb.Tx) error {
		if err := keepAudit(tx, audit); err != nil {
			return err
		}
		// A second attempt would have ended the first, so a first that has won has had no rival.
		hasLosers := winner.Number != 1 || audit == nil || audit.Cancelled != ""
		if hasLosers {
			if _, err := s.dropPages(tx, trailPages, ofLosers, winner.TxnID, winner.Number); err != nil {
				return err
			}
			if _, err := s.dropLostUsage(tx, winner, audit); err != nil {
				return err
			}
		}
		moved, err := showStaged(tx, winner)
		if err == nil && (moved > 0 || hasLosers) {
			err = tx.Exec(`DELETE FROM staged_events WHERE txn = $1`, winner.TxnID)
		}
		if err != nil {
			return err
		}
		return show(tx, more)
	})
}

// showStaged shows the events of an attempt, and returns their number.
func showStaged(tx sqldb.Tx, winner agent.Attempt) (moved int, _ error) {
	for after := int64(0); ; {
		events, err := sqldb.Collect(sqldb.Select(tx.Reader, eventColumns, `SELECT event, place FROM staged_events
			WHERE txn = $1 AND attempt = $2 AND place > $3 ORDER BY place LIMIT $4`, winner.TxnID, winner.Number, after, eventsPerMove))
		if err == nil {
			err = show(tx, events)
		}
		moved += len(events)
		if err != nil || len(events) < eventsPerMove {
			return moved, err
		}
		if err := tx.Large(); err != nil {
			return moved, err
		}
		after = events[len(events)-1].Place
	}
}

func keepAudit(tx sqldb.Tx, a *batch.Audit) error {
	if a == nil {
		return nil
	}
	var corrects int64
	if a.Correction != nil {
		corrects = a.Correction.Of
	}
	added, err := tx.Count(`INSERT INTO audits VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
		a.TxnID, a.Attempt, corrects, a.Scope.Workflow(), a.Scope.Context(), a.Run, a.Committed.UnixMicro(), sqldb.JSON{Of: a})
	if added > 0 {
		err = addToRun(tx, a)
	}
	if errors.Is(err, store.ErrNotFound) { // a message from before a restore must not hold up the bus
		return nil
	}
	return err
}

func eventColumns(e *batch.Event) []any { return []any{sqldb.JSON{Of: e}, &e.Place} }

// Events implements [store.Events].
func (s *Store) Events(ctx context.Context, filter store.EventFilter) iter.Seq2[batch.Event, error] {
	c := within(filter.Place, filter.Span, "run")
	types := make([][]byte, len(filter.Types))
	for i, name := range filter.Types {
		types[i] = []byte(name)
	}
	oneOf(c, "type", types)
	c.add(filter.Level != "", "level >=", slices.Index(batch.Levels, filter.Level))
	return sqldb.Select(s.db.Read(ctx), eventColumns, `SELECT event, place FROM events WHERE `+c.paged("place", filter.Page), c.args...)
}

// LastEvent implements [store.Events].
func (s *Store) LastEvent(ctx context.Context) (place int64, err error) {
	_, err = s.db.Read(ctx).Get([]any{&place}, `SELECT coalesce(max(place), 0) FROM events`)
	return place, err
}

// Audits implements [store.Events].
func (s *Store) Audits(ctx context.Context, filter store.AuditFilter) iter.Seq2[batch.Audit, error] {
	c := auditsMatching(filter)
	fields, columns := `audit`, func(a *batch.Audit) []any {
		return []any{sqldb.JSON{Of: a}, &a.Outcomes.Open, &a.Outcomes.Replayed, &a.Outcomes.Discarded}
	}
	if filter.Bare {
		fields, columns = `txn, workflow || '@' || context, time`, func(a *batch.Audit) []any {
			return []any{&a.TxnID, &a.Scope, moment{&a.Committed}, &a.Outcomes.Open, &a.Outcomes.Replayed, &a.Outcomes.Discarded}
		}
	}
	return sqldb.Select(s.db.Read(ctx), columns, `SELECT `+fields+`,
		(SELECT coalesce(sum(members), 0) FROM entries e WHERE e.txn = a.txn AND e.state = 'open' AND e.kind != 'deferred'),
		coalesce((SELECT replayed FROM fates f WHERE f.txn = a.txn), 0), coalesce((SELECT discarded FROM fates f WHERE f.txn = a.txn), 0)
		FROM audits a WHERE `+c.paged("txn", filter.Page), c.args...)
}

func auditsMatching(filter store.AuditFilter) *condition {
	c := within(filter.Place, filter.Span, "run")
	c.among("txn", filter.TxnIDs)
	c.add(filter.Corrects != 0, "corrects != 0 AND corrects =", filter.Corrects) // a literal, for the partial index
	return c
}

// CountAudits implements [store.Events].
func (s *Store) CountAudits(ctx context.Context) (map[store.Bucket]int, error) {
	type row struct {
		bucket store.Bucket
		audits int
	}
	counts, columns := map[store.Bucket]int{}, func(r *row) []any { return []any{&r.bucket, &r.audits} }
	for r, err := range sqldb.Select(s.db.Read(ctx), columns, fmt.Sprintf(`SELECT txn / %d, count(*) FROM audits GROUP BY 1`, store.BucketSize)) {
		if err != nil {
			return nil, err
		}
		counts[r.bucket] = r.audits
	}
	return counts, nil
}

// AuditsIn implements [store.Events].
func (s *Store) AuditsIn(ctx context.Context, bucket store.Bucket) iter.Seq2[batch.Audit, error] {
	first := int64(bucket) * store.BucketSize
	return sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[batch.Audit], `SELECT audit FROM audits WHERE txn >= $1 AND txn < $2 ORDER BY txn`, first, first+store.BucketSize)
}
