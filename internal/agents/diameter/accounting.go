package diameter

import (
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

// usualAVPs is room for those at the top of a request.
const usualAVPs = 16

// account returns the answer to an Accounting-Request, once that has committed or cannot.
func (s *server) account(request packet) packet {
	arrival := time.Now()
	its, refused := parseAVPs(make(avps, 0, usualAVPs), request.body())
	// Some senders leave the application out of the header.
	if application := request.application(); application != baseAccounting && application != commonMessages {
		return s.answer(request, its, &refusal{result: applicationUnsupported, reason: "weir takes only accounting, which is the application 3"})
	}
	var id resend.Identity
	if refused == nil {
		id, refused = identify(its)
	}
	line := func() []byte {
		if refused != nil {
			return refusedLine(request, refused)
		}
		return s.dictionary.line(id, its, arrival, len(request))
	}
	_, err := s.intake.Submit(func() ([]byte, error) { return line(), nil })
	switch {
	case errors.Is(err, agent.ErrQueueFull):
		refused = &refusal{result: tooBusy, reason: "the queue is full; send the request again"}
	case err != nil: // the cause is for the operator, who finds it in the run's events
		refused = &refusal{result: outOfSpace, reason: "the request may not have been stored; send it again"}
	}
	return s.answerAccounting(request, its, refused)
}

func identify(request avps) (resend.Identity, *refusal) {
	session, refused := request.only(codeSessionID, "Session-Id", 0)
	if refused != nil {
		return resend.Identity{}, refused
	}
	number, refused := request.only(codeRecordNumber, "Accounting-Record-Number", 4)
	if refused != nil {
		return resend.Identity{}, refused
	}
	_, refused = request.only(codeRecordType, "Accounting-Record-Type", 4)
	return resend.Identity{Key: resend.KeyOf(string(session), string(number))}, refused
}

// refusedLine is no JSON, so the decoder sends it to ECS. A sender drops what is refused for good.
func refusedLine(request packet, refused *refusal) []byte {
	line := fmt.Appendf(nil, "refused with %d, since %s: ", refused.result, refused.reason)
	return append(hex.AppendEncode(line, request), '\n')
}
