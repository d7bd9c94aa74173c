package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/collector"
)

// RunOptions says how a command runs a workflow.
type RunOptions struct {
	AllowStateChange bool
	// NamedData means that the data folder is not the working folder's own.
	NamedData bool
	// Console is the address at which a run that watches serves the console.
	Console string
}

// Run processes what the sources have or, for a run that watches, all that comes until ctx ends.
func (m *Machine) Run(ctx context.Context, record store.Run, w *workflow.Workflow, options RunOptions) (found collector.Findings, err error) {
	m.home.Named = options.NamedData
	err = m.execute(ctx, record, w, options.AllowStateChange, func(r *run.Run) (err error) {
		if r.Watch {
			return m.watch(ctx, r, options.Console)
		}
		found, err = m.collect(ctx, r, true)
		return err
	})
	return found, err
}

// DryRun implements [dryrun.Machine].
func (a *App) DryRun(ctx context.Context, dry *dryrun.Run) (result dryrun.Result, err error) {
	err = a.onMachine(ctx, dry.Dir, true, func(m *Machine) error {
		m.collector.KeepSources = true
		m.collector.InFlight = 1
		m.collector.Gathers = false
		m.events.System = new(system.System)
		m.ecs.FlushAtEnd = true
		err := m.execute(ctx, dry.Request, dry.Workflow, false, func(r *run.Run) error {
			// A recording must not depend on when a follow-up happens to run.
			found, err := m.collect(ctx, r, dry.Recording == nil)
			result.Idle = found.Idle
			return err
		})
		result.Runs = m.Runs
		return errors.Join(err, m.readDryRun(context.WithoutCancel(ctx), dry, &result))
	})
	return result, err
}

// readDryRun adds to a result what a dry run has left in the store and the ledger.
func (m *Machine) readDryRun(ctx context.Context, dry *dryrun.Run, result *dryrun.Result) (err error) {
	for _, c := range dry.Workflow.Plan.Collectors() {
		marks, err := m.collector.Ledger.Marks(ctx, batch.ScopeOf(dry.Workflow.Name, dry.Request.Scope.Context()), c.Name)
		if err != nil {
			return fmt.Errorf("read the checkpoints: %w", err)
		}
		for _, mark := range marks {
			result.Checksums = append(result.Checksums, mark.Position.Checksum)
		}
	}
	slices.Sort(result.Checksums)
	if dry.MaxRejects > 0 {
		result.Rejects, err = m.Control.ECS.Entries(ctx, client.EntryQuery{}, store.Page{Limit: dry.MaxRejects})
	}
	return err
}

// Folder is where a command finds the workflow of a run that it has planned.
type Folder struct {
	// Dir is empty unless the user has named the folder.
	Dir string
	// Load reads the workflow from Dir, or else from the plan's own folder.
	Load func(plan store.Run) (*workflow.Workflow, error)
}

// Replay sends the chosen entries back into their workflows, and returns how many runs that takes.
func (m *Machine) Replay(ctx context.Context, request client.Replay, from Folder) (runs int, err error) {
	err = m.Control.ECS.Replay(ctx, request, func(plans []store.Run) error {
		runs = len(plans)
		for _, plan := range plans {
			if err := m.replay(ctx, plan, from); err != nil {
				return err
			}
		}
		return nil
	})
	return runs, err
}

// Flush closes all of a workflow's aggregates and files.
func (m *Machine) Flush(ctx context.Context, request client.Flush, from Folder) error {
	plan, err := m.Control.Starter.PlanFlush(ctx, request)
	if err != nil {
		return err
	}
	return m.replay(ctx, plan, from)
}

// replay makes a run in which ECS is the only collector.
func (m *Machine) replay(ctx context.Context, plan store.Run, from Folder) error {
	if from.Dir != "" {
		plan.Version = 0
	}
	w, release, err := m.load(ctx, plan, from)
	if err != nil {
		return err
	}
	defer release()
	switch {
	case w.Name == plan.Scope.Workflow():
		return m.execute(ctx, plan, w, false, func(*run.Run) error { return nil })
	case plan.Replay.Flush && from.Dir != "":
		return fmt.Errorf("%s holds the workflow %s, not %s", from.Dir, w.Name, plan.Scope.Workflow())
	case from.Dir == "":
		return fmt.Errorf("%s now holds the workflow %s, not %s; name that one's folder with --dir", plan.Dir, w.Name, plan.Scope.Workflow())
	}
	return nil // the --dir of a replay leaves out the other workflows
}

func (m *Machine) load(ctx context.Context, plan store.Run, from Folder) (w *workflow.Workflow, release func(), err error) {
	if plan.Version > 0 {
		return m.cache.Load(ctx, plan)
	}
	if _, err := os.Stat(plan.Dir); err != nil && from.Dir == "" {
		return nil, nil, fmt.Errorf("cannot find the workflow %s: %w; name its folder with --dir", plan.Scope.Workflow(), err)
	}
	w, err = from.Load(plan)
	return w, func() {}, err
}

// Rerate rates the chosen batches again, or previews that, and returns how many runs it takes.
func (m *Machine) Rerate(ctx context.Context, request client.Rerate, from Folder) (int, error) {
	plans, err := m.Control.Rerates.Plan(ctx, request)
	if err != nil {
		return 0, err
	}
	for _, plan := range plans {
		w, err := from.Load(plan)
		if err != nil {
			return 0, err
		}
		err = m.execute(ctx, plan, w, false, func(r *run.Run) error {
			_, err := m.collect(ctx, r, false)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return len(plans), nil
}
