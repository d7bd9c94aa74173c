package engine

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// step is one agent in a pipeline. It feeds the agent, and accounts for each call.
type step struct {
	pipeline *Pipeline
	// lane is that of the block at hand.
	lane     *lane
	node     *node
	value    any
	consumer agent.Consumer
	general  *general
	witness  Witness
	forwards bool

	call      call
	counts    batch.Balance
	totals    []udr.Decimal // of node.totals
	delivered int64
	// written counts the bytes that it has sent on.
	written int64
	// rolls means that its records are held for a later batch.
	rolls   bool
	holding holding
	copy    outputCopy
	busy    time.Duration

	consumed, claimed siblings
	// claims and questions are the keys that it asks the host about.
	claims    []agent.KeyClaim
	questions []question

	// When a batch is rated again, repeats is set before the edge, and arrived holds the
	// records on the edge that have not been compared yet.
	repeats     bool
	past        *trail.Decisions
	arrived     []arrival
	withholding withholding
	// recomputes is set for a [Reviser] whose script or tables have changed.
	recomputes bool
	// delivery is [trail.Delivered], unless the record being consumed is a correction.
	delivery trail.Kind
}

// call is what the agent has done since it was last called. None of it has any
// effect until the call returns.
type call struct {
	record *udr.Record // being consumed, if any
	fate   fate
	cause  udr.ErrorCode

	sent      []sending
	written   []byte
	published []change
	replies   []string
}

// fate is what an agent has said of the record or the batch. The gravest wins.
type fate uint8

const (
	undecided fate = iota
	aggregated
	duplicate
	deferred
	rejected
	// withheld means that the record went to ECS from here when its batch was rated before.
	withheld
	cancelled
)

// sending is a record on a route or, if record is nil, the next size bytes written.
type sending struct {
	route  agent.Route
	record *udr.Record
	size   int
}

func newStep(p *Pipeline, n *node, value any) *step {
	s := &step{pipeline: p, lane: p.lane, node: n, value: value, totals: make([]udr.Decimal, len(n.totals)), forwards: delivers(value)}
	s.witness, _ = value.(Witness)
	s.consumer, _ = value.(agent.Consumer)
	if isKeptFor(value) {
		s.consumer = keeper{s}
	}
	return s
}

func (s *step) reset() {
	s.counts = batch.Balance{}
	s.delivered = 0
	s.written = 0
	s.busy = 0
	s.rolls = s.node.Roll != nil
	s.holding = holding{items: s.holding.items[:0], scratch: s.holding.scratch}
	s.copy = outputCopy{pending: s.copy.pending[:0]}
	clear(s.totals)
	s.consumed = newSiblings(s.node.joined)
	s.claimed = newSiblings(s.node.joined)
	if c := s.pipeline.job.Correction; c != nil {
		s.repeats = s.node.side == beforeEdge
		s.past = c.Past[s.node.Name]
		s.rolls = false
		s.recomputes = s.node.revises() && s.pipeline.plan.hasChanged(s.node.Name, c)
	}
}

func (s *step) inbox() *inbox { return &s.lane.inboxes[s.node.index] }

// input returns the type of the records that the agent is given.
func (s *step) input() *udr.Type {
	if n := s.node; s.pipeline.kind == correcting && n.aggregates == "" && n.edge.marked != nil {
		return n.edge.marked
	}
	return s.node.input
}

func (s *step) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.node.Name, err)
}

func (s *step) begin(record *udr.Record) {
	c := &s.call
	c.record, c.fate = record, undecided
	c.sent = c.sent[:0]
	c.written = c.written[:0]
	c.published = c.published[:0]
	c.replies = nil
}

// invoke makes a call that consumes no record.
func (s *step) invoke(work func() error) error {
	s.lane.active = s
	s.begin(nil)
	if err := work(); err != nil {
		return s.blame(err)
	}
	return s.settle()
}

// drain gives the agent all that waits for it.
func (s *step) drain() error {
	in := s.inbox()
	if in.hasBytes() {
		data, records := in.bytes, in.inBytes
		in.bytes, in.inBytes = data[:0], 0
		s.counts.In += int64(records)
		return s.invoke(func() error { return s.value.(agent.ByteConsumer).ConsumeBytes(s, data, records) })
	}
	block := in.records
	clear(s.consumed.seen)
	clear(s.claimed.seen)
	in.records, s.lane.active = block[:0], s
	switch {
	case s.node.side == onEdge && s.pipeline.job.Correction != nil:
		return s.arrive(block)
	case len(block) == 0:
		return nil
	case s.rolls:
		return s.holdForRoll(block)
	}
	if previewer, previews := s.value.(agent.BlockPreviewer); previews {
		if err := s.invoke(func() error { return previewer.PreviewBlock(s, block) }); err != nil {
			return err
		}
	}
	for _, record := range block {
		s.counts.In++
		s.begin(record)
		if err := s.consumer.Consume(s, record); err != nil {
			return s.blame(err)
		}
		if s.withholds(record) || s.call.fate >= deferred && s.hasEntryDownstream(&record.Origin) {
			s.decide(withheld, udr.ErrorCode{})
		}
		if err := s.settle(); err != nil {
			return err
		}
	}
	return nil
}

// finish ends the agent's input.
func (s *step) finish() error {
	err := s.drain()
	if err == nil && s.general != nil {
		err = s.invoke(s.general.finish)
	}
	if finisher, finishes := s.value.(agent.Finisher); err == nil && finishes {
		err = s.invoke(func() error { return finisher.Finish(s) })
	}
	if err == nil {
		err = s.stageChunk()
	}
	return err
}
