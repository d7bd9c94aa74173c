package engine

import (
	"bytes"
	"errors"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// A refused record carries these marks among its error codes, through ECS and back to its sender.
// Their prefix sets them apart from a script's own codes.
const (
	codeReversal = "WEIR_REVERSAL"
	codeReceived = "WEIR_RECEIVED"
)

func markOf(r *udr.Record, code string) string { return batch.MessageOf(r.Errors(), code) }

func mark(r *udr.Record, code, message string) {
	if markOf(r, code) == "" {
		r.AddError(code, message)
	}
}

func isDoubted(reason string) bool {
	return strings.HasPrefix(reason, batch.Forgotten) || strings.HasPrefix(reason, batch.Unanswered)
}

// MayBeSent reports whether a receiver may have the record of an entry.
func MayBeSent(entry batch.Entry) bool {
	cause := entry.Cause()
	return cause.Code == batch.CodeMaybeSent || cause.Code == batch.CodeRefused && isDoubted(cause.Message)
}

// markResent notes on a replayed record what its sender's outbox must know.
func (s *step) markResent(entry batch.Entry, r *udr.Record) {
	if s.pipeline.job.Received && is[agent.Sender](s.value) {
		mark(r, codeReceived, "an operator has found it at the receiver")
	} else if MayBeSent(entry) {
		mark(r, batch.CodeMaybeSent, "it was replayed by force")
	}
}

func (o *outbox) passOnRefusals(first int64) error {
	if o.refused.isEmpty() {
		return nil
	}
	for m, err := range o.stored() {
		if err != nil {
			return err
		}
		reason, refused, err := o.refused.find(m.Number)
		if err == nil && refused {
			err = o.passOn(first+m.Number, m, reason)
		}
		if err != nil {
			return err
		}
	}
	if o.output.sums != nil && o.TakeBack != nil {
		o.TakeBack(o.output.amounts())
	}
	return o.sendTakenBack(0)
}

func (o *outbox) passOn(number int64, m agent.Message, reason string) error {
	r := m.Record
	mark(r, batch.CodeMessageID, m.ID)
	if i, has := r.Type().Index(plan.CorrectionField); has && o.IsCorrection && r.At(i).Text() == usage.Reversal {
		mark(r, codeReversal, "it takes a record back")
	}
	if markOf(r, batch.CodeMaybeSent) != "" && !isDoubted(reason) {
		reason = batch.Unanswered + "; " + reason
	}
	err := o.Dispatch.Refuse(number, batch.Entry{
		Kind: batch.RecordEntry, Agent: o.staged.Agent, Errors: append(r.Errors(), udr.ErrorCode{Code: batch.CodeRefused, Message: reason}),
		Source: r.Origin.Source, Line: r.Origin.Line, Offset: r.Origin.Offset, TraceKey: r.Origin.TraceKey,
	}, bytes.NewReader(codec.Append(nil, r)))
	return errors.Join(err, o.takeBack(r))
}
