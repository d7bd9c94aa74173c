package post

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// maxRefused bounds what the ledger keeps of a try. The next sends all again that came after so many.
const maxRefused = 10_000

// resumable is the engine's outbox, which keeps a note from one try to the next.
type resumable interface {
	Progress() string
	SaveProgress(note string) error
}

// progress is how far a batch has been sent. Without it, one that is larger than a receiver's quota would never end.
type progress struct {
	// Next is the first message that has had no answer.
	Next int64 `json:"next,omitempty"`
	// Refused holds those before it that were not taken, and Doubted means that an earlier try may have delivered one.
	Refused []int64 `json:"refused,omitempty"`
	Doubted bool    `json:"doubted,omitempty"`
	// Unanswered is the number before which a request may have arrived whose answer was lost.
	Unanswered int64 `json:"unanswered,omitempty"`
}

// try is one call of Send.
type try struct {
	progress
	out agent.Outbox
	// refused holds those of the request at hand.
	refused []int64
	// expected is the number of the next message. stays means that the progress can no longer move on.
	expected int64
	stays    bool
}

// resume takes up the note of the try before, and leaves one for a crash.
func resume(out agent.Outbox) (*try, error) {
	t := &try{out: out}
	if notes, keeps := out.(resumable); keeps && notes.Progress() != "" {
		if err := json.Unmarshal([]byte(notes.Progress()), &t.progress); err != nil {
			return nil, fmt.Errorf("read how far the batch has been sent: %w", err)
		}
	}
	for _, number := range t.Refused {
		out.Refuse(number, doubtedIf(t.Doubted, "an earlier try of its batch has not delivered it; replay it to see why"))
	}
	afterCrash := t.progress
	afterCrash.Unanswered = math.MaxInt64
	return t, t.save(afterCrash)
}

func (t *try) save(p progress) error {
	notes, keeps := t.out.(resumable)
	if !keeps {
		return nil
	}
	note, _ := json.Marshal(p) // numbers cannot fail
	return notes.SaveProgress(string(note))
}

// reach reports whether a message is still to be sent. One that the outbox has left out
// may come at the next try, when the workflow has changed, so the progress stays before it.
func (t *try) reach(number int64) bool {
	t.stays = t.stays || number > max(t.expected, t.Next)
	t.expected = number + 1
	return number >= t.Next
}

// doubt notes a request that the receiver may have taken.
func (t *try) doubt(items []item) {
	t.Unanswered = max(t.Unanswered, items[len(items)-1].number+1)
}

func (t *try) refuse(number int64, reason string) {
	isDoubted := number < t.Unanswered
	t.Doubted = t.Doubted || isDoubted || reason == forgotten
	t.refused = append(t.refused, number)
	t.out.Refuse(number, doubtedIf(isDoubted && reason != forgotten, reason))
}

func doubtedIf(isDoubted bool, reason string) string {
	if isDoubted {
		return batch.Unanswered + ", so look there before you replay it with --force or --received; " + reason
	}
	return reason
}

// passTo notes that all messages before a number have been answered.
func (t *try) passTo(next int64) {
	t.stays = t.stays || len(t.Refused)+len(t.refused) > maxRefused
	if !t.stays {
		t.Refused = append(t.Refused, t.refused...)
		t.Next = next
	}
	t.refused = t.refused[:0]
}
