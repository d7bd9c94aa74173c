package gtpp

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/record/message"
	"github.com/weir/weir/internal/record/resend"
)

// settledAtOnce is how many packets of one request are released or cancelled side by side.
const settledAtOnce = 4

// heldKey is that of the note which holds a packet's CDRs.
func heldKey(sender netip.Addr, sequence uint16) string {
	return fmt.Sprint(sender, resend.HeldMark, sequence)
}

// hold keeps a packet that another gateway may have had, until its sender has found out.
func (g gateway) hold(sender netip.Addr, r request, frames []byte) (cause, error) {
	isTaken := false
	_, err := g.notes.SubmitNoted(heldKey(sender, r.sequence()), func(held []byte) (records, next []byte) {
		isTaken = len(held) > 0 && !bytes.Equal(held, frames)
		if isTaken { // no release can mean the earlier one any more
			records = doubt(held)
		}
		return records, frames
	})
	if isTaken && err == nil {
		slog.Warn("a held GTP' packet went to ECS, since its number was used again", "from", sender, "number", r.sequence())
	}
	return accepted, err
}

// release and cancel return what is delivered of a held packet.
func release(held []byte) []byte { return held }
func cancel([]byte) []byte       { return nil }

// doubt is for one of which the sender has said neither. The engine sends its CDRs to ECS.
func doubt(held []byte) (frames []byte) {
	for len(held) > 0 {
		var record []byte
		record, held = message.Cut(held)
		frames = message.AppendDoubtful(frames, record)
	}
	return frames
}

// settle ends the wait of the packets whose numbers a request lists.
func (g gateway) settle(sender netip.Addr, r request, numbers []byte, deliver func(held []byte) []byte) (cause, error) {
	switch {
	case numbers == nil:
		return elementMissing, nil
	case len(numbers) == 0 || len(numbers)%2 != 0:
		return wrongSequenceNumbers, nil
	}
	wasHeld := make([]bool, len(numbers)/2)
	var settling errgroup.Group
	settling.SetLimit(settledAtOnce)
	for i := range wasHeld {
		settling.Go(func() error {
			_, err := g.notes.SubmitNoted(heldKey(sender, binary.BigEndian.Uint16(numbers[2*i:])), func(held []byte) (records, next []byte) {
				wasHeld[i] = len(held) > 0
				return deliver(held), nil
			})
			return err
		})
	}
	if err := settling.Wait(); err != nil {
		return notFulfilled, err
	}
	// The receipt lets a resend be accepted too.
	var outcome cause
	_, err := g.notes.SubmitNoted(sender.String(), func(note []byte) (records, next []byte) {
		if slices.Contains(wasHeld, false) && !receipts(note).has(receiptOf(r)) {
			outcome = wrongSequenceNumbers
			return nil, note
		}
		outcome = accepted
		return nil, receipts(note).with(receiptOf(r))
	})
	return outcome, err
}

// expireHeld gives up on the packets that have waited too long, until ctx ends. What fails is tried at the next turn.
func (g gateway) expireHeld(ctx context.Context, hold time.Duration) {
	for turns := time.Tick(min(hold/2, time.Minute)); ; {
		select {
		case <-ctx.Done():
			return
		case <-turns:
		}
		notes, _ := g.notes.Notes()
		for _, old := range notes {
			if !strings.Contains(old.Key, resend.HeldMark) || time.Since(old.Time) < hold || ctx.Err() != nil {
				continue
			}
			_, _ = g.notes.SubmitNoted(old.Key, func(held []byte) (records, next []byte) {
				if !bytes.Equal(held, old.Note) {
					return nil, held
				}
				return doubt(held), nil
			})
		}
	}
}
