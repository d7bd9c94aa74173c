package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Rerun has a job run a batch again, up to the output boundary, between two hooks. The agents
// before the boundary see the batch as they first did, and send no events.
type Rerun struct {
	// Attempt, Now and Block are those of the first time.
	Attempt agent.Attempt
	Now     time.Time
	Block   Block
	// Forced is what agents are told.
	Forced bool
	// SourceName is the metric source.name from the boundary on.
	SourceName string
	// Earlier holds, for each [plan.Extender] that needs it, the agent that had the records before.
	Earlier map[*plan.Node]any

	// History is the first hook: what was decided on each record stands.
	History History
	// Arrive is the second: it is given what reaches an agent on the boundary, in place of that agent.
	// It is called for each such agent and block, even an empty one, and with last after the input's end.
	Arrive func(to Gate, block []*udr.Record, last bool) error
}

// History knows what the agents did with a batch's records before. nth counts, from 0, the
// records of one origin that reach an agent.
type History interface {
	// Verdict returns the one that a record's duplicate key was given.
	Verdict(at *plan.Node, origin *udr.Origin, nth int, key trail.KeyStart) (agent.Verdict, trail.Match)
	// Withholds is shown each record that reaches an agent, and reports whether it went to ECS from there.
	Withholds(at *plan.Node, r *udr.Record, nth int) bool
	// HasEntry reports whether the first record of an origin did.
	HasEntry(at *plan.Node, origin *udr.Origin) bool
	// HasLaterEntry reports whether a record of an origin went there from an agent downstream.
	HasLaterEntry(at *plan.Node, origin *udr.Origin) bool
}

func (s *step) hasEntry(origin *udr.Origin) bool {
	return s.history != nil && s.history.HasEntry(s.node, origin)
}

// hasLaterEntry keeps a record from getting a second entry, whose replay would deliver it again.
func (s *step) hasLaterEntry(origin *udr.Origin) bool {
	return s.repeats && s.history.HasLaterEntry(s.node, origin)
}

func (s *step) arrive(block []*udr.Record) error {
	block = slices.DeleteFunc(block, func(r *udr.Record) bool { return s.history.Withholds(s.node, r, s.consumed.next(&r.Origin)) })
	return s.pipeline.job.Rerun.Arrive(Gate{s}, block, s.pipeline.finishing)
}

// Gate is the way in to an agent on the boundary. What goes through counts as created.
type Gate struct{ step *step }

// Node returns the agent's place in the plan.
func (g Gate) Node() *plan.Node { return g.step.node }

// New returns a record that lasts as long as the block.
func (g Gate) New(t *udr.Type) *udr.Record { return g.step.New(t) }

// Consume gives the agent a record, which the trail notes as that kind of delivery.
func (g Gate) Consume(r *udr.Record, as trail.Kind) error {
	return g.step.give(r, as, g.step.consumer.Consume)
}

// Retract has a [agent.Retractor] take a record out again.
func (g Gate) Retract(r, replacement *udr.Record) error {
	retractor := g.step.value.(agent.Retractor)
	return g.step.give(r, trail.Reversed, func(b agent.Batch, r *udr.Record) error { return retractor.Retract(b, r, replacement) })
}

// Revisit shows a [plan.Reviser] a record that it has had, and reports whether it still remembers that.
func (g Gate) Revisit(r *udr.Record) (remembered bool, _ error) {
	s := g.step
	s.begin(r)
	if err := s.value.(plan.Reviser).Revisit(s, r); err != nil || s.call.outcome != aggregated {
		return false, err
	}
	s.counts.Created++
	return true, nil
}

func (s *step) give(r *udr.Record, as trail.Kind, take func(agent.Batch, *udr.Record) error) error {
	s.delivery = as
	s.counts.Created++
	if err := s.preview([]*udr.Record{r}); err != nil {
		return err
	}
	s.begin(r)
	if err := take(s, r); err != nil {
		return err
	}
	if s.call.outcome > aggregated {
		return errors.New(cmp.Or(s.call.cause.Message, "it was deferred, or counted as a duplicate"))
	}
	return s.conclude()
}
