package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Installation is the part of [agent.System] that is the same for all workflows.
type Installation interface {
	Name() string
	Property(name string) (string, bool)
	Context() string
	Connection(name string) (agent.Connection, error)
	Connections() []agent.Connection
}

// Runner does for a plan's agents what belongs to no batch.
type Runner interface {
	Dispatch(ctx context.Context, event batch.Event) error
	// Go is [agent.Execution.Go] for an agent.
	Go(ctx context.Context, agent string, work func(context.Context) error) error
	// PrivateFolder is as in [agent.System].
	PrivateFolder() string
}

// RunBy gives the plan its runner, before its first batch. Without one, what its agents
// dispatch and start is dropped.
func (p *Plan) RunBy(runner Runner) { p.runner = runner }

// system implements [agent.System] for one agent.
type system struct {
	Installation
	plan  *Plan
	agent string
}

func (s system) Types() *udr.Registry { return s.plan.types }

func (s system) PrivateFolder() string {
	if s.plan.runner == nil {
		return ""
	}
	return s.plan.runner.PrivateFolder()
}

func (s system) Connection(name string) (agent.Connection, error) {
	s.plan.connects.Store(true)
	return s.Installation.Connection(name)
}

func (s system) Dispatch(ctx context.Context, event agent.Event) error {
	if err := checkEventType(event.Type); err != nil || s.plan.runner == nil {
		return err
	}
	told := batch.Event{Type: cmp.Or(event.Type, batch.TypeMessage), Level: batch.Info, Agent: s.agent, Message: event.Text}
	if event.Warning {
		told.Level = batch.Warning
	}
	return s.plan.runner.Dispatch(ctx, told)
}

func checkEventType(name string) error {
	if batch.IsReservedType(name) {
		return fmt.Errorf("the event type %q is weir's own", name)
	}
	return nil
}

func (s *step) Go(work func(context.Context) error) error {
	runner := s.pipeline.plan.runner
	if runner == nil {
		return nil
	}
	return runner.Go(s.Context(), s.node.Name, func(ctx context.Context) (err error) {
		defer survive(&err)
		return work(ctx)
	})
}
