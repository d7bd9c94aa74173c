package gtpp

import (
	"net/netip"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record/message"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

// gateway gives requests their effect. All that it remembers is in the notebook, so any collector can go on for another.
type gateway struct{ notes resend.Notebook }

// respond returns nil for silence. That is also the answer to a full queue or a fault: a refusal could lead
// the sender to give another gateway a packet which this one has taken before, and not as possibly duplicated.
func (g gateway) respond(sender netip.Addr, r request) []byte {
	if r.version() > lastVersion {
		return r.versionResponse()
	}
	switch r.kind() {
	case echoRequest:
		return r.response(elementRecovery, 0) // a restart loses nothing, so none is counted
	case redirectionRequest:
		return r.response(elementCause, byte(accepted))
	case nodeAliveRequest:
		if g.forgetReceipts(sender) == nil {
			return r.response()
		}
	case transferRequest:
		if outcome, err := g.transfer(sender, r); err == nil {
			return r.transferResponse(outcome)
		}
	}
	return nil
}

// forgetReceipts is for a sender that has started again, and so may number its packets anew.
func (g gateway) forgetReceipts(sender netip.Addr) error {
	_, err := g.notes.SubmitNoted(sender.String(), func([]byte) (_, _ []byte) { return nil, nil })
	return err
}

func (g gateway) transfer(sender netip.Addr, r request) (cause, error) {
	elements, sound := r.elements()
	command, hasCommand := elements[elementCommand]
	switch {
	case !sound:
		return g.refuse(sender, r, invalidFormat)
	case !hasCommand:
		return g.refuse(sender, r, elementMissing)
	case command[0] == commandRelease:
		return g.settle(sender, r, elements[elementReleased], release)
	case command[0] == commandCancel:
		return g.settle(sender, r, elements[elementCancelled], cancel)
	case command[0] != commandSend && command[0] != commandSendDuplicated:
		return g.refuse(sender, r, elementIncorrect)
	}
	packet, hasPacket := elements[elementRecords]
	records, sound := parseRecords(packet)
	switch {
	case !sound:
		return g.refuse(sender, r, elementIncorrect)
	case command[0] == commandSend && !hasPacket:
		return elementMissing, nil
	case command[0] == commandSend:
		return g.take(sender, r, frame(records))
	case len(records) == 0:
		return g.recall(sender, r)
	}
	return g.hold(sender, r, frame(records))
}

func frame(records [][]byte) (frames []byte) {
	for _, record := range records {
		frames = message.Append(frames, record)
	}
	return frames
}

// refuse has a broken packet go to ECS whole, since its sender may drop it.
func (g gateway) refuse(sender netip.Addr, r request, why cause) (cause, error) {
	_, err := g.notes.SubmitNoted(sender.String(), func(note []byte) (records, next []byte) {
		return message.AppendDoubtful(nil, slices.Concat(r.header, r.body)), note
	})
	return why, err
}

// take submits a packet's CDRs with its receipt. Those that have come before are duplicates, whatever the packet's number.
func (g gateway) take(sender netip.Addr, r request, frames []byte) (cause, error) {
	outcome, err := g.notes.SubmitNoted(sender.String(), func(note []byte) (records, next []byte) {
		return frames, receipts(note).with(receiptOf(r))
	})
	if slices.ContainsFunc(outcome.Remarks, isUndecoded) {
		return decodingError, err
	}
	return accepted, err
}

func isUndecoded(r agent.Remark) bool {
	return r.Kind == agent.Rejected && r.Code == format.CodeBadRecord
}

// recall answers the empty packet by which a sender asks whether an earlier one of that number has come.
func (g gateway) recall(sender netip.Addr, r request) (outcome cause, _ error) {
	_, err := g.notes.SubmitNoted(sender.String(), func(note []byte) (records, next []byte) {
		outcome = accepted
		if receipts(note).find(r.sequence()) >= 0 {
			outcome = duplicateFulfilled
		}
		return nil, note
	})
	return outcome, err
}
