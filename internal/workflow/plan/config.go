package plan

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
