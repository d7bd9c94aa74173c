package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/weir/weir/internal/dryrun"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control"
)

// take is a run from empty state, at a fixed time, whose output is only recorded.
type take struct {
	*dryrun.Recording
	workflow *workflow.Workflow
	counts   dryrun.Counts
	// dir holds its state and its output.
	dir string
}

// newTake replaces the forwarders of a workflow. The caller must discard the take.
func newTake(w *workflow.Workflow, now time.Time) (*take, error) {
	dir, err := os.MkdirTemp("", "weir-take-")
	if err != nil {
		return nil, err
	}
	w.Plan.FixClock(now)
	return &take{Recording: dryrun.Record(w.Plan, dir), workflow: w, dir: dir}, nil
}

func (t *take) discard() { _ = os.RemoveAll(t.dir) } // it is only temporary

// perform runs a take, and lends look the machine once it has ended.
func (a *app) perform(ctx context.Context, t *take, contextName string, look func(*machine) error) error {
	record, err := control.RunOf(client.Start{Context: contextName})
	if err != nil {
		return err
	}
	err = a.onMachine(ctx, t.dir, func(m *machine) error {
		m.rehearse()
		err := m.execute(ctx, record, t.workflow, false, func(r *run.Run) error {
			_, err := m.collector.Begin(r).Collect(ctx)
			return err
		})
		if err != nil {
			return err
		}
		ended := merge(m.runs)
		t.counts = dryrun.CountsOf(ended)
		if !isDone(ended.State) {
			return errors.New(ended.Message)
		}
		return look(m)
	})
	if errors.Is(err, context.Canceled) {
		return errors.New("stopped, with nothing changed")
	}
	return err
}
