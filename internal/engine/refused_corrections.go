package engine

import (
	"io"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// A replay has the workflow's own types, which need not have the fields that mark a correction. So
// one that was refused carries those among its error codes, as far as its sender's outbox.
const (
	codeCorrection = "WEIR_CORRECTION"
	codeCorrects   = "WEIR_CORRECTS"
)

// lacksMarks reports whether the agent is a sender whose records have no place for a correction's fields.
func (s *step) lacksMarks() bool {
	marked := s.node.Boundary.Marked
	return marked != nil && marked != s.input && is[agent.Sender](s.value)
}

// markCorrection notes on a replayed record what its stored form says that it corrects.
func (s *step) markCorrection(stored []byte, r *udr.Record) {
	if !s.lacksMarks() {
		return
	}
	refused, err := s.pipeline.records.DecodeAs(stored, s.node.Boundary.Marked)
	if err != nil { // r has come from the same bytes, so an earlier type had these names for something else
		return
	}
	kindAt, ofAt := placesOfMarks(refused.Type())
	if of := refused.At(ofAt).Text(); of != "" {
		mark(r, codeCorrection, refused.At(kindAt).Text())
		mark(r, codeCorrects, of)
	}
}

func placesOfMarks(marked *udr.Type) (kindAt, ofAt int) {
	kindAt, _ = marked.Index(plan.CorrectionField)
	ofAt, _ = marked.Index(plan.CorrectsField)
	return kindAt, ofAt
}

// senderFor returns the step that is to send an outbox, and what ends its use. If the outbox holds a
// replayed correction, that is a new one which takes the correction's fields.
func (s *step) senderFor(o *outbox) (_ *step, done func(), _ error) {
	mayHoldReplayed := o.IsReplay || s.node.Roll != nil
	if !mayHoldReplayed || !s.lacksMarks() {
		return s, func() {}, nil
	}
	for m, err := range o.stored() {
		if err != nil {
			return nil, nil, err
		}
		if markOf(m.Record, codeCorrects) != "" {
			o.marked = s.node.Boundary.Marked
			return s.withMarks()
		}
	}
	return s, func() {}, nil
}

func (s *step) withMarks() (_ *step, done func(), _ error) {
	marked := newStep(s.pipeline, s.node)
	marked.input = s.node.Boundary.Marked
	done = func() {
		if closer, closes := marked.value.(io.Closer); closes {
			_ = closer.Close() // what it has sent stands
		}
	}
	return marked, done, marked.construct()
}

// restoreMarks gives a replayed correction its fields back.
func (o *outbox) restoreMarks(r *udr.Record) *udr.Record {
	if o.marked == nil || markOf(r, codeCorrects) == "" {
		return r
	}
	restored, err := codec.Convert(r, o.marked)
	if err != nil { // for which it is refused
		return r
	}
	kindAt, ofAt := placesOfMarks(o.marked)
	restored.Put(kindAt, udr.StringValue(markOf(r, codeCorrection)))
	restored.Put(ofAt, udr.StringValue(markOf(r, codeCorrects)))
	return restored
}
