package plan

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/record/message"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// configuration implements [agent.Config]. Declaring a thing again finds the first
// declaration, so every value of a node gets the same handles.
type configuration struct {
	plan  *Plan
	node  *Node
	input *udr.Type
	// control is nil for the first value, which works on no batch.
	control Control
	err     error
	done    atomic.Bool
}

// Control is the part of [agent.Batching] that acts on the batch at work.
type Control interface {
	Cancel(reason string)
	HintEnd()
}

// NewAgent constructs and configures another value of an agent, for an input that is the node's or its [Boundary.Marked].
func (p *Plan) NewAgent(n *Node, input *udr.Type, control Control) (any, error) {
	value := n.Factory.New(n.Settings)
	if Delivers(value) && p.standIn != nil {
		value = p.standIn(n.Name)
	}
	if err := p.configure(n, value, input, control); err != nil {
		return nil, fmt.Errorf("%s: %w", n.Name, err)
	}
	return value, nil
}

func (p *Plan) configure(n *Node, value any, input *udr.Type, control Control) (err error) {
	defer survive(&err)
	p.configuring.Lock()
	defer p.configuring.Unlock()
	c := &configuration{plan: p, node: n, input: input, control: control}
	defer c.done.Store(true)
	if Collects(value) {
		c.Output(agent.MainRoute, udr.BytesType)
	}
	n.tellLoneItems(value)
	n.tellSplit(value, p.standIn != nil)
	if receiver, may := value.(message.Receiver); may && n.isGivenMessages() {
		receiver.ReadMessages()
	}
	if configurer, configures := value.(agent.Configurer); configures {
		err := configurer.Configure(c)
		return errors.Join(err, c.err)
	}
	if n.Input != nil && !Delivers(value) {
		c.Output(agent.MainRoute, n.Input)
	}
	return c.err
}

func (c *configuration) Name() string             { return c.node.Name }
func (c *configuration) Workflow() agent.Workflow { return c.plan.Describe() }
func (c *configuration) System() agent.System     { return system{c.plan.system, c.plan, c.node.Name} }
func (c *configuration) Tables() []agent.Table    { return c.plan.tables }

func (c *configuration) Input() *udr.Type { return c.input }

func (c *configuration) Output(route string, t *udr.Type) agent.Route {
	n := c.node
	i := slices.IndexFunc(n.Outputs, func(out Output) bool { return out.Name == route })
	if i < 0 {
		i, n.Outputs = len(n.Outputs), append(n.Outputs, Output{Name: route})
	}
	switch known := n.Outputs[i].Carries; {
	case t == nil || t != udr.BytesType && t.Kind() != udr.KindRecord:
		c.err = errors.Join(c.err, agent.Mistakef("", "route %q must carry records or raw bytes", route))
	case known == nil:
		n.Outputs[i].Carries = t
		if t != n.Input { // which its maker has added, or been refused
			c.err = errors.Join(c.err, c.plan.types.Add(t))
		}
	case known != t:
		c.err = errors.Join(c.err, agent.Mistakef("", "route %q cannot carry both %s and %s", route, known, t))
	}
	return agent.Route(i)
}

func (c *configuration) KeepKeys(meaning string, window time.Duration) {
	if c.node.Keys == nil {
		c.node.Keys = &KeySet{meaning, window}
	}
}

func (c *configuration) KeepAggregates(meaning string) {
	if !is[agent.Aggregator](c.node.First) {
		c.err = errors.Join(c.err, agent.Mistakef("", "only an agent with a Fold method can keep aggregates"))
	} else if c.node.Aggregates == "" {
		c.node.Aggregates = meaning
	}
}

func (c *configuration) Shared(build func() (any, error)) (any, error) {
	if c.node.shared[c.input] == nil {
		c.node.shared[c.input] = sync.OnceValues(build)
	}
	return c.node.shared[c.input]()
}

func (c *configuration) Functions() []agent.Function { return c.plan.functions }

// Observer is a stand-in for a forwarder that is shown the record which each write to it stands for.
type Observer interface {
	Observe(r *udr.Record)
}

// Delivers returns the type of each forwarder's records, before any encoding. A forwarder
// of a collector's own bytes has none.
func (p *Plan) Delivers() map[string]*udr.Type {
	types := map[string]*udr.Type{}
	for _, n := range p.Nodes {
		switch {
		case !Delivers(n.First):
		case n.Input != udr.BytesType:
			types[n.Name] = n.Input
		case n.From[0].Input != nil && n.From[0].Input != udr.BytesType:
			types[n.Name] = n.From[0].Input
		}
	}
	return types
}

// ReplaceCollectors puts standIn's collectors in the place of all collectors and listeners.
func (p *Plan) ReplaceCollectors(standIn func(name string) agent.Collector) (err error) {
	p.listens = false
	for _, n := range p.Nodes {
		if !Collects(n.First) {
			continue
		}
		if closer, closes := n.First.(io.Closer); closes {
			err = errors.Join(err, closer.Close())
		}
		n.First = standIn(n.Name)
	}
	p.tellGoals()
	return err
}

// FixClock makes now the time of every batch.
func (p *Plan) FixClock(now time.Time) { p.clock = now }

// ReplaceForwarders makes later pipelines use standIn's agents instead of the real forwarders.
func (p *Plan) ReplaceForwarders(standIn func(name string) any) { p.standIn = standIn }

// Clock returns what FixClock was given, or zero.
func (p *Plan) Clock() time.Time { return p.clock }
