package processor

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
)

// receiveOwn takes the shipments that are meant for this host, from when a run is first
// pinned to it. Most hosts thus need no topic of their own.
func (s *Service) receiveOwn(ctx context.Context) {
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, 5*run.PollInterval) {
		active, _ := s.Cache.Store.ActiveRuns(ctx) // the health check tells of a store that is away
		if slices.ContainsFunc(active, func(r store.Run) bool { return slices.Contains(r.Hosts, s.Cache.Name) }) {
			s.Bus.Batches.For(s.Cache.Name).Receive(ctx, s)
		}
	}
}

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
