package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// Debugged holds the workflows for which debug has been switched on.
const Debugged = store.Catalog[bool]("debug")

// debugDelay is how soon a service notices that switch.
const debugDelay = 500 * time.Millisecond

// Stamp completes an event of a run.
func Stamp(r *store.Run, event batch.Event) batch.Event {
	event.ID = rand.Text()
	event.Time = time.Now().UTC()
	event.Scope = r.Scope
	event.Run = r.ID
	return event
}

// once gives an event the same ID, however many services tell of it between two restarts of a run.
// One that has an ID keeps it.
func once(r *store.Run, event batch.Event) batch.Event {
	id := cmp.Or(event.ID, fmt.Sprintf("%d.%d-%.16x", r.ID, r.Restarts, sha256.Sum256([]byte(event.Agent+event.Message))))
	event = Stamp(r, event)
	event.ID = id
	return event
}

// Announce sends an event that belongs to no batch.
func (r *Run) Announce(ctx context.Context, to bus.Bus, event batch.Event) error {
	if event.LogLevel() <= 1 {
		if err := r.update(ctx, func(p *store.Progress) { p.Warned = true }); err != nil && !r.Standalone {
			return err
		}
	}
	if !r.Keeps(event) {
		return nil
	}
	return to.Events.Send(ctx, bus.EventMessage{Events: []batch.Event{once(&r.Run, event)}})
}

// TellState records that a run has come to its present state.
func TellState(ctx context.Context, to store.Events, r *store.Run) error {
	event := batch.Event{Type: batch.TypeRun, Level: batch.Info, Message: fmt.Sprintf("run %d is %s", r.ID, r.State)}
	if r.State == store.Failed {
		event.Level = batch.Error
		event.Message = fmt.Sprintf("run %d has failed: %s", r.ID, r.Message)
	}
	if !r.Keeps(event) {
		return nil
	}
	return to.StageEvents(ctx, agent.Attempt{}, []batch.Event{once(r, event)})
}

// debugSwitch is a workflow's entry in [Debugged], and when that was read, in Unix nanoseconds.
type debugSwitch struct {
	on   atomic.Bool
	read atomic.Int64
}

// Debugging reports whether debug events are wanted now.
func (r *Run) Debugging(ctx context.Context) bool {
	if r.LogLevel != batch.MaxLogLevel {
		return false
	}
	if !r.Debug && time.Since(time.Unix(0, r.debug.read.Load())) > debugDelay {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout/2)
		defer cancel()
		if on, err := Debugged.Read(ctx, r.cache.Store); err == nil { // or else it stays as it was
			r.debug.on.Store(on[r.Scope.Workflow()])
		}
		r.debug.read.Store(time.Now().UnixNano())
	}
	return r.Debug || r.debug.on.Load()
}
