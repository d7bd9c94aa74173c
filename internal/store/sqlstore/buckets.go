package sqlstore

import (
	"context"
	"fmt"
	"iter"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
)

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
