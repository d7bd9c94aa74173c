package engine

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// step is one agent in a pipeline. It feeds the agent, and accounts for each call.
type step struct {
	pipeline *Pipeline
	// lane is that of the block at hand.
	lane *lane
	node *plan.Node
	// input is the type of the records that the agent is given.
	input    *udr.Type
	value    any
	consumer agent.Consumer
	// columnar is set if the consumer can take a block at once, and asked is the block that it is given.
	columnar column.Consumer
	asked    columns
	general  *general
	observer plan.Observer
	forwards bool

	call       call
	counts     batch.Balance
	totals     []udr.Decimal // of node.TotalPaths
	totalPaths []column.Path
	booking    booking
	delivered  int64
	// written counts the bytes that it has sent on.
	written int64
	// rolls means that its records wait for a later batch.
	rolls bool
	// buffers holds one for each partition, and outbox the indexes of the chunks that have been staged from them.
	buffers []buffer
	outbox  []int
	// preamble starts each of the chunks.
	preamble []byte
	copy     outputCopy
	output   delivered
	// metrics holds those that it publishes.
	metrics []agent.Metric
	busy    time.Duration

	consumed, claimed siblings
	// claims and questions are the keys that it asks the host about.
	claims    []agent.KeyClaim
	questions []question

	// When a batch is run again, history is set, and so is repeats before the boundary.
	history History
	repeats bool
	// delivery is [trail.Delivered], unless the record being consumed is a correction.
	delivery trail.Kind
}

// call is what the agent has done since it was last called. None of it has any
// effect until the call returns.
type call struct {
	record *udr.Record // being consumed, if any
	// rank is that of the record.
	rank    int
	outcome outcome
	cause   udr.ErrorCode

	sent      []sending
	written   []byte
	published []change
	replies   []string
}

// outcome is what an agent has said of the record or the batch. The gravest wins.
type outcome uint8

const (
	undecided outcome = iota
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

func newStep(p *Pipeline, n *plan.Node) *step {
	s := &step{pipeline: p, lane: p.lane, node: n, input: n.Input}
	s.totals = make([]udr.Decimal, len(n.TotalPaths))
	for _, path := range n.TotalPaths {
		s.totalPaths = append(s.totalPaths, column.PathOf(n.Input, path))
	}
	s.buffers = make([]buffer, max(len(n.Logs), 1))
	for i, m := range p.plan.Metrics {
		if m.Owner == n && m.Count == nil {
			s.metrics = append(s.metrics, agent.Metric(i))
		}
	}
	return s
}

// construct gives the step its agent.
func (s *step) construct() (err error) {
	s.value, err = s.pipeline.plan.NewAgent(s.node, s.input, s)
	s.forwards = plan.Delivers(s.value)
	s.observer, _ = s.value.(plan.Observer)
	s.consumer, _ = s.value.(agent.Consumer)
	s.columnar, _ = s.value.(column.Consumer)
	if plan.IsBufferedFor(s.value) {
		s.consumer = keeper{s}
	}
	return err
}

func (s *step) reset() {
	rerun := s.pipeline.job.Rerun
	s.counts = batch.Balance{}
	s.booking.share = nil
	s.delivered = 0
	s.written = 0
	s.busy = 0
	s.rolls = s.node.Roll != nil && rerun == nil && !s.pipeline.tapped
	for i, b := range s.buffers {
		s.buffers[i] = buffer{items: b.items[:0]}
	}
	s.outbox = nil
	s.preamble = nil
	s.output.reset(s.node.Delivery, s.pipeline.job.Usage != nil)
	s.copy = outputCopy{pending: s.copy.pending[:0]}
	clear(s.totals)
	s.consumed = newSiblings(s.node.Joined)
	s.claimed = newSiblings(s.node.Joined)
	s.repeats = rerun != nil && s.node.Side == plan.BeforeBoundary
	s.history = nil
	if rerun != nil {
		s.history = rerun.History
	}
	if extender, extends := s.value.(plan.Extender); extends && rerun != nil {
		extender.Follow(rerun.Earlier[s.node])
	}
}

func (s *step) inbox() *inbox { return &s.lane.inboxes[s.node.Index] }

func (s *step) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.node.Name, err)
}

func (s *step) begin(record *udr.Record) {
	c := &s.call
	c.record, c.outcome = record, undecided
	c.sent = c.sent[:0]
	c.written = c.written[:0]
	c.published = c.published[:0]
	c.replies = nil
}

// invoke makes a call that consumes no record.
func (s *step) invoke(work func() error) error {
	s.lane.active = s
	s.begin(nil)
	s.call.rank = s.lane.nextRank()
	if err := work(); err != nil {
		return s.blame(err)
	}
	return s.conclude()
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
	if s.node.Joined {
		in.sortByRank()
	}
	clear(s.consumed.seen)
	clear(s.claimed.seen)
	s.lane.active = s
	if in.hasRecords() && s.takesColumns() {
		if taken, err := s.consumeColumns(in); taken || err != nil {
			return err
		}
	}
	in.unpack()
	block, ranks := in.records, in.ranks
	in.clear()
	switch {
	case s.history != nil && s.node.Side == plan.OnBoundary:
		return s.arrive(block)
	case len(block) == 0:
		return nil
	case s.rolls:
		return s.bufferForRoll(block)
	}
	block, ranks, err := s.rejectErased(block, ranks)
	if err != nil || len(block) == 0 {
		return err
	}
	return s.consume(block, ranks)
}

func (s *step) consume(block []*udr.Record, ranks []int) error {
	if err := s.preview(block); err != nil {
		return s.blame(err)
	}
	for i, record := range block {
		rank := 0
		if len(ranks) > 0 {
			rank = ranks[i]
		}
		if err := s.consumeOne(record, rank); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) consumeOne(record *udr.Record, rank int) error {
	s.countFor(record.Origin.Source)
	s.counts.In++
	s.begin(record)
	s.call.rank = rank
	if err := s.consumer.Consume(s, record); err != nil {
		return s.blame(err)
	}
	nth := s.consumed.next(&record.Origin)
	if s.history != nil && (s.history.Withholds(s.node, record, nth) || s.call.outcome >= deferred && s.hasLaterEntry(&record.Origin)) {
		s.decide(withheld, udr.ErrorCode{})
	}
	return s.conclude()
}

func (s *step) preview(block []*udr.Record) error {
	previewer, previews := s.value.(agent.BlockPreviewer)
	if !previews {
		return nil
	}
	s.begin(nil)
	if err := previewer.PreviewBlock(s, block); err != nil {
		return err
	}
	return s.conclude()
}

// finish ends the agent's input.
func (s *step) finish() error {
	if err := s.drain(); err != nil {
		return err
	}
	s.endBooking()
	if s.general != nil {
		if err := s.invoke(s.general.finish); err != nil {
			return err
		}
	}
	if finisher, finishes := s.value.(agent.Finisher); finishes {
		if err := s.invoke(func() error { return finisher.Finish(s) }); err != nil {
			return err
		}
	}
	s.stageUsage(0)
	return s.stageBuffers()
}
