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

// storeTimeout is how long work that can do without the store waits for it.
const storeTimeout = 500 * time.Millisecond

// Worker does one service's share of one run.
type Worker interface {
	// Tick does what there is to do now, and says how long to rest.
	Tick(ctx context.Context, progress store.Progress) (rest time.Duration, err error)
	// Leave waits for what the ticks have left going, once their context has ended.
	Leave()
}

// Serve has a worker tick for each served run that it takes, from its start to its end or that
// of ctx. An error fails the run, unless it is transient or the run watches: then it is
// announced on events, and the tick is tried again.
func (c *Cache) Serve(ctx context.Context, events bus.Bus, service string, takes func(store.Run) bool, begin func(*Run) Worker) {
	var working sync.WaitGroup
	defer working.Wait()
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
				d := &driver{Cache: c, events: events, service: service, begin: begin, record: record}
				working.Go(func() { d.work(runCtx) })
			}
			delete(ended, t)
		}
		for _, stop := range ended {
			stop()
		}
	}
}

// Work has a worker tick for a run that is not served, until ctx ends or there is a
// failure that is not transient.
func (r *Run) Work(ctx context.Context, events bus.Bus, worker Worker) error {
	ctx, stop := context.WithCancel(ctx)
	defer worker.Leave()
	defer stop()
	for faults := 0; ; {
		rest, err := worker.Tick(ctx, r.Progress)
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

// driver keeps one worker ticking.
type driver struct {
	*Cache
	events  bus.Bus
	service string
	begin   func(*Run) Worker
	record  store.Run

	run    *Run
	worker Worker
	done   func()
	// faults counts the ticks in a row that have failed.
	faults int
}

func (d *driver) work(ctx context.Context) {
	for ctx.Err() == nil {
		rest, err := d.tick(ctx)
		if err == nil && d.faults > 0 {
			err = d.setMessage(ctx, "")
		}
		if err == nil {
			d.faults = 0
		} else if ctx.Err() == nil {
			d.faults++
			d.report(ctx, err)
			rest = retry.Pause(d.faults)
		}
		_ = retry.Sleep(ctx, rest)
	}
	if d.run != nil {
		d.worker.Leave()
		d.done()
	}
}

func (d *driver) tick(ctx context.Context) (time.Duration, error) {
	record, err := d.latest(ctx)
	if err != nil {
		return 0, err
	}
	if record.Restarts != d.record.Restarts || record.Outcome == store.Failed || !record.Ended.IsZero() {
		return time.Hour, nil // the next run inherits what is left
	}
	d.record = record
	if d.run == nil {
		if d.run, d.done, err = d.Find(ctx, record.ID, record.Restarts); err != nil {
			return 0, err
		}
		d.worker = d.begin(d.run)
	}
	if record.Reloaded != nil {
		d.run.tables.current.Store(&record.Reloaded)
	}
	return d.worker.Tick(ctx, record.Progress)
}

// latest returns the run's record or, for a standalone run, the last that could be read.
func (d *driver) latest(ctx context.Context) (store.Run, error) {
	if !d.record.Standalone || d.run == nil {
		return d.Store.Run(ctx, d.record.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if record, err := d.Store.Run(ctx, d.record.ID); err == nil {
		return record, nil
	}
	return d.record, nil
}

// report does its best: if the store or the bus cannot be reached, the next tick fails too.
func (d *driver) report(ctx context.Context, cause error) {
	if errors.Is(cause, agent.ErrFatal) && d.isRolledBack(ctx) {
		return
	}
	watching := d.record.Watch && d.record.Outcome == ""
	if !retry.IsTransient(cause) && (errors.Is(cause, agent.ErrFatal) || !watching) {
		slog.ErrorContext(ctx, "the run has failed", "run", d.record.ID, "error", cause)
		_ = d.Store.UpdateRun(ctx, d.record.ID, d.record.Restarts, func(p *store.Progress) { p.Conclude(store.Failed, cause.Error()) })
		return
	}
	slog.WarnContext(ctx, "the run will try again", "run", d.record.ID, "error", cause)
	_ = d.setMessage(ctx, "trying again after: "+cause.Error())
	if d.run != nil && d.faults == 1 {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = d.run.Announce(ctx, d.events, retrying(d.service, cause))
	}
}

func (d *driver) isRolledBack(ctx context.Context) bool {
	now, err := d.Store.Run(ctx, d.record.ID)
	return err == nil && now.RollBack
}

func (d *driver) setMessage(ctx context.Context, message string) error {
	return d.Store.UpdateRun(ctx, d.record.ID, d.record.Restarts, func(p *store.Progress) {
		if p.Outcome != store.Failed && p.State != store.Waiting {
			p.Message = message
		}
	})
}
