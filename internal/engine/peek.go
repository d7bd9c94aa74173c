package engine

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Presented is a state, with the values that its agent shows of it.
type Presented struct {
	agent.State
	// Values is nil if there is a fault.
	Values *udr.Record
	Fault  string
}

// Peek runs a flush through a [plan.Presenter] alone, and returns what is open of the states that it
// leaves, and of some others. The job lets nothing close, and nothing of it is kept.
func Peek(ctx context.Context, of *plan.Plan, job Job, others []agent.State) (open []Presented, _ error) {
	n := of.ReaderOf(job.Collector)
	p, err := build(of, func(s *step) error {
		s.pipeline.partial = true
		if s.node != n {
			s.consumer = dropper{}
			return nil
		}
		return s.construct()
	})
	if err != nil {
		return nil, err
	}
	p.tapped = true
	result, err := p.Run(ctx, job)
	if err == nil && result.Cancelled != nil {
		err = result.Cancelled
	}
	s := p.steps[n.Index]
	for _, state := range append(result.StateChange.Keep, others...) {
		shown := Presented{State: state}
		var fault error
		shown.Values, fault = s.value.(plan.Presenter).Present(s, &shown.State)
		if fault != nil {
			shown.Values, shown.Fault = nil, fault.Error()
		}
		if shown.Values != nil || fault != nil {
			open = append(open, shown)
		}
		p.pool.Reset()
	}
	return open, errors.Join(err, p.Close())
}

// dropper stands in for the agents that a peek leaves out.
type dropper struct{}

func (dropper) Consume(agent.Batch, *udr.Record) error { return nil }
