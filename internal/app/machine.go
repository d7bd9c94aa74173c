package app

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/collector"
)

// tableTimeout is how long a command waits for the writers of its tables.
const tableTimeout = time.Minute

// Machine is the services in one process, at work for one command.
type Machine struct {
	*services
	// Runs holds those that have ended.
	Runs []client.Run
	// Abandoned holds those of commands that had died.
	Abandoned []client.Run

	app  *App
	home *owner.Home
}

// OnMachine lends work a machine on a data folder, and shows its progress.
func (a *App) OnMachine(ctx context.Context, dir string, work func(*Machine) error) error {
	return a.onMachine(ctx, dir, false, work)
}

func (a *App) onMachine(ctx context.Context, dir string, dry bool, work func(*Machine) error) error {
	d, err := openFolder(ctx, dir)
	if err != nil {
		return err
	}
	m := &Machine{app: a}
	if !dry {
		m.home = d.home()
	}
	m.services = a.newServices(d, m.home, 0)
	m.collector.Found = a.display.Expect
	m.ecs.Found = a.display.Expect
	m.processor.Read = a.display.Advance
	m.events.Follow = a.display.Show
	err = m.lend(ctx, work)
	m.events.NotifyOnce(ctx)
	a.display.Clear()
	return errors.Join(err, d.Close())
}

// lend has the services receive while work goes on, and does control's upkeep after it.
func (m *Machine) lend(ctx context.Context, work func(*Machine) error) (err error) {
	stop := sync.OnceFunc(startLoops(ctx, m.receivers()))
	defer stop()
	lasting := context.WithoutCancel(ctx)
	if err := m.events.BeginRules(lasting); err != nil {
		return err
	}
	if m.Abandoned, err = m.Control.Supervisor.EndAbandoned(lasting); err != nil {
		return err
	}
	if err := work(m); err != nil {
		return err
	}
	stop()
	return m.Control.Upkeep.Tend(lasting)
}

// execute makes one run of a workflow, and records how it ends.
func (m *Machine) execute(ctx context.Context, record store.Run, w *workflow.Workflow, allowStateChange bool, work func(*run.Run) error) error {
	if err := awaitTables(ctx, w); err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	r, done, err := m.Control.Starter.Begin(lasting, record, w, allowStateChange)
	if err != nil {
		return err
	}
	defer done()
	err = m.finish(ctx, r, work)
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		err = context.Canceled
	}
	ended, endErr := m.Control.Supervisor.End(lasting, r, err)
	m.Runs = append(m.Runs, ended)
	return errors.Join(err, endErr)
}

// finish does a run's work. After that, ECS finishes what a crash has left, replays what the
// run is to replay, and follows up what was deferred.
func (m *Machine) finish(ctx context.Context, r *run.Run, work func(*run.Run) error) error {
	if err := work(r); err != nil {
		return err
	}
	if !r.IsPreview() {
		if err := m.ecs.Begin(r).Drain(ctx); err != nil {
			return err
		}
	}
	return r.AwaitGoroutines(ctx)
}

// awaitTables waits longer for a table's writer than a request to a server may, and ends at
// Ctrl-C. It leaves any other fault of a file to whoever reads that.
func awaitTables(ctx context.Context, w *workflow.Workflow) error {
	deadline := time.Now().Add(tableTimeout)
	for _, t := range w.Tables {
		if t.Queried || t.Copied {
			continue
		}
		err := t.Await(ctx, writers.Await)
		for errors.Is(err, writers.ErrUnfinished) && time.Now().Before(deadline) {
			err = t.Await(ctx, writers.Await)
		}
		if errors.Is(err, writers.ErrUnfinished) {
			return fmt.Errorf("table %s: %w", t.Name(), err)
		}
		if err != nil && ctx.Err() != nil {
			return context.Canceled
		}
	}
	return nil
}

// collect takes what the sources have now. With followUp, ECS follows up what is deferred meanwhile.
func (m *Machine) collect(ctx context.Context, r *run.Run, followUp bool) (found collector.Findings, err error) {
	if !followUp {
		return m.collector.Begin(r).Collect(ctx)
	}
	m.ecs.Begin(r).FollowUpDuring(ctx, func() { found, err = m.collector.Begin(r).Collect(ctx) })
	return found, err
}

// watch serves the console at an address, and collects until ctx ends or an error is not transient.
func (m *Machine) watch(ctx context.Context, r *run.Run, address string) error {
	closeConsole, err := m.openConsole(ctx, r, address)
	if err != nil {
		return err
	}
	defer closeConsole()
	sources, entries := m.collector.Begin(r), m.ecs.Begin(r)
	stopLoops := startLoops(ctx, []loop{{run: m.events.Notify}, {run: m.Control.Tend}})
	defer stopLoops()
	group, working := errgroup.WithContext(ctx)
	for _, part := range []run.Worker{sources, entries} {
		group.Go(func() error { return r.Work(working, m.collector.Bus, part) })
	}
	err = group.Wait()
	if ctx.Err() != nil {
		if failure := entries.Stop(context.WithoutCancel(ctx)); failure != nil {
			return failure
		}
	}
	return err
}

// openConsole serves the console beside a run that watches, and carries out the replays that
// are asked for there. What an earlier weir serve has left in the data folder stays as it is.
func (m *Machine) openConsole(ctx context.Context, watched *run.Run, address string) (closeConsole func(), err error) {
	settings, err := readSettings[serviceSettings]()
	if err != nil {
		return nil, err
	}
	settings.Listen = address
	m.Control.BesideCommand()
	handler, err := settings.guardedAPI(ctx, m.Control)
	if err != nil {
		return nil, err
	}
	listener, err := settings.listen(ctx)
	if _, isSetting := errors.AsType[SettingError](err); isSetting {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve the console: %w; choose another address with --listen", err)
	}
	replay := func(ctx context.Context) {
		isNew := func(r store.Run) bool { return r.ID > watched.ID }
		m.cache.Serve(ctx, m.ecs.Bus, "ecs", isNew, func(r *run.Run) run.Worker { return m.ecs.Begin(r) })
	}
	_, staying := m.app.instancesOf(ServiceNames, m.cache.Status)
	stop := startLoops(ctx, append([]loop{{run: m.Control.Supervise}, {run: replay}, {run: m.cache.Tidy}}, staying...))
	web := serveHTTP(listener, handler)
	m.app.display.ConsoleAt(settings.urlOf(listener))
	return func() {
		_ = web.Close() // a page that is cut off says so
		stop()
	}, nil
}
