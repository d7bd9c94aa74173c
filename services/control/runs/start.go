// Package runs owns what should be running: deployed versions, and the life of each run from
// its start to its end. It moves no record, and must not know HTTP, users' roles or schedules.
package runs

import (
	"context"
	"errors"
	"maps"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/rerate/planning"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Store is the part of the store that holds versions, runs and what is said about them.
type Store interface {
	store.Workflows
	store.Runs
	store.Events
	store.Documents
}

// Ledger is the part of the ledger that says what a workflow remembers, and what it has under way.
type Ledger interface {
	ledger.Scopes
	ledger.Runs
	ledger.Reader
}

// Starter checks new runs, and records them for whoever carries them out.
type Starter struct {
	Store      Store
	Ledger     Ledger
	Status     status.Store
	Cache      *run.Cache
	Guard      *StateGuard
	Supervisor *Supervisor
	ECS        *ecs.Editor
	Rerates    *planning.Planner
	// OnlyReplays is set where no collector would take up a run.
	OnlyReplays bool
}

// Plan returns the run that a request asks for.
func (s *Starter) Plan(ctx context.Context, request client.Start) (store.Run, error) {
	version, err := run.LookupVersion(ctx, s.Store, request.Workflow, max(request.Version, 0))
	if err != nil {
		return store.Run{}, err
	}
	record, err := run.Requested(request)
	record.Version = version.Number
	return record, err
}

// Start queues a run of a deployed version.
func (s *Starter) Start(ctx context.Context, request client.Start) (client.Run, error) {
	record, err := s.Plan(ctx, request)
	if err != nil {
		return client.Run{}, err
	}
	return s.Queue(ctx, record, request.AllowStateChange)
}

// Restart queues a run again that is in error or waiting.
func (s *Starter) Restart(ctx context.Context, id int64, how client.Restart) (client.Run, error) {
	record, err := run.Lookup(ctx, s.Store, id)
	if err != nil {
		return client.Run{}, err
	}
	if !record.CanRestart() {
		return client.Run{}, refusal.Conflict("run %d is %s, and only one in error or waiting can be restarted", id, record.State)
	}
	record.Earlier = append(record.Earlier, record.Recipe)
	record.Files = nil
	if how.ResetParams {
		record.Vars = nil
	}
	record.Restarts++
	record.Vars = run.InheritVars(record.Vars, how.Vars)
	if _, err := s.Queue(ctx, record, false); errors.Is(err, store.ErrRival) {
		return client.Run{}, refusal.Conflict("run %d has changed meanwhile, or its schedule has another run under way", id)
	} else if err != nil {
		return client.Run{}, err
	}
	return s.Supervisor.Get(ctx, id)
}

// Replay queues the runs that send the chosen entries back into their workflows.
func (s *Starter) Replay(ctx context.Context, request client.Replay) (started []client.Run, err error) {
	err = s.ECS.Replay(ctx, request, func(plans []store.Run) (err error) {
		started, err = s.queueAll(ctx, plans)
		return err
	})
	return started, err
}

// Rerate queues the runs that rate the chosen batches again.
func (s *Starter) Rerate(ctx context.Context, request client.Rerate) ([]client.Run, error) {
	version, err := run.LookupVersion(ctx, s.Store, request.Workflow, max(request.Version, 0))
	if err != nil {
		return nil, err
	}
	if request.Files != nil && !maps.Equal(request.Files, version.Files) {
		return nil, refusal.Conflict("the folder differs from %s@%d, by which the server would rate; deploy it first", version.Workflow, version.Number)
	}
	plans, err := s.Rerates.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	for i := range plans {
		plans[i].Version = version.Number
	}
	return s.queueAll(ctx, plans)
}

// PlanFlush returns a run like a workflow's latest, which only flushes its buffered state.
func (s *Starter) PlanFlush(ctx context.Context, request client.Flush) (store.Run, error) {
	latest, err := run.Latest(ctx, s.Store, batch.ScopeOf(request.Workflow, request.Context))
	if err != nil {
		return store.Run{}, err
	}
	if latest.ID == 0 {
		return store.Run{}, refusal.NotFound("the workflow %s has had no run in that context", request.Workflow)
	}
	plan, err := run.PlanLike(ctx, s.Store, latest.ID, client.Replay{SameVersion: latest.Version > 0})
	plan.Name, plan.Replay = "flush", &store.Replay{Flush: true}
	return plan, err
}

// Flush queues a run that flushes a workflow's buffered state.
func (s *Starter) Flush(ctx context.Context, request client.Flush) (client.Run, error) {
	plan, err := s.PlanFlush(ctx, request)
	if err != nil {
		return client.Run{}, err
	}
	return s.Queue(ctx, plan, false)
}

// queueAll queues each plan, and stops at the first that is refused.
func (s *Starter) queueAll(ctx context.Context, plans []store.Run) (started []client.Run, err error) {
	started = make([]client.Run, len(plans))
	for i, plan := range plans {
		if started[i], err = s.Queue(ctx, plan, false); err != nil {
			return nil, err
		}
	}
	return started, nil
}
