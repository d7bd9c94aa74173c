package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// LostTrail is that of an audited batch, of which a file is damaged or gone.
type LostTrail struct {
	agent.Attempt
	Cause error
}

// LostTrails reads the files of all.
func (s *Store) LostTrails(ctx context.Context) (lost []LostTrail, _ error) {
	pages, err := sqldb.Collect(sqldb.Select(s.db.Read(ctx), pageIDColumns,
		`SELECT txn, attempt, page FROM trails JOIN audits USING (txn, attempt) WHERE length(notes) = 0 ORDER BY txn, page`))
	if err != nil {
		return nil, err
	}
	for _, id := range pages {
		if _, err := s.TrailPage(ctx, id); errors.Is(err, store.ErrLost) {
			lost = append(lost, LostTrail{id.Attempt, err})
		} else if err != nil {
			return nil, err
		}
	}
	return slices.CompactFunc(lost, func(a, b LostTrail) bool { return a.Attempt == b.Attempt }), nil
}
