package control

import (
	"context"
	"log/slog"
	"slices"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/outage"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/telemetry"
)

// Serve ends each run that has its outcome and nothing under way, until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	defer telemetry.Gauge("weir.queue.depth", "Batches that collectors have under way.",
		s.queueGauge(func(q ledger.Queue) int { return q.Size }))()
	defer telemetry.Gauge("weir.queue.limit", "The depth at which collectors pause.",
		s.queueGauge(func(q ledger.Queue) int { return q.Limit }))()
	for ; ctx.Err() == nil; _ = outage.Sleep(ctx, run.PollInterval) {
		active, _ := s.Store.ActiveRuns(ctx) // the health check tells of a store that is away
		for _, record := range active {
			if record.Outcome == "" {
				continue
			}
			if err := s.wrapUp(ctx, record); err != nil && ctx.Err() == nil && !outage.Is(err) {
				slog.ErrorContext(ctx, "cannot end the run", "run", record.ID, "error", err)
			}
		}
	}
}

func (s *Service) wrapUp(ctx context.Context, record store.Run) error {
	// After this, no collector that has yet to hear of the outcome can open a batch.
	if err := s.Ledger.CloseRun(ctx, record.ID, record.Outcome == store.Failed); err != nil {
		return err
	}
	batches, err := s.Ledger.Batches(ctx, record.Scope)
	// What a failed run cannot finish is left for the next.
	if err != nil || slices.ContainsFunc(batches, func(b ledger.Batch) bool {
		return b.Run == record.ID && (record.Outcome != store.Failed || b.Claimed || b.Held)
	}) {
		return err
	}
	if record.Outcome == store.Done {
		deferred, err := s.Store.CountEntries(ctx, store.Filter{Scope: record.Scope, Runs: []int64{record.ID}, Kinds: []store.Kind{store.KindDeferred}})
		if err != nil || len(deferred) > 0 {
			return err
		}
	}
	return s.Store.UpdateRun(ctx, record.ID, func(p *store.Progress) {
		if p.Outcome == record.Outcome {
			p.End()
			slog.InfoContext(ctx, "the run has ended", "run", record.ID, "state", p.State)
		}
	})
}

func (s *Service) queueGauge(pick func(ledger.Queue) int) func(context.Context) (map[string]int64, error) {
	return func(ctx context.Context) (map[string]int64, error) {
		scopes, err := s.Store.Scopes(ctx)
		values := map[string]int64{}
		for _, scope := range scopes {
			queue, err := s.Ledger.Queue(ctx, scope)
			if err != nil {
				return nil, err
			}
			values[scope.Workflow()] += int64(pick(queue))
		}
		return values, err
	}
}
