package sqlstore

import (
	"context"
	"fmt"
	"iter"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

// CountAudits implements [store.Events].
func (s *Store) CountAudits(ctx context.Context) (map[store.Shelf]int, error) {
	type row struct {
		shelf  store.Shelf
		audits int
	}
	counts, columns := map[store.Shelf]int{}, func(r *row) []any { return []any{&r.shelf, &r.audits} }
	for r, err := range sqldb.Select(s.db.Read(ctx), columns, fmt.Sprintf(`SELECT txn / %d, count(*) FROM audits GROUP BY 1`, store.ShelfSize)) {
		if err != nil {
			return nil, err
		}
		counts[r.shelf] = r.audits
	}
	return counts, nil
}

// ShelvedAudits implements [store.Events].
func (s *Store) ShelvedAudits(ctx context.Context, shelf store.Shelf) iter.Seq2[store.Audit, error] {
	first := int64(shelf) * store.ShelfSize
	return sqldb.Select(s.db.Read(ctx), sqldb.AsJSON[store.Audit], `SELECT audit FROM audits WHERE txn >= $1 AND txn < $2 ORDER BY txn`, first, first+store.ShelfSize)
}
