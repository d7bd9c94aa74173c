package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/balance"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/trail"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// step is one agent in a pipeline. It feeds the agent, and accounts for each call.
type step struct {
	pipeline *Pipeline
	node     *node
	value    any
	consumer agent.Consumer
	general  *general
	witness  Witness
	forwards bool

	// What waits for the agent: records, or bytes and the number of records in them.
	inbox        []*udr.Record
	inboxBytes   []byte
	inboxRecords int

	call      call
	counts    balance.Balance
	totals    []udr.Decimal // of node.totals
	delivered int64
	// written counts the bytes that it has sent on.
	written int64
	// rolls means that its records are held for a later batch.
	rolls   bool
	holding holding
	busy    time.Duration

	consumed, claimed siblings
	// claims and places are the keys that it asks the host about.
	claims []agent.KeyClaim
	places []place

	// When a batch is rated again, repeats is set before the edge, and arrived holds the
	// records on the edge that have not been compared yet.
	repeats bool
	past    *trail.Decisions
	arrived []arrival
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
	s := &step{pipeline: p, node: n, value: value, totals: make([]udr.Decimal, len(n.totals)), forwards: delivers(value)}
	s.witness, _ = value.(Witness)
	if s.consumer, _ = value.(agent.Consumer); isKeptFor(value) {
		s.consumer = keeper{s}
	}
	return s
}

func (s *step) reset() {
	s.inbox, s.inboxBytes, s.inboxRecords = s.inbox[:0], s.inboxBytes[:0], 0
	s.counts, s.delivered, s.written, s.busy, s.rolls = balance.Balance{}, 0, 0, 0, s.node.Roll != nil
	s.holding = holding{items: s.holding.items[:0], scratch: s.holding.scratch}
	clear(s.totals)
	s.consumed, s.claimed = siblings{}, siblings{}
	if c := s.pipeline.job.Correction; c != nil {
		s.repeats, s.past, s.rolls = s.node.side == beforeEdge, c.Past[s.node.Name], false
	}
}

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
	c.sent, c.written, c.published, c.replies = c.sent[:0], c.written[:0], c.published[:0], nil
}

// invoke makes a call that consumes no record.
func (s *step) invoke(work func() error) error {
	s.pipeline.active = s
	s.begin(nil)
	if err := work(); err != nil {
		return s.blame(err)
	}
	return s.settle()
}

// drain gives the agent all that waits for it.
func (s *step) drain() error {
	if len(s.inboxBytes) > 0 || s.inboxRecords > 0 {
		data, records := s.inboxBytes, s.inboxRecords
		s.inboxBytes, s.inboxRecords = data[:0], 0
		s.counts.In += int64(records)
		return s.invoke(func() error { return s.value.(agent.ByteConsumer).ConsumeBytes(s, data, records) })
	}
	block := s.inbox
	switch s.inbox, s.pipeline.active = block[:0], s; {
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
		if nth := s.consumed.next(&record.Origin); s.past.SetAside(&record.Origin, nth) {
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

// settle gives effect to the call that has just returned.
func (s *step) settle() error {
	c := &s.call
	switch {
	case c.fate <= aggregated:
		s.accept()
		return nil
	case c.fate == cancelled:
		return &Cancellation{s.node.Name, c.cause.Message}
	case c.record == nil && c.fate == rejected:
		return &Cancellation{s.node.Name, c.cause.Code + ": " + c.cause.Message}
	case c.record == nil:
		return s.blame(errors.New("there is no record to defer or to count as a duplicate"))
	case c.fate == duplicate:
		s.counts.Duplicates++
		s.remark(c.record.Origin.Offset, agent.Duplicated, "", "")
		s.noteEnd(trail.Duplicate, s.node.Name, c.record, "")
		s.send(false)
		return nil
	}
	for _, undo := range slices.Backward(c.published) {
		s.pipeline.metrics[undo.metric] = undo.was
	}
	if c.fate == withheld {
		return nil
	}
	return s.setAside()
}

// accept gives effect to a call that has set nothing aside.
func (s *step) accept() {
	c := &s.call
	if c.record == nil {
		s.send(false)
		return
	}
	s.addUp(c.record)
	s.digest(c.record)
	for _, reply := range c.replies {
		s.remark(c.record.Origin.Offset, agent.Replied, "", reply)
	}
	switch sent := s.send(!s.forwards && c.fate == undecided); {
	case c.fate == aggregated:
		s.noteEnd(cmp.Or(s.delivery, trail.Aggregated), s.node.Name, c.record, c.cause.Message)
	case s.forwards:
		s.noteDelivery(s.node)
	case sent == 0:
		s.counts.Filtered++
		s.noteEnd(trail.Filtered, s.node.Name, c.record, "")
	}
}

// send passes on what the call routed and wrote, and returns the number of records.
// If standing, the first of them stands for the input; all others are created.
func (s *step) send(standing bool) (records int64) {
	c, steps := &s.call, s.pipeline.steps
	written := c.written
	s.written += int64(len(written))
	for i, sent := range c.sent {
		to := s.node.outputs[sent.route].to
		if sent.record != nil {
			for _, n := range to {
				steps[n.index].inbox = append(steps[n.index].inbox, sent.record)
			}
			records += int64(len(to))
			continue
		}
		// All that one call writes to a route is one record, or none if it consumed none.
		count := 0
		if c.record != nil && !slices.ContainsFunc(c.sent[:i], func(earlier sending) bool { return earlier.route == sent.route }) {
			count = 1
		}
		for _, n := range to {
			target := steps[n.index]
			target.inboxBytes = append(target.inboxBytes, written[:sent.size]...)
			if target.inboxRecords += count; target.witness != nil && count > 0 {
				target.witness.Witness(c.record)
			}
		}
		for i := 0; count > 0 && i < len(to); i++ {
			s.noteDelivery(to[i])
		}
		written = written[sent.size:]
		records += int64(count * len(to))
	}
	s.counts.Out += records
	s.counts.Created += records
	if standing && records > 0 {
		s.counts.Created--
	}
	return records
}

// setAside sends the record to ECS as it entered the agent.
func (s *step) setAside() error {
	record := s.call.record
	entry := store.Entry{
		Kind: store.KindDeferred, Agent: s.node.Name,
		Source: record.Origin.Source, Line: record.Origin.Line, Offset: record.Origin.Offset, TraceKey: record.Origin.TraceKey,
	}
	if s.call.fate == rejected {
		entry.Kind, entry.Errors = store.KindRecord, append(record.Errors(), s.call.cause)
		s.counts.Errors++
		s.noteDecision(trail.Rejected, &record.Origin, s.consumed.nth, "")
		s.remark(entry.Offset, agent.Rejected, s.call.cause.Code, s.call.cause.Message)
	} else {
		s.counts.Deferred++
		s.noteDecision(trail.Deferred, &record.Origin, s.consumed.nth, "")
		s.remark(entry.Offset, agent.Deferred, "", "")
	}
	content, _ := s.pipeline.encoder.Append(nil, record)
	return s.pipeline.job.Host.Keep(entry, bytes.NewReader(content))
}
