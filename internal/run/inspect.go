package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

// Inspection is a run's workflow, loaded only to show what its aggregators have open.
type Inspection struct{ run *Run }

// Inspect returns an inspection, which must be closed.
func (c *Cache) Inspect(ctx context.Context, record store.Run) (*Inspection, error) {
	w, release, err := c.Load(ctx, record)
	if err != nil {
		return nil, err
	}
	return &Inspection{&Run{Run: record, Workflow: w, cache: c, release: release}}, nil
}

// Close frees the workflow.
func (i *Inspection) Close() { i.run.closeAgents() }

// Plan returns the workflow's.
func (i *Inspection) Plan() *plan.Plan { return i.run.Workflow.Plan }

// Present returns those of a log's states that are open, as they are stored.
func (i *Inspection) Present(ctx context.Context, log string, states []agent.State) ([]engine.Presented, error) {
	n := i.Plan().ReaderOf(log)
	if reviser, revises := n.First.(plan.Reviser); revises && reviser.Revises() && !n.Releases { // its script computes the values
		if err := i.run.loadTables(ctx, i.run.LatestTables()); err != nil {
			return nil, err
		}
	}
	return i.peek(ctx, log, nil, states)
}

// Find returns what is open in a log under the keys that have a value, with all that has committed.
func (i *Inspection) Find(ctx context.Context, log, value string) ([]engine.Presented, error) {
	items, err := keyed.Peek(ctx, i.run.cache.State, i.run.Scope, log, value)
	if err != nil || items == nil {
		return nil, err
	}
	if err := i.run.loadTables(ctx, i.run.LatestTables()); err != nil {
		return nil, err
	}
	return i.peek(ctx, log, items, nil)
}

func (i *Inspection) peek(ctx context.Context, log string, items []byte, states []agent.State) ([]engine.Presented, error) {
	job := engine.Job{
		Kind: batch.KindFlush, Collector: log, Source: agent.Source{Name: log}, Input: stream.New(bytes.NewReader(items)),
		Host: reader{engine.Nowhere{Context: ctx}, i.run}, Now: time.Now().UTC(), Inherited: i.run.Inherited,
	}
	open, err := engine.Peek(ctx, i.Plan(), job, states)
	if cancellation, cancelled := errors.AsType[*engine.Cancellation](err); cancelled {
		err = errors.New(cancellation.Reason)
	}
	if err != nil {
		return nil, fmt.Errorf("work out the values of %s: %w", log, err)
	}
	return open, nil
}

// reader is a host that has the ledger's states, and keeps nothing.
type reader struct {
	engine.Nowhere
	run *Run
}

func (r reader) State(log, key string) (agent.State, error) {
	return keyed.StateOf(r.Context, r.run.cache.State, r.run.Scope, log, key)
}
