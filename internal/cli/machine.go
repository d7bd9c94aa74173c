package cli

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// machine is the services in one process, at work for one command.
type machine struct {
	*services
	// runs holds those that have ended.
	runs []client.Run
	// abandoned holds those of commands that had died.
	abandoned []client.Run
}

// onMachine lends work a machine on a data folder, and shows its progress.
func (a *app) onMachine(ctx context.Context, dir string, work func(*machine) error) error {
	d, err := openFolder(ctx, dir)
	if err != nil {
		return err
	}
	m, screen := &machine{services: a.newServices(d, 0)}, a.newScreen()
	m.collector.Found = screen.expect
	m.ecs.Found = screen.expect
	m.processor.Read = screen.advance
	m.events.Follow = screen.show
	stop := startLoops(ctx, m.receivers())
	lasting := context.WithoutCancel(ctx)
	if err = m.events.BeginRules(lasting); err == nil {
		m.abandoned, err = m.control.EndAbandoned(lasting)
	}
	if err == nil {
		err = work(m)
	}
	stop()
	if err == nil {
		err = m.control.Tend(lasting)
	}
	m.events.NotifyOnce(ctx)
	screen.clear()
	return errors.Join(err, d.Close())
}

// rehearse has the machine touch no source and tell nobody. It takes one source at a time,
// so that two tries differ only by what was edited.
func (m *machine) rehearse() {
	m.collector.KeepSources = true
	m.collector.InFlight = 1
	m.collector.Gathers = false
	m.control.Home = nil
	m.events.System, m.ecs.FlushAtEnd = new(system.System), true
}

// execute makes one run of a workflow. After its work, ECS finishes what a crash has
// left, replays what the run is to replay, and follows up what was deferred.
func (m *machine) execute(ctx context.Context, record store.Run, w *workflow.Workflow, allowStateChange bool, work func(*run.Run) error) error {
	if err := awaitTables(ctx, w); err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	r, done, err := m.control.Begin(lasting, record, w, allowStateChange)
	if err != nil {
		return err
	}
	defer done()
	if err = work(r); err == nil && !r.IsPreview() {
		err = m.ecs.Begin(r).Drain(ctx)
	}
	if err == nil {
		err = r.AwaitGoroutines(ctx)
	}
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		err = context.Canceled
	}
	ended, endErr := m.control.End(lasting, r, err)
	m.runs = append(m.runs, ended)
	return errors.Join(err, endErr)
}
