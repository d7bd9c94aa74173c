package sqlite

import (
	"context"
	"iter"

	"github.com/weir/weir/internal/sqlitedb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// StageEvents implements [store.Events].
func (s *Store) StageEvents(ctx context.Context, attempt agent.Attempt, events []store.Event) error {
	return s.db.Write(ctx, func(tx sqlitedb.Tx) error {
		for _, event := range events {
			err := tx.Exec(`INSERT INTO events VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
				event.ID, attempt.TxnID, attempt.Number, attempt.TxnID == 0, sqlitedb.JSON{Of: event})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// SettleEvents implements [store.Events].
func (s *Store) SettleEvents(ctx context.Context, winner agent.Attempt, audit *store.Audit) error {
	return s.db.Write(ctx, func(tx sqlitedb.Tx) error {
		err := settle(tx, winner,
			`UPDATE events SET shown = 1 WHERE NOT shown AND txn = ? AND attempt = ?`,
			`DELETE FROM events WHERE NOT shown AND txn = ? AND attempt != ?`)
		if err != nil || audit == nil {
			return err
		}
		return tx.Exec(`INSERT INTO audits VALUES (?, ?, ?) ON CONFLICT DO NOTHING`,
			audit.TxnID, audit.Run, sqlitedb.JSON{Of: audit})
	})
}

// Events implements [store.Events].
func (s *Store) Events(ctx context.Context) iter.Seq2[store.Event, error] {
	return sqlitedb.Select(s.db.Read(ctx), sqlitedb.AsJSON[store.Event], `SELECT event FROM events WHERE shown ORDER BY rowid`)
}

// Audits implements [store.Events].
func (s *Store) Audits(ctx context.Context, run int64) iter.Seq2[store.Audit, error] {
	if run == 0 {
		return sqlitedb.Select(s.db.Read(ctx), sqlitedb.AsJSON[store.Audit], `SELECT audit FROM audits ORDER BY txn`)
	}
	return sqlitedb.Select(s.db.Read(ctx), sqlitedb.AsJSON[store.Audit], `SELECT audit FROM audits WHERE run = ? ORDER BY txn`, run)
}
