package engine

import (
	"errors"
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
	plan *Plan
	node *node
	// step is nil for the first value, which works on no batch.
	step *step
	err  error
	done atomic.Bool
}

func (p *Plan) configure(n *node, value any, s *step) (err error) {
	defer survive(&err)
	p.configuring.Lock()
	defer p.configuring.Unlock()
	c := &configuration{plan: p, node: n, step: s}
	defer c.done.Store(true)
	if collects(value) {
		c.Output(agent.MainRoute, udr.BytesType)
	}
	if configurer, configures := value.(agent.Configurer); configures {
		err := configurer.Configure(c)
		return errors.Join(err, c.err)
	}
	if n.input != nil && !delivers(value) {
		c.Output(agent.MainRoute, n.input)
	}
	return c.err
}

func (c *configuration) Name() string             { return c.node.Name }
func (c *configuration) Workflow() agent.Workflow { return c.plan.Describe() }
func (c *configuration) System() agent.System     { return system{c.plan.system, c.plan, c.node.Name} }
func (c *configuration) Tables() []agent.Table    { return c.plan.tables }

func (c *configuration) Input() *udr.Type {
	if c.step != nil {
		return c.step.input()
	}
	return c.node.input
}

func (c *configuration) Output(route string, t *udr.Type) agent.Route {
	n := c.node
	i := slices.IndexFunc(n.outputs, func(out output) bool { return out.name == route })
	if i < 0 {
		i, n.outputs = len(n.outputs), append(n.outputs, output{name: route})
	}
	switch known := n.outputs[i].carries; {
	case t == nil || t != udr.BytesType && t.Kind() != udr.KindRecord:
		c.err = errors.Join(c.err, agent.Mistakef("", "route %q must carry records or raw bytes", route))
	case known == nil:
		n.outputs[i].carries = t
		if t != n.input { // which its maker has added, or been refused
			c.err = errors.Join(c.err, c.plan.types.Add(t))
		}
	case known != t:
		c.err = errors.Join(c.err, agent.Mistakef("", "route %q cannot carry both %s and %s", route, known, t))
	}
	return agent.Route(i)
}

func (c *configuration) KeepKeys(meaning string, window time.Duration) {
	if c.node.keys == nil {
		c.node.keys = &keyDeclaration{meaning, window}
	}
}

func (c *configuration) KeepAggregates(meaning string) {
	if !is[agent.Aggregator](c.node.first) {
		c.err = errors.Join(c.err, agent.Mistakef("", "only an agent with a Fold method can keep aggregates"))
	} else if c.node.aggregates == "" {
		c.node.aggregates = meaning
	}
}

func (c *configuration) Shared(build func() (any, error)) (any, error) {
	shared := &c.node.shared
	if c.Input() != c.node.input {
		shared = &c.node.edge.shared
	}
	if *shared == nil {
		*shared = sync.OnceValues(build)
	}
	return (*shared)()
}
