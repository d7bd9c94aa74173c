package sqlstore

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// StageUsage implements [store.Usage].
func (s *Store) StageUsage(ctx context.Context, attempt agent.Attempt, page usage.Page) error {
	data, err := s.placePage(usagePages, store.PageID{Attempt: attempt, Page: page.Number}, page.Data)
	if err != nil {
		return fmt.Errorf("keep a copy of what is delivered: %w", err)
	}
	return s.writeBatch(ctx, attempt, func(tx sqldb.Tx) error {
		// A page that the bus brings again after its compaction must not count twice.
		if audited, err := isAudited(tx.Reader, attempt.TxnID); err != nil || audited {
			return err
		}
		return tx.Exec(`INSERT INTO usage_pages VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			attempt.TxnID, attempt.Number, page.Number, sqldb.JSON{Of: page.Shape}, sqldb.JSON{Of: page.Summary}, data)
	})
}

func (s *Store) dropLostUsage(tx sqldb.Tx, winner agent.Attempt, audit *batch.Audit) (int, error) {
	if audit != nil && audit.Cancelled != "" {
		return s.dropPages(tx, usagePages, ` WHERE txn = $1`, winner.TxnID)
	}
	return s.dropPages(tx, usagePages, ofLosers, winner.TxnID, winner.Number)
}

// UsageParts implements [store.Usage]. It is one statement, so it sees no compaction halfway.
func (s *Store) UsageParts(ctx context.Context, place store.Place) (parts []store.UsagePart, _ error) {
	type row struct {
		store.UsagePart
		shape, rest string
	}
	columns := func(r *row) []any {
		return []any{&r.Page.TxnID, &r.Page.Number, &r.Page.Page, new(string), &r.Scope, moment{&r.Committed}, &r.shape, &r.rest}
	}
	c := within(place, store.Span{}, "")
	shapes := map[string]*usage.Shape{}
	for r, err := range sqldb.Select(s.db.Read(ctx), columns, `SELECT txn, attempt, page, id, workflow || '@' || context, time, shape, rest FROM (
		SELECT 0 AS txn, 0 AS attempt, 0 AS page, id, workflow, context, time, shape, file AS rest FROM usage_files WHERE state = 'live'
		UNION ALL SELECT txn, attempt, page, '', workflow, context, time, shape, summary FROM usage_pages JOIN audits USING (txn, attempt)
		) parts WHERE `+c.String()+` ORDER BY txn, page, id`, c.args...) {
		if err == nil && shapes[r.shape] == nil {
			shapes[r.shape] = new(usage.Shape)
			err = json.Unmarshal([]byte(r.shape), shapes[r.shape])
		}
		if err == nil {
			err = json.Unmarshal([]byte(r.rest), &r.UsagePart)
		}
		if err != nil {
			return nil, err
		}
		r.Shape = shapes[r.shape]
		parts = append(parts, r.UsagePart)
	}
	return parts, nil
}

// UsagePage implements [store.Usage].
func (s *Store) UsagePage(ctx context.Context, id store.PageID) ([]byte, error) {
	return s.readPage(ctx, usagePages, id)
}

// ReserveUsageFile implements [store.Usage].
func (s *Store) ReserveUsageFile(ctx context.Context, file store.UsagePart) error {
	return s.db.Write(ctx, func(tx sqldb.Tx) error {
		return tx.Exec(`INSERT INTO usage_files VALUES ($1, $2, $3, 'reserved', $4, $5, $6, true)`,
			file.File.ID, file.Scope.Workflow(), file.Scope.Context(), file.Committed.UnixMicro(), sqldb.JSON{Of: file.Shape}, sqldb.JSON{Of: file})
	})
}

// ReplaceUsage implements [store.Usage].
func (s *Store) ReplaceUsage(ctx context.Context, old, files []store.UsagePart) error {
	return s.writeAlone(ctx, "usage", func(tx sqldb.Tx) error {
		change := func(statement string, args ...any) error {
			changed, err := tx.Count(statement, args...)
			return required(changed == 1, err)
		}
		// A workflow that has been renamed meanwhile has its reservations renamed too, but not one that is made after.
		const ofFile = ` WHERE id = $1 AND state = $2 AND workflow = $3`
		for _, part := range old {
			var err error
			if part.File.ID == "" {
				var dropped int
				dropped, err = s.dropPages(tx, usagePages, ofPage+` AND txn IN (SELECT txn FROM audits WHERE txn = $1 AND workflow = $4)`,
					part.Page.TxnID, part.Page.Number, part.Page.Page, part.Scope.Workflow())
				err = required(dropped == 1, err)
			} else {
				err = change(`UPDATE usage_files SET state = 'dropped'`+ofFile, part.File.ID, "live", part.Scope.Workflow())
			}
			if err != nil {
				return err
			}
		}
		for _, part := range files {
			if err := change(`UPDATE usage_files SET state = 'live'`+ofFile, part.File.ID, "reserved", part.Scope.Workflow()); err != nil {
				return err
			}
		}
		return nil
	})
}

// SweepUsage implements [store.Usage].
func (s *Store) SweepUsage(ctx context.Context, remove, reveal func(store.UsageFile) error) error {
	// Those that these replace are in the next list, even if a compaction commits between the two.
	hidden, err := sqldb.Collect(sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[store.UsagePart], `SELECT file FROM usage_files WHERE state = 'live' AND hidden`))
	if err != nil {
		return err
	}
	unused, err := sqldb.Collect(sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[store.UsagePart], `SELECT file FROM usage_files WHERE state != 'live'`))
	if err != nil {
		return err
	}
	for _, part := range unused {
		var dropped int64
		err := s.writeAlone(ctx, "usage", func(tx sqldb.Tx) (err error) {
			dropped, err = tx.Count(`UPDATE usage_files SET state = 'dropped' WHERE id = $1 AND state != 'live'`, part.File.ID)
			return err
		})
		if err == nil && dropped == 1 {
			err = remove(part.File)
		}
		if err == nil {
			err = s.db.Write(ctx, func(tx sqldb.Tx) error {
				return tx.Exec(`DELETE FROM usage_files WHERE id = $1 AND state = 'dropped'`, part.File.ID)
			})
		}
		if err != nil {
			return err
		}
	}
	for _, part := range hidden {
		if err := reveal(part.File); err != nil {
			return err
		}
		err := s.db.Write(ctx, func(tx sqldb.Tx) error {
			return tx.Exec(`UPDATE usage_files SET hidden = false WHERE id = $1`, part.File.ID)
		})
		if err != nil {
			return err
		}
	}
	return s.sweepPages(ctx, usagePages, false) // an erasure may be writing a page of any
}
