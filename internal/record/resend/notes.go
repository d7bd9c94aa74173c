package resend

import "github.com/weir/weir/pkg/agent"

// Notebook is an [agent.Intake] that keeps notes for its listener, such as what a sender has sent
// last. A note changes only in the commit of the records that go with it, on whichever collector.
type Notebook interface {
	// SubmitNoted is Submit for records that depend on the note under a key, or change it.
	SubmitNoted(key string, change Change) (agent.Answer, error)
	// Notes returns them all, each with the time of its last change.
	Notes() ([]agent.Mark, error)
}

// HeldMark is in the key of each note that holds acknowledged records, which are not counted in yet.
const HeldMark = " held "

// Holder is a listener that keeps such notes.
type Holder interface {
	HoldsRecords()
}

// Change returns a request's records, and what its note becomes. An empty note is none. It may
// be called several times, of which the last counts, and must leave the bytes of note as they are.
type Change func(note []byte) (records, next []byte)
