package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// A step is the [agent.Batch] that its agent sees.
var _ agent.Batch = (*step)(nil)

func (s *step) Context() context.Context    { return s.pipeline.ctx }
func (s *step) New(t *udr.Type) *udr.Record { return s.lane.pool.New(t) }
func (s *step) Debugging() bool             { return s.pipeline.job.Debug }
func (s *step) Distributed() bool           { return s.pipeline.job.Distributed }

func (s *step) Forced() bool {
	job := &s.pipeline.job
	return job.Force || job.Rerun != nil && job.Rerun.Forced
}

func (s *step) Attempt() agent.Attempt {
	if s.repeats {
		return s.pipeline.job.Rerun.Attempt
	}
	return s.pipeline.job.Attempt
}

func (s *step) Now() time.Time {
	if s.repeats {
		return s.pipeline.job.Rerun.Now
	}
	return cmp.Or(s.pipeline.plan.Clock(), s.pipeline.job.Now)
}

func (s *step) Go(work func(context.Context) error) error {
	return s.pipeline.plan.Go(s.Context(), s.node.Name, work)
}

func (s *step) Route(route agent.Route, r *udr.Record) {
	if carries := s.node.Outputs[route].Carries; carries != r.Type() {
		panic(fmt.Sprintf("route %q was not declared to carry %s", s.node.Outputs[route].Name, r.Type()))
	}
	if r != s.call.record {
		r = s.adopt(r)
	}
	s.call.sent = append(s.call.sent, sending{route: route, record: r})
}

// adopt gives a new record its origin, and seals it.
func (s *step) adopt(r *udr.Record) *udr.Record {
	if r.Origin.Source == "" {
		if r.Sealed() { // and perhaps shared
			shared := r
			r = s.New(shared.Type())
			r.CopyFrom(shared)
		}
		r.Origin = udr.Origin{Source: s.pipeline.job.Source.Name}
		if s.call.record != nil {
			r.Origin = s.call.record.Origin
		}
	}
	if err := r.Compute(); err != nil {
		s.Reject(codeUncomputable, err.Error())
	}
	r.Seal()
	return r
}

func (s *step) Write(route agent.Route, data []byte) {
	if s.node.Outputs[route].Carries != udr.BytesType {
		panic(fmt.Sprintf("route %q was not declared to carry raw bytes", s.node.Outputs[route].Name))
	}
	s.call.written = append(s.call.written, data...)
	s.call.sent = append(s.call.sent, sending{route: route, size: len(data)})
}

func (s *step) Reject(code, message string) {
	s.decide(rejected, udr.ErrorCode{Code: code, Message: message})
}

// HintEnd implements [plan.Control]. What is flushed is flushed as a whole, and so is what is run again.
func (s *step) HintEnd() {
	p := s.pipeline
	p.hinted = p.job.Chunks == nil && p.job.Kind != batch.KindFlush && p.job.Rerun == nil
}

// Cancel implements [plan.Control].
func (s *step) Cancel(reason string) {
	if r := s.call.record; r != nil && r.Origin.Line > 0 {
		reason = fmt.Sprintf("%s (at line %d)", reason, r.Origin.Line)
	}
	s.decide(cancelled, udr.ErrorCode{Message: reason})
}

func (s *step) Duplicate() { s.decide(duplicate, udr.ErrorCode{}) }
func (s *step) Defer()     { s.decide(deferred, udr.ErrorCode{}) }

func (s *step) decide(f outcome, cause udr.ErrorCode) {
	if f > s.call.outcome {
		s.call.outcome, s.call.cause = f, cause
	}
}

func (s *step) Delivered(records int) {
	s.delivered += int64(records)
	s.counts.Out += int64(records)
}

func (s *step) Reply(text string) { s.call.replies = append(s.call.replies, text) }

func (s *step) Debug(message string) {
	if s.Debugging() {
		s.tell(batch.TypeDebug, batch.Debug, message)
	}
}

func (s *step) Message(eventType, text string) {
	if err := plan.CheckEventType(eventType); err != nil {
		panic(err)
	}
	s.tell(cmp.Or(eventType, batch.TypeMessage), batch.Info, text)
}

func (s *step) LogError(err error) { s.tell(batch.TypeFailure, batch.Error, err.Error()) }

func (s *step) Agree(offer string) (string, error) {
	return s.pipeline.job.Host.Agree(s.node.Name, offer)
}
