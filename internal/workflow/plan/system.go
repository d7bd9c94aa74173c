package plan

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
	// Go starts a goroutine of an agent that belongs to the run.
	Go(ctx context.Context, agent string, work func(context.Context) error) error
	// PrivateFolder returns a folder that only weir touches, or "".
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

func (s system) Types() *udr.Registry {
	if n := s.plan.Find(s.agent); n != nil && n.types != nil {
		return n.types
	}
	return s.plan.types
}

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
	if err := CheckEventType(event.Type); err != nil || s.plan.runner == nil {
		return err
	}
	told := batch.Event{Type: cmp.Or(event.Type, batch.TypeMessage), Level: batch.Info, Agent: s.agent, Message: event.Text}
	if event.Warning {
		told.Level = batch.Warning
	}
	return s.plan.runner.Dispatch(ctx, told)
}

// CheckEventType refuses one that agents may not send.
func CheckEventType(name string) error {
	if batch.IsReservedType(name) {
		return fmt.Errorf("the event type %q is weir's own", name)
	}
	return nil
}

// Go has the runner start a goroutine of an agent, whose panic becomes its error.
func (p *Plan) Go(ctx context.Context, agent string, work func(context.Context) error) error {
	if p.runner == nil {
		return nil
	}
	return p.runner.Go(ctx, agent, func(ctx context.Context) (err error) {
		defer survive(&err)
		return work(ctx)
	})
}

// ScopeOf returns the scope of a workflow, or with "" of this one, in the plan's context.
func (p *Plan) ScopeOf(workflow string) batch.Scope {
	return batch.ScopeOf(cmp.Or(workflow, p.workflow), p.system.Context())
}
