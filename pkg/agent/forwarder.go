package agent

import (
	"context"
	"io"
)

// Forwarder delivers what it consumes, in steps that make delivery exactly-once.
//
// Publish and Discard can be called outside a batch, in another process and
// under other settings, so a [Staged] must hold all that Publish needs.
type Forwarder interface {
	// Stage makes all that was consumed durable, but not visible, and lists it.
	Stage(Batch) ([]Staged, error)
	// Publish makes a committed thing visible and returns where it is. It never
	// replaces something else, and a second call changes nothing. If the thing is
	// neither staged nor visible, it returns its place with a [*MissingError].
	Publish(ctx context.Context, s Staged) (Delivery, error)
	// Discard removes whatever an attempt that lost may have left.
	Discard(ctx context.Context, lost Attempt) error
}

// MissingError means that a thing is not where it was staged, and that this call has not
// published it. weir works out whether an earlier one has.
type MissingError struct {
	// Staged says where it should be.
	Staged string
	// Undisturbed means that nobody has swept or replaced that place since it was staged.
	Undisturbed bool
}

func (e *MissingError) Error() string { return e.Staged + " is gone" }

// Restager is a [Forwarder] that stages where others can remove things. It gives their bytes
// to [Execution.KeepCopy].
type Restager interface {
	// Restage makes a committed thing again from that copy, whole or not at all.
	Restage(ctx context.Context, s Staged, content io.Reader) error
}

// Delivery is what the audit says of a thing that was published.
type Delivery struct {
	// Location is an absolute path, or a URL. Up to its last slash it names the place.
	Location string `json:"location"`
	// SHA256 is set, in hex, for a file. weir audit --verify checks those that have a path.
	SHA256 string `json:"sha256,omitempty"`
}

// Staged is something durable that waits for its batch to commit.
type Staged struct {
	// Note is the forwarder's own description: where the thing is, and where it goes.
	Note []byte `json:"note"`
	// Numbered asks for a Sequence.
	Numbered bool `json:"numbered,omitempty"`
	// Series, if it is set, names a sequence of its own within the forwarder. It must be UTF-8.
	Series string `json:"series,omitempty"`
	// After is a number that the Sequence is to lie beyond, even if that leaves a gap.
	After int64 `json:"after,omitempty"`
	// Sequence is given by the commit. It counts the numbered outputs of the forwarder and series
	// from 1, with no gaps.
	Sequence int64 `json:"sequence,omitempty"`
}
