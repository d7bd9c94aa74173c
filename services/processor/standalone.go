package processor

import (
	"context"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/run"
)

// loadStandalone gets what standalone runs need from the store, while that is there. What
// fails here fails again with the run's first batch, which reports it.
func (s *Service) loadStandalone(ctx context.Context) {
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, 5*run.PollInterval) {
		active, _ := s.Cache.Store.ActiveRuns(ctx)
		for _, record := range active {
			if !record.Standalone {
				continue
			}
			if r, done, err := s.Cache.Find(ctx, record.ID, record.Restarts); err == nil {
				_ = r.WithTables(ctx, record.LatestTables(), func() error { return nil })
				done()
			}
		}
	}
}
