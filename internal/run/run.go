// Package run holds what every service needs to know of a run that is under way.
package run

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// Run is one execution of a workflow whose tables are loaded.
type Run struct {
	*workflow.Workflow
	ID    int64
	Scope ledger.Scope
	// Tables holds the checksum of each lookup table, by name.
	Tables map[string]string
	Debug  bool

	mu   sync.Mutex
	idle []*engine.Pipeline
}

// WithPipeline lends work a pipeline that nobody else is using.
func (r *Run) WithPipeline(work func(*engine.Pipeline) error) (err error) {
	var pipeline *engine.Pipeline
	r.mu.Lock()
	if last := len(r.idle) - 1; last >= 0 {
		pipeline, r.idle = r.idle[last], r.idle[:last]
	}
	r.mu.Unlock()
	if pipeline == nil {
		if pipeline, err = r.Plan.NewPipeline(); err != nil {
			return err
		}
	}
	err = work(pipeline)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, pipeline)
	return err
}

// Event returns a new event of the run.
func (r *Run) Event(level store.Level, agent, message string) store.Event {
	return store.Event{ID: rand.Text(), Time: time.Now().UTC(), Level: level, Scope: r.Scope, Run: r.ID, Agent: agent, Message: message}
}

// Announce sends an event that belongs to no batch.
func (r *Run) Announce(ctx context.Context, to bus.Bus, level store.Level, agent, message string) error {
	return to.Events.Send(ctx, bus.EventMessage{Events: []store.Event{r.Event(level, agent, message)}})
}
