package sqlstore

import (
	"context"
	"iter"

	"github.com/weir/weir/internal/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// StageEvents implements [store.Events].
func (s *Store) StageEvents(ctx context.Context, attempt agent.Attempt, events []store.Event) error {
	rows := make([][]any, len(events))
	for i, event := range events {
		rows[i] = []any{event.ID, attempt.TxnID, attempt.Number, attempt.TxnID == 0, sqldb.JSON{Of: event}}
	}
	return s.writeBatch(ctx, attempt, func(tx sqldb.Tx) error {
		return tx.InsertNew(`events (id, txn, attempt, shown, event)`, rows)
	})
}

// SettleEvents implements [store.Events].
func (s *Store) SettleEvents(ctx context.Context, winner agent.Attempt, audit *store.Audit) error {
	return s.writeBatch(ctx, winner, func(tx sqldb.Tx) error {
		err := settle(tx, winner,
			`UPDATE events SET shown = true WHERE NOT shown AND txn = $1 AND attempt = $2`,
			`DELETE FROM events WHERE NOT shown AND txn = $1 AND attempt != $2`)
		if err != nil || audit == nil {
			return err
		}
		isNew, err := tx.Get([]any{new(int64)}, `INSERT INTO audits VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING txn`,
			audit.TxnID, audit.Run, sqldb.JSON{Of: audit})
		if !isNew {
			return err
		}
		return changeRun(tx, audit.Run, func(run *store.Run) { run.Summary.Add(audit) })
	})
}

// Events implements [store.Events].
func (s *Store) Events(ctx context.Context, page store.Page) iter.Seq2[store.Event, error] {
	return sqldb.Select(s.db.Read(ctx), func(e *store.Event) []any { return []any{sqldb.JSON{Of: e}, &e.Place} },
		`SELECT event, place FROM events WHERE shown AND `+paged("place", page))
}

// Audits implements [store.Events].
func (s *Store) Audits(ctx context.Context, run int64, page store.Page) iter.Seq2[store.Audit, error] {
	if run == 0 {
		return sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[store.Audit], `SELECT audit FROM audits WHERE `+paged("txn", page))
	}
	return sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[store.Audit], `SELECT audit FROM audits WHERE run = $1 AND `+paged("txn", page), run)
}
