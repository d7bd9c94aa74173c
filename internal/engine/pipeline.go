package engine

import (
	"context"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Pipeline is one value of each agent of a plan. It runs one batch at a time.
type Pipeline struct {
	plan  *plan.Plan
	steps []*step // upstream first
	*lane
	second  *lane
	records codec.Decoder
	// open means that the agents are between PrePrepare and PostCleanup.
	open bool
	// partial means that it lacks the agents from the boundary on, so no batch succeeds.
	partial bool
	// tapped means that nothing waits for a later batch's file.
	tapped bool
	// watched means that someone is shown records as they pass, so they keep to one lane.
	watched bool

	batchState
}

// batchState belongs to the batch at work.
type batchState struct {
	ctx     context.Context
	job     Job
	cutInto Block
	// values holds that of each metric.
	values []udr.Value
	hinted bool
	// relayed means that the second lane has had blocks.
	relayed bool
	// finishing means that the input has ended.
	finishing bool
	// resumed counts the deferred records that came from outside the graph.
	resumed     int64
	shares      shares
	stateChange batch.StateChange
	// pages counts those of the trail that have been sent.
	pages      int
	usagePages int
	// digests means that the lanes add up the records on the boundary.
	digests bool
	// reader is the agent whose log the batch takes from, if any.
	reader     *plan.Node
	released   releaseLog
	unfinished bool
	cut        *stream.Cut
	// resent holds the offsets, in order, of the repeats that are left to a keeper of keys.
	resent []int64
}

// New constructs and configures the agents of a plan.
func New(p *plan.Plan) (*Pipeline, error) { return build(p, (*step).construct) }

// NewForCorrections is New for corrections: the agents on the boundary take records with the fields that mark one.
func NewForCorrections(p *plan.Plan) (*Pipeline, error) {
	return build(p, func(s *step) error {
		if s.node.Aggregates == "" && s.node.Boundary.Marked != nil {
			s.input = s.node.Boundary.Marked
		}
		return s.construct()
	})
}

// NewPartial is New for a [Rerun] that sends nothing through its gates. It has only the agents before the boundary.
func NewPartial(p *plan.Plan) (*Pipeline, error) {
	return build(p, func(s *step) error {
		s.pipeline.partial = true
		if s.node.Side != plan.BeforeBoundary {
			return nil
		}
		return s.construct()
	})
}

// NewTapped is New for a dry run. It shows each record to see as it enters an agent, and keeps
// none back for a later batch's file.
func NewTapped(p *plan.Plan, see func(agent string, r *udr.Record)) (*Pipeline, error) {
	return build(p, func(s *step) error {
		s.pipeline.tapped, s.pipeline.watched = true, true
		err := s.construct()
		if s.consumer != nil {
			s.consumer = tap{s.consumer, func(r *udr.Record) { see(s.node.Name, r) }}
		}
		return err
	})
}

type tap struct {
	next agent.Consumer
	see  func(*udr.Record)
}

func (t tap) Consume(b agent.Batch, r *udr.Record) error {
	t.see(r)
	return t.next.Consume(b, r)
}

func build(p *plan.Plan, construct func(*step) error) (*Pipeline, error) {
	pipeline := &Pipeline{plan: p, lane: newLane(len(p.Nodes))}
	for _, n := range p.Nodes {
		s := newStep(pipeline, n)
		if err := construct(s); err != nil {
			return nil, err
		}
		pipeline.steps = append(pipeline.steps, s)
		pipeline.watched = pipeline.watched || s.observer != nil
	}
	return pipeline, nil
}
