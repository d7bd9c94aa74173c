package sqlstore

import (
	"context"
	"fmt"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// StageTrail implements [store.Trails].
func (s *Store) StageTrail(ctx context.Context, attempt agent.Attempt, page trail.Page) error {
	notes, err := s.placePage(trailPages, store.PageID{Attempt: attempt, Page: page.Number}, page.Notes)
	if err != nil {
		return fmt.Errorf("keep the trail: %w", err)
	}
	return s.writeBatch(ctx, attempt, func(tx sqldb.Tx) error {
		return tx.Exec(`INSERT INTO trails VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, attempt.TxnID, attempt.Number, page.Number, []byte(page.Filter), notes)
	})
}

// dropLostTrails keeps the winner's also from a late message that names none.
func dropLostTrails(tx sqldb.Tx, winner agent.Attempt) error {
	return tx.Exec(`DELETE FROM trails WHERE txn = $1 AND attempt != $2 AND attempt NOT IN (SELECT attempt FROM audits WHERE txn = $1)`, winner.TxnID, winner.Number)
}

// TrailPage implements [store.Trails].
func (s *Store) TrailPage(ctx context.Context, id store.PageID) ([]byte, error) {
	return s.readPage(ctx, trailPages, id)
}

// FindTrails implements [store.Trails].
func (s *Store) FindTrails(ctx context.Context, filter store.AuditFilter, key uint64) (found []store.PageID, _ error) {
	type row struct {
		store.PageID
		keys []byte
	}
	c := auditsMatching(filter)
	columns := func(r *row) []any { return []any{&r.TxnID, &r.Number, &r.Page, &r.keys} }
	for r, err := range sqldb.Select(s.db.Read(ctx), columns,
		`SELECT txn, attempt, page, keys FROM trails JOIN audits USING (txn, attempt) WHERE `+c.String()+` ORDER BY txn, attempt, page`, c.args...) {
		if err != nil {
			return nil, err
		}
		if trail.Filter(r.keys).MayHold(key) {
			found = append(found, r.PageID)
		}
	}
	return found, nil
}
