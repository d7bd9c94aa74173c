package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// minAbsence keeps services that were only cut off from the ledger from counting as gone.
const minAbsence = 3 * time.Second

// Supervisor sees runs through their states, to their end.
type Supervisor struct {
	Store  Store
	Ledger Ledger
	State  keyed.Reader
	Status status.Store
	Cache  *run.Cache
	Owners *owner.Registry
}

// Get returns a run as it stands.
func (s *Supervisor) Get(ctx context.Context, id int64) (client.Run, error) {
	record, err := run.Lookup(ctx, s.Store, id)
	return run.Describe(record), err
}

// List returns one page of the runs that match.
func (s *Supervisor) List(ctx context.Context, q client.RunQuery, page store.Page) ([]client.Run, error) {
	filter := store.RunFilter{Keyword: q.Keyword, Page: page}
	filter.Place, filter.Span = run.PlaceOf(q.Place)
	if q.State != "" {
		filter.States = []store.RunState{store.RunState(q.State)}
	}
	return run.DescribeAll(s.Store.ListRuns(ctx, filter), run.Describe)
}

// Stop has a served run take no more sources.
func (s *Supervisor) Stop(ctx context.Context, id int64, how client.Stop) (client.Run, error) {
	record, err := run.Lookup(ctx, s.Store, id)
	switch {
	case err != nil:
		return client.Run{}, err
	case !record.Ended.IsZero():
		return client.Run{}, refusal.Conflict("run %d has ended already; its state is %s", id, record.State)
	case !record.Served:
		return client.Run{}, refusal.Conflict("run %d is that of a command; stop it with Ctrl-C", id)
	}
	err = s.Store.UpdateRun(ctx, id, record.Restarts, func(p *store.Progress) {
		p.Conclude(store.Stopped, "")
		p.RollBack = p.RollBack || how.Now
	})
	if err != nil {
		return client.Run{}, fmt.Errorf("stop run %d: %w", id, err)
	}
	var when string
	if how.Now {
		when = " at once"
	}
	return run.Describe(record), journal.Change(ctx, s.Store, journal.About{Scope: record.Scope, Run: id}, "stopped run %d%s", id, when)
}

// Supervise moves each served run on as far as it can go now.
func (s *Supervisor) Supervise(ctx context.Context) error {
	active, err := s.Store.ActiveRuns(ctx)
	if len(active) == 0 {
		return err
	}
	live, err := status.Live(ctx, s.Status)
	if err != nil {
		return fmt.Errorf("list the live services: %w", err)
	}
	for _, record := range active {
		err = errors.Join(err, s.checkServices(ctx, record, live))
		if isStale(record, s.Cache.System.StaleAfter) {
			err = errors.Join(err, s.failStale(ctx, record))
		} else if record.Outcome != "" {
			err = errors.Join(err, s.wrapUp(ctx, record))
		}
	}
	return err
}

// awaitServices makes a run wait while a service that it needs is missing, and go on when none is.
func awaitServices(p *store.Progress, record store.Run, live []status.Instance) {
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

func (s *Supervisor) checkServices(ctx context.Context, record store.Run, live []status.Instance) error {
	before := record.Progress
	awaitServices(&record.Progress, record, live)
	if record.State == before.State && record.Message == before.Message {
		return nil
	}
	err := s.Store.UpdateRun(ctx, record.ID, record.Restarts, func(p *store.Progress) { awaitServices(p, record, live) })
	return errors.Join(err, run.TellState(ctx, s.Store, &record))
}

// isStale leaves out a run that watches, which is what should be running whatever happens.
func isStale(record store.Run, after time.Duration) bool {
	return !record.IsWatching() && record.Outcome != store.Failed && !record.Orphaned.IsZero() && time.Since(record.Orphaned) > max(after, minAbsence)
}

func (s *Supervisor) failStale(ctx context.Context, record store.Run) error {
	return s.Store.UpdateRun(ctx, record.ID, record.Restarts, func(p *store.Progress) {
		if p.State == store.Waiting && p.Outcome != store.Failed {
			p.Outcome, p.Message = store.Failed, "its process is gone: "+p.Message
		}
	})
}

// CleanStale fails the runs whose services are gone, and returns them.
func (s *Supervisor) CleanStale(ctx context.Context) ([]client.Run, error) {
	active, err := s.Store.ActiveRuns(ctx)
	cleaned := []client.Run{}
	for _, record := range active {
		if isStale(record, 0) {
			err = errors.Join(err, s.failStale(ctx, record), journal.Change(ctx, s.Store, journal.About{Scope: record.Scope, Run: record.ID}, "cleaned the stale run %d", record.ID))
			cleaned = append(cleaned, run.Describe(record))
		}
	}
	return cleaned, err
}

// wrapUp ends a run that has its outcome, once it has nothing under way.
func (s *Supervisor) wrapUp(ctx context.Context, record store.Run) error {
	// After this, no collector that has yet to hear of the outcome can open a batch.
	if err := s.Ledger.CloseRun(ctx, record.ID, record.Aborts()); err != nil {
		return fmt.Errorf("close the run: %w", err)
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
	if err != nil || now.Restarts == record.Restarts || now.Outcome != "" {
		return err
	}
	// It has been restarted, so the close above came too late.
	return s.Ledger.ForgetRun(ctx, record.ID)
}

// End records how a run from [Starter.Begin] has ended, and returns it. cause is nil if it is done.
func (s *Supervisor) End(ctx context.Context, r *run.Run, cause error) (client.Run, error) {
	ended, err := s.end(ctx, r.Run, func(p *store.Progress) bool {
		switch {
		case cause == nil:
			p.Conclude(store.Done, "")
		case errors.Is(cause, context.Canceled):
			p.Conclude(store.Stopped, "")
		default:
			p.Conclude(store.Failed, cause.Error())
		}
		return true
	})
	return run.Describe(ended), err
}

// end ends a run if conclude agrees, and returns it as it is then.
func (s *Supervisor) end(ctx context.Context, record store.Run, conclude func(*store.Progress) bool) (store.Run, error) {
	buffered, _ := keyed.Buffered(ctx, s.State, record.Scope) // it is only for show
	err := s.Store.UpdateRun(ctx, record.ID, record.Restarts, func(p *store.Progress) {
		if !conclude(p) {
			return
		}
		p.End()
		for _, records := range buffered {
			p.Buffered += records
		}
	})
	record, readErr := s.Store.Run(ctx, record.ID)
	if err := errors.Join(err, readErr); err != nil || record.Ended.IsZero() {
		return record, err
	}
	return record, errors.Join(run.TellState(ctx, s.Store, &record), s.Owners.NoteDelivered(ctx, record))
}

// EndAbandoned fails the runs of commands that have died, and returns them. The caller
// holds the data folder's lock, so no such command can be alive.
func (s *Supervisor) EndAbandoned(ctx context.Context) (ended []client.Run, err error) {
	var abandoned []store.Run
	for record, err := range s.Store.ListRuns(ctx, store.RunFilter{States: []store.RunState{store.Running}}) {
		if err != nil {
			return nil, fmt.Errorf("list the runs: %w", err)
		}
		if !record.Served {
			abandoned = append(abandoned, record)
		}
	}
	for _, record := range abandoned {
		record, err := s.end(ctx, record, func(p *store.Progress) bool {
			p.Conclude(store.Failed, "its process is gone")
			return true
		})
		ended = append(ended, run.Describe(record))
		if err != nil {
			return nil, err
		}
	}
	return ended, nil
}
