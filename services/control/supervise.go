package control

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
)

// minAbsence keeps services that were only cut off from the ledger from counting as gone.
const minAbsence = 3 * time.Second

// Serve does control's own work until ctx ends.
func (s *Service) Serve(ctx context.Context) {
	defer telemetry.Gauges(s.readings()...)()
	var duties sync.WaitGroup
	defer duties.Wait()
	duties.Go(func() { s.Supervise(ctx) })
	duties.Go(func() { every(ctx, time.Second/2, "fire the schedules", s.fireSchedules) })
	duties.Go(func() { s.KeepTending(ctx) })
	duties.Go(func() { s.keepTally(ctx) })
}

// Supervise sees the served runs through their states until ctx ends.
func (s *Service) Supervise(ctx context.Context) {
	every(ctx, run.PollInterval, "supervise the runs", s.supervise)
}

func every(ctx context.Context, interval time.Duration, name string, duty func(context.Context) error) {
	for retry.Sleep(ctx, interval) == nil {
		// The health check tells of a server that is away.
		if err := duty(ctx); err != nil && ctx.Err() == nil && !retry.IsTransient(err) {
			slog.ErrorContext(ctx, "cannot "+name, "error", err)
		}
	}
}

func (s *Service) supervise(ctx context.Context) error {
	active, err := s.Store.ActiveRuns(ctx)
	if len(active) == 0 {
		return err
	}
	live, err := status.Live(ctx, s.Status)
	if err != nil {
		return err
	}
	for _, record := range active {
		err = errors.Join(err, s.restaff(ctx, record, live))
		if isStale(record, s.Cache.System.StaleAfter) {
			err = errors.Join(err, s.failStale(ctx, record))
		} else if record.Outcome != "" {
			err = errors.Join(err, s.wrapUp(ctx, record))
		}
	}
	return err
}

// staff makes a run wait while a service that it needs is missing, and go on when none is.
func staff(p *store.Progress, record store.Run, live []status.Instance) {
	var lacking []string
	for _, service := range []string{"collector", "processor", "ecs", "events"} {
		var hosts []string
		if service == "collector" || service == "processor" {
			hosts = record.Hosts
		}
		if len(status.Able(live, service, hosts)) == 0 && (service != "collector" || record.Replay == nil) {
			lacking = append(lacking, strings.TrimSuffix(service+" on "+strings.Join(hosts, " or "), " on "))
		}
	}
	switch {
	case p.Outcome == store.Failed:
	case len(lacking) > 0:
		p.State = store.Waiting
		p.Message = "no service is running as " + strings.Join(lacking, ", ")
		if p.Began && p.Orphaned.IsZero() {
			p.Orphaned = time.Now().UTC()
		}
	case p.State == store.Waiting && p.Began:
		p.State = store.Running
		p.Message = ""
		p.Orphaned = time.Time{}
	case p.State == store.Waiting:
		p.State, p.Message = store.Queued, ""
	}
}

func (s *Service) restaff(ctx context.Context, record store.Run, live []status.Instance) error {
	before := record.Progress
	staff(&record.Progress, record, live)
	if record.State == before.State && record.Message == before.Message {
		return nil
	}
	err := s.Store.UpdateRun(ctx, record.ID, record.Restarts, func(p *store.Progress) { staff(p, record, live) })
	return errors.Join(err, run.TellState(ctx, s.Store, &record))
}

// isStale leaves out a run that watches, which is what should be running whatever happens.
func isStale(record store.Run, after time.Duration) bool {
	return !record.IsWatching() && record.Outcome != store.Failed && !record.Orphaned.IsZero() && time.Since(record.Orphaned) > max(after, minAbsence)
}

func (s *Service) failStale(ctx context.Context, record store.Run) error {
	return s.Store.UpdateRun(ctx, record.ID, record.Restarts, func(p *store.Progress) {
		if p.State == store.Waiting && p.Outcome != store.Failed {
			p.Outcome, p.Message = store.Failed, "its process is gone: "+p.Message
		}
	})
}

func (s *Service) cleanStale(ctx context.Context) ([]client.Run, error) {
	active, err := s.Store.ActiveRuns(ctx)
	cleaned := []client.Run{}
	for _, record := range active {
		if isStale(record, 0) {
			err = errors.Join(err, s.failStale(ctx, record), s.changed(ctx, about{record.Scope, record.ID}, "cleaned the stale run %d", record.ID))
			cleaned = append(cleaned, wire.Run(record))
		}
	}
	return cleaned, err
}

// wrapUp ends a run that has its outcome, once it has nothing under way.
func (s *Service) wrapUp(ctx context.Context, record store.Run) error {
	// After this, no collector that has yet to hear of the outcome can open a batch.
	if err := s.Ledger.CloseRun(ctx, record.ID, record.Aborts()); err != nil {
		return err
	}
	// What a run has no means to finish is left for the next.
	keepsOpen := func(b ledger.Txn) bool {
		left := record.Outcome == store.Failed || record.RollBack && (record.State == store.Waiting || b.State != ledger.Open)
		return b.Run == record.ID && (!left || b.Claimed || b.Leased)
	}
	if txns, err := s.Ledger.Txns(ctx, record.Scope); err != nil || slices.ContainsFunc(txns, keepsOpen) {
		return err
	}
	if record.Buffers && !record.Drained && !record.Aborts() && (record.Outcome == store.Done || record.State != store.Waiting) {
		return nil
	}
	if record.Outcome == store.Done {
		deferred, err := s.Cache.Deferred(ctx, record.Scope)
		if err != nil || deferred[record.ID] > 0 {
			return err
		}
	}
	if running, err := status.HasGoroutines(ctx, s.Status, record.ID); err != nil || running && record.Outcome != store.Failed {
		return err
	}
	now, err := s.end(ctx, record, func(p *store.Progress) bool { return p.Outcome == record.Outcome })
	if err == nil && now.Restarts != record.Restarts && now.Outcome == "" { // and so the close above came too late
		return s.Ledger.ForgetRun(ctx, record.ID)
	}
	return err
}
