package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/envelope"
	"github.com/weir/weir/internal/infra/retry"
)

const (
	// alertAfter so many refusals in a row, a message is taken to need a person.
	alertAfter = 3
	// maxHoldPause bounds how long a message waits once its cause has been fixed.
	maxHoldPause = 30 * time.Second
	// alertAgent is the agent of the events that the bus itself raises.
	alertAgent = "bus"
)

var errExpired = errors.New("the topic no longer has it")

// hold is a message that its service has refused, and the later ones of its batch. Its finalisation is
// among those, so the batch stays unpublished. They stay in the topic, whose offset is not committed
// past them, so whoever reads the partition next comes to them again.
type hold struct {
	txnID    int64
	offsets  []int64
	refusals int
	due      time.Time
	// told means that no alert, or no further one, is due for the first message.
	told bool
}

// holdKey names the messages that must stay in order: those of a batch, or else the one alone.
type holdKey struct{ txnID, offset int64 }

// isRefusal reports whether err is down to one message, so that others may well succeed.
func isRefusal(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !retry.IsTransient(err) && !errors.Is(err, envelope.ErrNewer)
}

// deliverOrHold returns an error only if the whole partition has to wait.
func (p *partition) deliverOrHold(ctx context.Context, m message) error {
	key := holdKey{txnID: m.envelope.TxnID()}
	if key.txnID == 0 {
		key.offset = m.offset
	}
	if h := p.holds[key]; h != nil {
		if m.offset > h.offsets[len(h.offsets)-1] { // or else the log is being read anew
			h.offsets = append(h.offsets, m.offset)
		}
		return nil
	}
	err := p.deliver(ctx, m)
	if !isRefusal(ctx, err) {
		return err
	}
	h := &hold{txnID: key.txnID, offsets: []int64{m.offset}, told: m.isAlert()}
	p.holds[key] = h
	p.refused(ctx, h, err)
	return nil
}

// isAlert finds the bus's own events. An alert about one would be refused in its turn, without end.
func (m message) isAlert() bool {
	sent := m.envelope.Events
	return sent != nil && len(sent.Events) == 1 && sent.Events[0].Type == batch.TypeAlert && sent.Events[0].Agent == alertAgent
}

// retryHolds delivers again what is due.
func (p *partition) retryHolds(ctx context.Context) error {
	for _, key := range slices.Collect(maps.Keys(p.holds)) {
		h := p.holds[key]
		if time.Now().Before(h.due) {
			continue
		}
		switch err := p.retry(ctx, h); {
		case err == nil:
			delete(p.holds, key)
		case isRefusal(ctx, err):
			p.refused(ctx, h, err)
		default:
			return err
		}
	}
	return nil
}

func (p *partition) retry(ctx context.Context, h *hold) error {
	for len(h.offsets) > 0 {
		m, err := p.readAt(ctx, h.offsets[0])
		if errors.Is(err, errExpired) {
			err = p.alert(ctx, "expired-", h, "is lost", err)
		} else if err == nil {
			err = p.deliver(ctx, m)
		}
		if err != nil {
			return err
		}
		*h = hold{txnID: h.txnID, offsets: h.offsets[1:]}
	}
	return nil
}

func (p *partition) readAt(ctx context.Context, offset int64) (message, error) {
	fetched, err := p.request(ctx, offset, 1) // a broker sends the first records however large they are
	if errors.Is(err, kafka.OffsetOutOfRange) {
		return message{}, errExpired
	}
	if err != nil {
		return message{}, retry.Transient(err)
	}
	for m, err := range messagesFrom(offset, fetched) {
		if err == nil && m.offset != offset {
			return message{}, errExpired
		}
		return m, retry.Transient(err)
	}
	return message{}, errExpired
}

// refused puts off the next try, and tells of the cause.
func (p *partition) refused(ctx context.Context, h *hold, cause error) {
	h.refusals++
	h.due = time.Now().Add(min(time.Duration(h.refusals)*time.Second, maxHoldPause))
	slog.ErrorContext(ctx, "a message is refused, and is held back with the rest of its batch",
		"place", p.place(h.offsets[0]), "txn", h.txnID, "error", cause)
	if h.refusals >= alertAfter && !h.told {
		h.told = p.alert(ctx, "held-", h, "is held back, and goes on by itself once this is fixed", cause) == nil
	}
}

// alert belongs to no attempt, so that it is not held back with the batch that it tells of.
func (p *partition) alert(ctx context.Context, idPrefix string, h *hold, outcome string, cause error) error {
	place := p.place(h.offsets[0])
	subject := "the message at " + place
	if h.txnID != 0 {
		subject = fmt.Sprintf("batch %d is not published: its message at %s", h.txnID, place)
	}
	return p.Bus().Events.Send(ctx, bus.EventMessage{Events: []batch.Event{{
		ID: idPrefix + place, Time: time.Now().UTC(), Type: batch.TypeAlert, Level: batch.Error, Agent: alertAgent, TxnID: h.txnID,
		Message: fmt.Sprintf("%s %s: %v", subject, outcome, cause),
	}}})
}

// firstUnfinished is the offset of the first message that has not been dealt with.
func (p *partition) firstUnfinished() int64 {
	first := p.offset
	for _, h := range p.holds {
		first = min(first, h.offsets[0])
	}
	return first
}
