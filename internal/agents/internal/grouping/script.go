package grouping

import (
	"errors"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Scope is what a script of such an agent sees of the workflow: an input, and no way out.
type Scope struct {
	agent.Config
	Takes *udr.Type
}

func (s Scope) Input() *udr.Type                   { return s.Takes }
func (Scope) Output(string, *udr.Type) agent.Route { return agent.Main }

func (Scope) Batching() (agent.Batching, error) {
	return nil, errors.New("this agent's script cannot cancel or end a batch")
}

// Probe notes what such a script says, and keeps it from the batch.
type Probe struct {
	agent.Batch
	Routed bool
	// Fault is nil or a [*Rejection].
	Fault error
}

func (p *Probe) Route(agent.Route, *udr.Record) { p.Routed = true }
func (p *Probe) Reject(code, message string)    { p.Fault = &Rejection{code, message} }

// Rejection is an error that has a code for ECS.
type Rejection struct{ Code, Message string }

func (r *Rejection) Error() string { return r.Code + ": " + r.Message }
