package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/pkg/agent"
)

// conclude gives effect to the call that has just returned.
func (s *step) conclude() error {
	c := &s.call
	switch {
	case c.outcome <= aggregated:
		s.accept()
		return nil
	case c.outcome == cancelled && c.record != nil:
		return &Cancellation{Agent: s.node.Name, Reason: c.cause.Message, Line: c.record.Origin.Line}
	case c.outcome == cancelled:
		return &Cancellation{Agent: s.node.Name, Reason: c.cause.Message}
	case c.record == nil && c.outcome == rejected:
		return &Cancellation{Agent: s.node.Name, Reason: c.cause.Code + ": " + c.cause.Message}
	case c.record == nil:
		return s.blame(errors.New("there is no record to defer or to count as a duplicate"))
	case c.outcome == duplicate:
		s.counts.Duplicates++
		s.remark(c.record.Origin.Offset, agent.Duplicated, "", "")
		s.noteEnd(trail.Duplicate, s.node.Name, c.record, "")
		s.send(false)
		return nil
	}
	for _, undo := range slices.Backward(c.published) {
		s.pipeline.values[undo.metric] = undo.was
	}
	if c.outcome == withheld {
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
	switch sent := s.send(!s.forwards && c.outcome == undecided); {
	case c.outcome == aggregated:
		s.bookAggregated()
		s.noteEnd(cmp.Or(s.delivery, trail.Aggregated), s.node.Name, c.record, c.cause.Message)
	case s.forwards:
		s.noteDelivery(s.node)
		s.keepDelivered()
	case sent == 0:
		s.counts.Filtered++
		s.noteEnd(trail.Filtered, s.node.Name, c.record, "")
	case s.output.Delivery != nil && slices.ContainsFunc(c.sent, func(each sending) bool { return each.record == nil }):
		s.keepDelivered()
	}
}

// send passes on what the call routed and wrote, and returns the number of records.
// If standing, the first of them stands for the input; all others are created.
func (s *step) send(standing bool) (records int64) {
	c, inboxes := &s.call, s.lane.inboxes
	written := c.written
	s.written += int64(len(written))
	for i, sent := range c.sent {
		to := s.node.Outputs[sent.route].To
		if sent.record != nil {
			for _, n := range to {
				s.lane.put(n.Index, s.inputFor(n, sent.record), c.rank)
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
			in, observer := &inboxes[n.Index], s.pipeline.steps[n.Index].observer
			in.bytes = append(in.bytes, written[:sent.size]...)
			in.inBytes += count
			if observer != nil && count > 0 {
				observer.Observe(c.record)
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
	entry := batch.Entry{
		Kind: batch.DeferredEntry, Agent: s.node.Name,
		Source: record.Origin.Source, Line: record.Origin.Line, Offset: record.Origin.Offset, TraceKey: record.Origin.TraceKey,
	}
	if s.call.outcome == rejected {
		entry.Kind = batch.RecordEntry
		entry.Errors = append(record.Errors(), s.call.cause)
		s.counts.Errors++
		s.noteDecision(trail.Rejected, &record.Origin, s.consumed.nth, "")
		s.remark(entry.Offset, agent.Rejected, s.call.cause.Code, s.call.cause.Message)
	} else {
		s.counts.Deferred++
		s.noteDecision(trail.Deferred, &record.Origin, s.consumed.nth, "")
		s.remark(entry.Offset, agent.Deferred, "", "")
	}
	content, _ := s.lane.encoder.Append(nil, record)
	return s.keep(entry, content)
}
