package engine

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

type metric struct {
	name  string
	typ   *udr.Type
	owner *node
	// count reads a metric that the engine keeps itself.
	count func(*batch.Balance) int64
}

func (p *Plan) declareCounters(n *node) {
	for _, counter := range []metric{
		{name: "in", count: func(b *batch.Balance) int64 { return b.In + b.Resumed }},
		{name: "out", count: func(b *batch.Balance) int64 { return b.Out }},
		{name: "filtered", count: func(b *batch.Balance) int64 { return b.Filtered }},
		{name: "duplicates", count: func(b *batch.Balance) int64 { return b.Duplicates }},
		{name: "errors", count: func(b *batch.Balance) int64 { return b.Errors }},
	} {
		p.metrics = append(p.metrics, metric{n.Name + "." + counter.name, udr.IntType, n, counter.count})
	}
}

func (c *configuration) DeclareMetric(name string, t *udr.Type) agent.Metric {
	name = c.node.Name + "." + name
	i := slices.IndexFunc(c.plan.metrics, func(m metric) bool { return m.name == name })
	if i < 0 {
		i = len(c.plan.metrics)
		c.plan.metrics = append(c.plan.metrics, metric{name: name, typ: t, owner: c.node})
	}
	if m := c.plan.metrics[i]; m.owner != c.node || m.count != nil || m.typ.String() != t.String() {
		c.err = agent.Mistakef("", "there is already a metric %s; choose another name", name)
	}
	return agent.Metric(i)
}

func (c *configuration) FindMetric(name string) (agent.Metric, *udr.Type, error) {
	var visible []string
	for i, m := range c.plan.metrics {
		if m.owner != nil && m.owner != c.node && !c.node.upstream[m.owner] {
			continue
		}
		if m.name == name {
			if m.count != nil && m.owner != c.node {
				c.plan.readsCounts.Store(true)
			}
			return agent.Metric(i), m.typ, nil
		}
		visible = append(visible, m.name)
	}
	return 0, nil, fmt.Errorf("no agent before this one has a metric %q%s", name, suggest.Hint(name, visible))
}

// change is what a metric held before a call published it.
type change struct {
	metric agent.Metric
	was    udr.Value
}

func (s *step) Publish(m agent.Metric, v udr.Value) {
	if declared := s.pipeline.plan.metrics[m]; declared.owner != s.node || declared.count != nil {
		panic("the metric " + declared.name + " is not this agent's to publish")
	}
	if !s.lane.awaitLead() { // or an earlier block could read it
		return
	}
	values := s.pipeline.metrics
	s.call.published = append(s.call.published, change{m, values[m]})
	values[m] = v.Clone()
}

func (s *step) Metric(m agent.Metric) udr.Value {
	if declared := &s.pipeline.plan.metrics[m]; declared.count != nil {
		return udr.IntValue(declared.count(&s.pipeline.steps[declared.owner.index].counts))
	}
	if m == 0 && s.pipeline.kind == correcting && !s.repeats {
		return udr.StringValue(correctionName(s.pipeline.job.Source.Name))
	}
	return s.pipeline.metrics[m]
}
