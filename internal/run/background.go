package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/store"
)

// background is what a run's agents do in one process beside its batches.
type background struct {
	run *Run
	// ctx ends when the goroutines are to.
	ctx     context.Context
	stop    func()
	running sync.WaitGroup
}

func (b *background) start(r *Run) {
	b.run = r
	b.ctx, b.stop = context.WithCancel(context.Background())
	r.Workflow.Plan.RunBy(b)
	if r.Workflow.Plan.Realtime() {
		go r.shareQueue(b.ctx, r.cache.Ledger, r.cache.Status)
	}
}

// Dispatch implements [plan.Runner].
func (b *background) Dispatch(ctx context.Context, event batch.Event) error {
	if !b.run.Keeps(event) {
		return nil
	}
	return b.run.cache.Bus.Events.Send(ctx, bus.EventMessage{Events: []batch.Event{Stamp(&b.run.Run, event)}})
}

// Go implements [plan.Runner]. The ledger knows of the goroutine before its batch can
// commit, so the run cannot end without it.
func (b *background) Go(ctx context.Context, agent string, work func(context.Context) error) error {
	id := rand.Text()
	if err := status.TellGoroutine(ctx, b.run.cache.Status, b.run.ID, id, true); err != nil {
		return err
	}
	b.running.Go(func() {
		lasting := context.WithoutCancel(b.ctx)
		working, ended := context.WithCancel(lasting)
		var vouching sync.WaitGroup
		vouching.Go(func() { b.vouch(working, id) })
		if err := work(b.ctx); err != nil && b.ctx.Err() == nil {
			// If the bus is away, the service's health check tells of that.
			_ = b.run.Announce(b.ctx, b.run.cache.Bus, batch.Event{Type: batch.TypeFailure, Level: batch.Error, Agent: agent, Message: err.Error()})
		}
		ended()
		vouching.Wait()
		_ = status.TellGoroutine(lasting, b.run.cache.Status, b.run.ID, id, false) // or else it runs out
	})
	return nil
}

// vouch keeps a goroutine's status up until ctx ends, and stops all of them once the run is to stop.
func (b *background) vouch(ctx context.Context, id string) {
	for retry.Sleep(ctx, batch.LeaseTime/10) == nil {
		_ = status.TellGoroutine(ctx, b.run.cache.Status, b.run.ID, id, true) // the next try may do
		if now, err := b.run.cache.Store.Run(ctx, b.run.ID); err == nil && (now.Outcome == store.Stopped || now.Outcome == store.Failed) {
			b.stop()
		}
	}
}

// AwaitGoroutines waits for those that the run's agents have started in this process. It
// tells them to stop when ctx ends.
func (r *Run) AwaitGoroutines(ctx context.Context) error {
	unhook := context.AfterFunc(ctx, r.background.stop)
	r.background.running.Wait()
	if !unhook() {
		return context.Cause(ctx)
	}
	return nil
}

// PrivateFolder implements [plan.Runner].
func (b *background) PrivateFolder() string { return b.run.cache.PrivateFolder }

// queueDelay is how late a process learns of the others' part of a realtime queue.
const queueDelay = 100 * time.Millisecond

// shareQueue keeps a realtime workflow's queue in step with the ledger until ctx ends. While
// that is away the queue stays as it was, and nothing can commit.
func (r *Run) shareQueue(ctx context.Context, ldg ledger.Scopes, statuses status.Store) {
	plan, id := r.Workflow.Plan, rand.Text()
	var told int
	var toldAt time.Time
	for retry.Sleep(ctx, queueDelay) == nil {
		queue, err := ldg.Queue(ctx, r.Scope)
		if local := plan.Queue().Local(); err == nil && (local != told || local > 0 && time.Since(toldAt) > batch.LeaseTime/3) {
			if err = status.TellRequests(ctx, statuses, r.Scope, id, local); err == nil {
				told, toldAt = local, time.Now()
			}
		}
		if err == nil && plan.Listens() {
			queue.Size, err = status.RequestsElsewhere(ctx, statuses, r.Scope, id)
		}
		if err == nil {
			plan.Queue().Learn(cmp.Or(queue.Limit, plan.Queue().QueueLimit()), queue.Size)
		}
	}
}
