// Package run holds what every service needs to know of the runs that are under way.
package run

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/infra/retry"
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

	tables     tables
	background background
	formers    formers

	mu   sync.Mutex
	idle []*engine.Pipeline
	// reloads counts the changes of the tables.
	reloads int
	// The workflow's debug switch, and when it was read.
	debugSwitch bool
	debugRead   time.Time
}

// WithPipeline lends work a pipeline that nobody else is using.
func (r *Run) WithPipeline(work func(*engine.Pipeline) error) error {
	pipeline, reloads, err := r.takePipeline()
	if err != nil {
		return err
	}
	err = work(pipeline)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reloads != reloads {
		return errors.Join(err, pipeline.Close())
	}
	r.idle = append(r.idle, pipeline)
	return err
}

// WithCorrectingPipeline is WithPipeline for a correction.
func (r *Run) WithCorrectingPipeline(work func(*engine.Pipeline) error) error {
	pipeline, err := r.Workflow.Plan.NewCorrectingPipeline()
	if err != nil {
		return err
	}
	return errors.Join(work(pipeline), pipeline.Close())
}

func (r *Run) takePipeline() (pipeline *engine.Pipeline, reloads int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.idle) - 1; last >= 0 {
		pipeline, r.idle = r.idle[last], r.idle[:last]
	} else {
		pipeline, err = r.Workflow.Plan.NewPipeline()
	}
	return pipeline, r.reloads, err
}

// retirePipelines has later batches use new ones, since a script may have kept a table's row.
func (r *Run) retirePipelines() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, pipeline := range r.idle {
		err = errors.Join(err, pipeline.Close())
	}
	r.idle, r.reloads = nil, r.reloads+1
	return err
}

// close ends the agents of a run that nobody uses any more.
func (r *Run) close() {
	r.background.stop()
	r.background.running.Wait()
	r.formers.closeUnused()
	r.closeAgents()
}

func (r *Run) closeAgents() {
	if err := errors.Join(r.retirePipelines(), r.Workflow.Plan.Close()); err != nil {
		slog.Warn("an agent has not closed well", "run", r.ID, "error", err)
	}
	r.release()
}

// Inherits reports whether r is to finish what a run of its workflow has left.
func (r *Run) Inherits(ctx context.Context, id int64) (bool, error) {
	if id == r.ID || id == 0 || !r.Served && id < r.ID { // a run that is not served has locked the earlier ones out
		return true, nil
	}
	other, err := r.store.Run(ctx, id)
	return err == nil && !other.Ended.IsZero(), err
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

// Drained records that all which was due at the run's end has been closed.
func (r *Run) Drained(ctx context.Context) error {
	return r.update(ctx, func(p *store.Progress) { p.Drained = true })
}

// KeepPreview stores the report of a run that is a preview.
func (r *Run) KeepPreview(ctx context.Context, report []byte) error {
	checksum, err := r.store.KeepFile(ctx, report)
	if err != nil {
		return err
	}
	return r.update(ctx, func(p *store.Progress) { p.Preview = checksum })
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
	} else if r.Standalone && retry.IsTransient(err) {
		return cmp.Or(r.Agreed[agent], offer), nil
	}
	return offer, err
}
