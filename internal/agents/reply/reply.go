// Package reply is the agent that gives each record to whoever sent the event that it came from.
package reply

import (
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Factory makes reply agents.
var Factory = agent.Define("reply", func(struct{}) *replier { return new(replier) }).
	WithSummary("Answers whoever sent a record.")

type replier struct {
	line []byte
	// passesOn is false at the end of a workflow, where the records count as filtered.
	passesOn bool
}

func (p *replier) Configure(c agent.Config) error {
	p.passesOn = len(c.Workflow().Agent(c.Name()).Routes) > 0
	if p.passesOn {
		c.Output(agent.MainRoute, c.Input())
	}
	_, err := c.Realtime()
	return err
}

func (p *replier) Consume(b agent.Batch, r *udr.Record) (err error) {
	if p.line, err = jsonl.Append(p.line[:0], r); err != nil {
		b.Reject("UNENCODABLE", err.Error())
		return nil
	}
	b.Reply(string(p.line))
	if p.passesOn {
		b.Route(agent.Main, r)
	}
	return nil
}
