// Package run holds what every service needs to know of the runs that are under way.
package run

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// Run is one execution of a workflow. Its Progress is as it was when it was loaded.
type Run struct {
	store.Run
	Workflow *workflow.Workflow

	store store.Store
	// release frees the copy of the workflow's files.
	release func()
	// agreed holds what the store has answered to Agree, by agent.
	agreed sync.Map

	mu        sync.Mutex
	hasTables bool
	idle      []*engine.Pipeline
	// The workflow's debug switch, and when it was read.
	debugSwitch bool
	debugRead   time.Time
}

// WithPipeline lends work a pipeline that nobody else is using.
func (r *Run) WithPipeline(ctx context.Context, work func(*engine.Pipeline) error) error {
	pipeline, err := r.takePipeline(ctx)
	if err != nil {
		return err
	}
	err = work(pipeline)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, pipeline)
	return err
}

func (r *Run) takePipeline(ctx context.Context) (pipeline *engine.Pipeline, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.idle) - 1; last >= 0 {
		pipeline, r.idle = r.idle[last], r.idle[:last]
		return pipeline, nil
	}
	if !r.hasTables {
		// Every processor rates by the tables as they were when the run started.
		err := r.Workflow.LoadTables(func(table, _ string) ([]byte, error) { return r.store.File(ctx, r.Tables[table]) })
		if r.hasTables = err == nil; err != nil {
			return nil, err
		}
	}
	return r.Workflow.Plan.NewPipeline()
}

// Inherits reports whether r is to finish what a run of its workflow has left.
func (r *Run) Inherits(ctx context.Context, id int64) (bool, error) {
	if id == r.ID || id == 0 || !r.Served { // a run that is not served has its data folder to itself
		return true, nil
	}
	other, err := r.store.Run(ctx, id)
	return err == nil && (!other.Served || !other.Ended.IsZero()), err
}

func (r *Run) update(ctx context.Context, change func(*store.Progress)) error {
	return r.store.UpdateRun(ctx, r.ID, r.Restarts, change)
}

// Start records that a service has taken up the run.
func (r *Run) Start(ctx context.Context) error {
	started := r.Run
	started.State = store.Running
	if err := r.update(ctx, func(p *store.Progress) { p.State, p.Began = store.Running, true }); err != nil {
		return err
	}
	return TellState(ctx, r.store, &started)
}

// Finish records that the run has taken all its input.
func (r *Run) Finish(ctx context.Context) error {
	return r.update(ctx, func(p *store.Progress) { p.Conclude(store.Done, "") })
}

// Agree returns the first value that an agent has offered in the run.
func (r *Run) Agree(ctx context.Context, agent, offer string) (string, error) {
	if known, asked := r.agreed.Load(agent); asked {
		return known.(string), nil
	}
	err := r.update(ctx, func(p *store.Progress) {
		agreed := map[string]string{agent: offer}
		maps.Copy(agreed, p.Agreed)
		p.Agreed, offer = agreed, agreed[agent]
	})
	if err == nil {
		r.agreed.Store(agent, offer)
	}
	return offer, err
}

type abort struct{ error }

func (a abort) Unwrap() error { return a.error }

// Abort marks an error with which a workflow asks for its run to end, even one that watches.
func Abort(err error) error { return abort{err} }

// IsAbort reports whether err was marked by [Abort].
func IsAbort(err error) bool {
	_, marked := errors.AsType[abort](err)
	return marked
}
