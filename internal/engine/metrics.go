package engine

import (
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// change is what a metric held before a call published it.
type change struct {
	metric agent.Metric
	was    udr.Value
}

func (s *step) Publish(m agent.Metric, v udr.Value) {
	if declared := s.pipeline.plan.Metrics[m]; declared.Owner != s.node || declared.Count != nil {
		panic("the metric " + declared.Name + " is not this agent's to publish")
	}
	values := s.pipeline.values
	s.call.published = append(s.call.published, change{m, values[m]})
	values[m] = v.Clone()
}

func (s *step) Metric(m agent.Metric) udr.Value {
	p := s.pipeline
	switch declared := &p.plan.Metrics[m]; {
	case declared.Count != nil:
		return udr.IntValue(declared.Count(&p.steps[declared.Owner.Index].counts))
	case declared.Owner == nil && p.job.Rerun != nil && !s.repeats:
		return udr.StringValue(p.job.Rerun.SourceName)
	case declared.Owner != s.node && s.lane.relay != nil: // its owner may be a block further
		return s.lane.metrics[m]
	}
	return p.values[m]
}

// showMetrics lets the rest of a lane's block see the agent's metrics as they are now.
func (s *step) showMetrics(l *lane) {
	for _, m := range s.metrics {
		l.metrics[m] = s.pipeline.values[m]
	}
}
