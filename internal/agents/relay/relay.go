// Package relay holds the two agents by which typed records pass from one workflow to
// another. The engine keeps the records in the receiver's inbox, so these only name the ends.
package relay

import (
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// SendSettings configures the forwarder to another workflow.
type SendSettings struct {
	Workflow string `yaml:"workflow" shorthand:"true" required:"true" doc:"The workflow that receives the records, in the same context."`
}

// ReceiveSettings configures the agent that takes a workflow's inbox.
type ReceiveSettings struct {
	Type string `yaml:"type" shorthand:"true" required:"true" doc:"The type of the records, whose fields are matched by name."`
}

// The factories of the two.
var (
	Send = agent.Define("send", func(s SendSettings) sender { return sender(s) }).
		WithSummary("Sends records to another workflow.")
	Receive = agent.Define("receive", func(s ReceiveSettings) receiver { return receiver(s) }).
		WithSummary("Takes the records that other workflows send.")
)

type sender SendSettings

func (s sender) Target() string { return s.Workflow }

func (s sender) Configure(c agent.Config) error {
	if s.Workflow == c.Workflow().Name() {
		return agent.Mistakef("workflow", "a workflow cannot send to itself, since its records would come round for ever")
	}
	return nil
}

type receiver ReceiveSettings

func (receiver) Receives() {}

func (r receiver) Configure(c agent.Config) error {
	t, found := c.System().Types().Find(r.Type)
	if !found {
		return agent.Mistakef("type", "unknown type %q%s", r.Type, suggest.Hint(r.Type, c.System().Types().Names()))
	}
	c.Output(agent.MainRoute, t)
	return nil
}

func (receiver) Consume(b agent.Batch, r *udr.Record) error {
	b.Route(agent.Main, r)
	return nil
}
