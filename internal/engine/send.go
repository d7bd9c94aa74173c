package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"strconv"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Dispatch is the sending of one batch that has committed.
type Dispatch struct {
	TxnID        int64
	Committed    time.Time
	IsCorrection bool
	IsReplay     bool
	// Staged holds the outboxes.
	Staged []batch.Staged
	// Queue says how the batch stands among the workflow's others.
	Queue func() (agent.Queue, error)
	// Read returns one of the batch's chunks.
	Read func(part int) ([]byte, error)
	// Refuse stages an entry for ECS. Its number is the same whenever that message is refused.
	Refuse func(number int64, entry batch.Entry, content io.Reader) error
	// Notes holds how far each of Staged has been sent, in its sender's words, and SaveNote changes one. Either may be nil.
	Notes    map[int]string
	SaveNote func(staged int, note string) error
	// Usage stages a page that takes refused records back, and TakeBack is given their amounts, negated. Either may be nil.
	Usage    func(usage.Page) error
	TakeBack func([]batch.Amounts)

	takenBackPages int
	joined         map[string]agent.Transaction
}

// Send has each sender deliver its outbox, and commits what they share. Only then does it
// pass on what they have refused.
func (p *Pipeline) Send(ctx context.Context, d Dispatch) (deliveries []agent.Delivery, err error) {
	d.joined = map[string]agent.Transaction{}
	var boxes []*outbox
	for i, staged := range d.Staged {
		if _, err = publisher[agent.Sender](p, staged.Agent); err != nil {
			break
		}
		box := &outbox{Dispatch: &d, index: i, staged: staged, input: p.active.node.Input}
		var sender *step
		var done func()
		if sender, done, err = p.active.senderFor(box); err != nil {
			break
		}
		defer done()
		box.carries = sender.input
		box.output.reset(p.active.node.Delivery, d.Usage != nil)
		defer box.refused.close()
		err = p.guard(func() error {
			delivery, err := sender.value.(agent.Sender).Send(ctx, box)
			deliveries, boxes = append(deliveries, delivery), append(boxes, box)
			return p.active.blame(err)
		})
		if err != nil {
			break
		}
	}
	for _, shared := range d.joined {
		if err == nil {
			err = shared.Commit()
		} else {
			_ = shared.Rollback() // the cause is known, and a lost connection rolls back too
		}
	}
	for i := 0; err == nil && i < len(boxes); i++ {
		err = boxes[i].passOnRefusals(int64(i+1) << 40) // far above the numbers of an attempt's own entries
	}
	return deliveries, err
}

// Remembers reports whether a sender is an [agent.Rememberer].
func (p *Pipeline) Remembers(sender string) bool {
	_, err := publisher[agent.Rememberer](p, sender)
	return err == nil
}

// LastKept asks a sender that remembers.
func (p *Pipeline) LastKept(ctx context.Context, sender string, upTo int64) (txnID int64, _ error) {
	rememberer, err := publisher[agent.Rememberer](p, sender)
	if err != nil {
		return 0, err
	}
	err = p.guard(func() (err error) {
		txnID, err = rememberer.LastKept(ctx, upTo)
		return p.active.blame(err)
	})
	return txnID, err
}

type outbox struct {
	*Dispatch
	index  int
	staged batch.Staged
	// carries is the type that the sender takes, which is input with the marks of a correction if the batch holds one.
	carries, input *udr.Type
	// marked is that type too if a replay has brought the correction, and otherwise nil.
	marked  *udr.Type
	refused refusals
	output  delivered
}

func (o *outbox) TxnID() int64                       { return o.Dispatch.TxnID }
func (o *outbox) Committed() time.Time               { return o.Dispatch.Committed }
func (o *outbox) Queue() (agent.Queue, error)        { return o.Dispatch.Queue() }
func (o *outbox) Refuse(number int64, reason string) { o.refused.add(number, reason) }

func (o *outbox) Progress() string { return o.Notes[o.index] }

func (o *outbox) SaveProgress(note string) error {
	if o.SaveNote == nil {
		return nil
	}
	return o.SaveNote(o.index, note)
}

func (o *outbox) Join(name string, begin func() (agent.Transaction, error)) (agent.Transaction, error) {
	if o.joined[name] == nil {
		shared, err := begin()
		if err != nil {
			return nil, err
		}
		o.joined[name] = shared
	}
	return o.joined[name], nil
}

// Messages leaves out what the receiver is known to have, and refuses a record that a later version of the workflow has no type for.
func (o *outbox) Messages() iter.Seq2[agent.Message, error] {
	return func(yield func(agent.Message, error) bool) {
		for m, err := range o.stored() {
			if err == nil && markOf(m.Record, codeReceived) != "" {
				continue
			}
			if err == nil {
				origin := m.Record.Origin
				if m.Record, err = codec.Convert(m.Record, o.carries); err != nil {
					o.Refuse(m.Number, err.Error())
					continue
				}
				m.Record.Origin = origin
			}
			if !yield(m, err) {
				return
			}
		}
	}
}

func (o *outbox) stored() iter.Seq2[agent.Message, error] {
	return func(yield func(agent.Message, error) bool) {
		var records codec.Decoder
		var number int64
		prefix := fmt.Sprint(o.TxnID(), ".", strconv.FormatInt(o.Committed().UnixMilli(), 36), "-", o.staged.Agent, "-")
		for _, part := range o.staged.Outbox {
			chunk, readErr := o.Read(part)
			if readErr != nil {
				yield(agent.Message{}, readErr)
				return
			}
			for item, err := range keyed.Items(chunk) {
				m := agent.Message{Number: number, ID: prefix + strconv.FormatInt(number, 10)}
				number++
				if err == nil {
					m.Record, err = records.Decode(item.Data)
				}
				if err == nil {
					m.Record = o.restoreMarks(m.Record)
					m.Record.Origin = item.Origin()
					m.ID = cmp.Or(markOf(m.Record, batch.CodeMessageID), m.ID)
				}
				if !yield(m, err) || err != nil {
					return
				}
			}
		}
	}
}
