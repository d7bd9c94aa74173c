package plan

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// sourceNameMetric is the first metric of every plan.
const sourceNameMetric = "source.name"

// Metric is a value that one agent publishes for others to read.
type Metric struct {
	Name  string
	Type  *udr.Type
	Owner *Node
	// Count reads a metric that the engine keeps itself.
	Count func(*batch.Balance) int64
}

func (p *Plan) declareCounters(n *Node) {
	for _, counter := range []Metric{
		{Name: "in", Count: func(b *batch.Balance) int64 { return b.In + b.Resumed }},
		{Name: "out", Count: func(b *batch.Balance) int64 { return b.Out }},
		{Name: "filtered", Count: func(b *batch.Balance) int64 { return b.Filtered }},
		{Name: "duplicates", Count: func(b *batch.Balance) int64 { return b.Duplicates }},
		{Name: "errors", Count: func(b *batch.Balance) int64 { return b.Errors }},
	} {
		p.Metrics = append(p.Metrics, Metric{n.Name + "." + counter.Name, udr.IntType, n, counter.Count})
	}
}

func (c *configuration) DeclareMetric(name string, t *udr.Type) agent.Metric {
	name = c.node.Name + "." + name
	i := slices.IndexFunc(c.plan.Metrics, func(m Metric) bool { return m.Name == name })
	if i < 0 {
		i = len(c.plan.Metrics)
		c.plan.Metrics = append(c.plan.Metrics, Metric{Name: name, Type: t, Owner: c.node})
	}
	if m := c.plan.Metrics[i]; m.Owner != c.node || m.Count != nil || m.Type.String() != t.String() {
		c.err = agent.Mistakef("", "there is already a metric %s; choose another name", name)
	}
	return agent.Metric(i)
}

func (c *configuration) FindMetric(name string) (agent.Metric, *udr.Type, error) {
	var visible []string
	for i, m := range c.plan.Metrics {
		if m.Owner != nil && m.Owner != c.node && !c.node.upstream[m.Owner] {
			continue
		}
		if m.Name == name {
			if m.Count != nil && m.Owner != c.node {
				c.plan.readsCounts.Store(true)
			}
			if m.Owner != nil && m.Owner != c.node && c.input != udr.BytesType {
				c.plan.readsMetrics.Store(true)
			}
			return agent.Metric(i), m.Type, nil
		}
		visible = append(visible, m.Name)
	}
	return 0, nil, fmt.Errorf("no agent before this one has a metric %q%s", name, suggest.Hint(name, visible))
}

// ReadsCounts reports whether an agent reads the counts of another.
func (p *Plan) ReadsCounts() bool { return p.readsCounts.Load() }

// ReadsMetrics reports whether an agent that takes records reads a metric of another, and so can tell where blocks end.
func (p *Plan) ReadsMetrics() bool { return p.readsMetrics.Load() }

// resolveTotals finds the fields whose control totals are kept at an agent.
func (p *Plan) resolveTotals(n *Node) {
	for _, name := range n.Totals {
		if n.Input == nil || n.Input.Kind() != udr.KindRecord {
			p.report(n, nil, "totals add up the records that reach an agent, and none reach this one; put them beside the encode agent")
			return
		}
		path, err := suggest.Path(n.Input, name)
		if err != nil {
			p.report(n, nil, "totals: %v", err)
		} else if kind := path.Field().Type.Kind(); kind != udr.KindInt && kind != udr.KindDecimal {
			p.report(n, nil, "totals: %s is %s, but only an int or a decimal adds up exactly", name, path.Field().Type)
		} else {
			n.TotalPaths = append(n.TotalPaths, path)
		}
	}
}
