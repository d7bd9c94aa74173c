package run

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// PollInterval is how soon a service notices that a run has started or changed.
const PollInterval = 200 * time.Millisecond

// storePatience is how long work that can do without the store waits for it.
const storePatience = 500 * time.Millisecond

// Worker is one service's part in one run.
type Worker interface {
	// Tick does what there is to do now, and says how long to rest.
	Tick(ctx context.Context, progress store.Progress) (rest time.Duration, err error)
	// Leave waits for what the turns have left going, once their context has ended.
	Leave()
}

// Work has a service take turns at each served run that it takes, from its start to its end or that
// of ctx. An error fails the run, unless it is an outage or the run watches: then it is
// announced on events, and the turn is taken again.
func (c *Cache) Serve(ctx context.Context, events bus.Bus, service string, takes func(store.Run) bool, begin func(*Run) Worker) {
	var attending sync.WaitGroup
	defer attending.Wait()
	stops := map[batch.Generation]context.CancelFunc{}
	for ; ctx.Err() == nil; _ = retry.Sleep(ctx, PollInterval) {
		active, err := c.Store.ActiveRuns(ctx)
		if err != nil {
			continue // the service's health check tells of it
		}
		ended := stops
		stops = map[batch.Generation]context.CancelFunc{}
		for _, record := range slices.DeleteFunc(active, func(r store.Run) bool { return !takes(r) }) {
			t := record.Generation()
			stops[t] = ended[t]
			if stops[t] == nil {
				var runCtx context.Context
				runCtx, stops[t] = context.WithCancel(ctx)
				a := &attendant{Cache: c, events: events, service: service, begin: begin, record: record}
				attending.Go(func() { a.attend(runCtx) })
			}
			delete(ended, t)
		}
		for _, stop := range ended {
			stop()
		}
	}
}

// Work has a part take turns at a run that is not served, until ctx ends or there is a
// failure that is no outage.
func (r *Run) Work(ctx context.Context, events bus.Bus, part Worker) error {
	ctx, stop := context.WithCancel(ctx)
	defer part.Leave()
	defer stop()
	for faults := 0; ; {
		rest, err := part.Tick(ctx, r.Progress)
		switch {
		case err == nil:
			faults = 0
		case !retry.IsTransient(err) || errors.Is(err, agent.ErrFatal) || ctx.Err() != nil:
			return err
		default:
			faults++
			if faults == 1 {
				_ = r.Announce(ctx, events, retrying("weir", err)) // the cause may keep it from being stored
			}
			rest = retry.Pause(faults)
		}
		if err := retry.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}

func retrying(service string, cause error) batch.Event {
	return batch.Event{Type: batch.TypeFailure, Level: batch.Warning, Agent: service, Message: "trying again after: " + cause.Error()}
}

// attendant is one service at one run.
type attendant struct {
	*Cache
	events  bus.Bus
	service string
	begin   func(*Run) Worker
	record  store.Run

	run  *Run
	part Worker
	done func()
	// faults counts the turns in a row that have failed.
	faults int
}

func (a *attendant) attend(ctx context.Context) {
	for ctx.Err() == nil {
		rest, err := a.takeTurn(ctx)
		if err == nil && a.faults > 0 {
			err = a.setMessage(ctx, "")
		}
		if err == nil {
			a.faults = 0
		} else if ctx.Err() == nil {
			a.faults++
			a.report(ctx, err)
			rest = retry.Pause(a.faults)
		}
		_ = retry.Sleep(ctx, rest)
	}
	if a.run != nil {
		a.part.Leave()
		a.done()
	}
}

func (a *attendant) takeTurn(ctx context.Context) (time.Duration, error) {
	record, err := a.latest(ctx)
	if err != nil {
		return 0, err
	}
	if record.Restarts != a.record.Restarts || record.Outcome == store.Failed || !record.Ended.IsZero() {
		return time.Hour, nil // the next run inherits what is left
	}
	a.record = record
	if a.run == nil {
		if a.run, a.done, err = a.Find(ctx, record.ID, record.Restarts); err != nil {
			return 0, err
		}
		a.part = a.begin(a.run)
	}
	if record.Reloaded != nil {
		a.run.tables.current.Store(&record.Reloaded)
	}
	return a.part.Tick(ctx, record.Progress)
}

// latest returns the run's record or, for a standalone run, the last that could be read.
func (a *attendant) latest(ctx context.Context) (store.Run, error) {
	if !a.record.Standalone || a.run == nil {
		return a.Store.Run(ctx, a.record.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	if record, err := a.Store.Run(ctx, a.record.ID); err == nil {
		return record, nil
	}
	return a.record, nil
}

// report does its best: if the store or the bus is away, the next turn fails too.
func (a *attendant) report(ctx context.Context, cause error) {
	if errors.Is(cause, agent.ErrFatal) && a.isRolledBack(ctx) {
		return
	}
	watching := a.record.Watch && a.record.Outcome == ""
	if !retry.IsTransient(cause) && (errors.Is(cause, agent.ErrFatal) || !watching) {
		slog.ErrorContext(ctx, "the run has failed", "run", a.record.ID, "error", cause)
		_ = a.Store.UpdateRun(ctx, a.record.ID, a.record.Restarts, func(p *store.Progress) { p.Conclude(store.Failed, cause.Error()) })
		return
	}
	slog.WarnContext(ctx, "the run will try again", "run", a.record.ID, "error", cause)
	_ = a.setMessage(ctx, "trying again after: "+cause.Error())
	if a.run != nil && a.faults == 1 {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = a.run.Announce(ctx, a.events, retrying(a.service, cause))
	}
}

func (a *attendant) isRolledBack(ctx context.Context) bool {
	now, err := a.Store.Run(ctx, a.record.ID)
	return err == nil && now.RollBack
}

func (a *attendant) setMessage(ctx context.Context, message string) error {
	return a.Store.UpdateRun(ctx, a.record.ID, a.record.Restarts, func(p *store.Progress) {
		if p.Outcome != store.Failed && p.State != store.Waiting {
			p.Message = message
		}
	})
}
