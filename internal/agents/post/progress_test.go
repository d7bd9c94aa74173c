package post

import (
	"iter"
	"net/http"
	"testing"

	"github.com/weir/weir/pkg/agent"
)

// notingOutbox keeps a note, and leaves out one message.
type notingOutbox struct {
	*outbox
	note    string
	leftOut int64
}

func (o *notingOutbox) Progress() string { return o.note }

func (o *notingOutbox) SaveProgress(note string) error {
	o.note = note
	return nil
}

func (o *notingOutbox) Messages() iter.Seq2[agent.Message, error] {
	return func(yield func(agent.Message, error) bool) {
		for m, err := range o.outbox.Messages() {
			if m.Number != o.leftOut && !yield(m, err) {
				return
			}
		}
	}
}

func TestTheNextTryPassesOverOnlyWhatWasSent(t *testing.T) {
	failsAt := 8
	p, r := newPoster(func(w http.ResponseWriter, ids []int) {
		if ids[0] == failsAt {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	p.Records = 1
	out := &notingOutbox{outbox: newOutbox(10), leftOut: 5}
	if _, err := p.Send(t.Context(), out); err == nil {
		t.Fatal("the first try has not failed")
	}
	failsAt, out.leftOut = -1, -1
	if _, err := p.Send(t.Context(), out); err != nil || len(r.taken) != 10 || r.taken[3] != 1 {
		t.Errorf("the receiver has taken %v: %v", r.taken, err)
	}
}
