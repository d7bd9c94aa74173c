package agent

import (
	"context"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// Batch is one agent's view of the batch at work.
type Batch interface {
	Allocator
	Outcomes
	Execution
	Keys
	Aggregates
}

// Allocator hands out records whose memory is used again after the present block.
type Allocator interface {
	New(t *udr.Type) *udr.Record
}

// Outcomes are what can become of a record.
type Outcomes interface {
	// Route seals r and sends it along a route of its type. A record with no
	// origin takes that of the record being consumed.
	Route(route Route, r *udr.Record)
	// Write sends a copy of data along a route of raw bytes.
	Write(route Route, data []byte)
	// Reject sends the record being consumed to ECS, and undoes all that the call
	// routes, writes and publishes. With no such record it cancels the batch.
	Reject(code, message string)
	// Duplicate counts the record being consumed as a duplicate. Whatever the call
	// routes counts as created.
	Duplicate()
	// Defer hands the record being consumed to this agent again, in a later batch.
	Defer()
	// Delivered counts records that a forwarder has taken. A batch commits only if
	// its forwarders took as many records as they were given.
	Delivered(records int)
	// Reply adds text to the [Answer] for whoever sent the record being consumed, if anyone waits.
	Reply(text string)
}

// Batching is what only the agents of a batch workflow have. Its methods are for the
// agent's own calls in a batch, unless they say otherwise.
type Batching interface {
	// Cancel discards the batch when the present call returns. The workflow's
	// on_cancel decides whether its bytes go to ECS.
	Cancel(reason string)
	// MayHintEnd declares, in Configure, that the agent calls HintEnd.
	MayHintEnd()
	// HintEnd commits the batch after the source's present record, and goes on in a new one.
	HintEnd()
	// OnCancel returns what the workflow does after Cancel.
	OnCancel() OnCancel
}

// Attempt is one try at one batch.
type Attempt struct {
	// TxnID is unique to the batch, and the same on every try.
	TxnID int64 `json:"txn"`
	// Number counts the tries from 1.
	Number int `json:"attempt"`
}

// Execution is how an agent talks to the others and to the operator.
type Execution interface {
	// Attempt identifies this try at the batch.
	Attempt() Attempt
	// Now returns the time at which the batch was claimed.
	Now() time.Time
	// Context ends when the batch must be given up.
	Context() context.Context
	// Publish sets one of the agent's metrics for the rest of the batch.
	Publish(m Metric, v udr.Value)
	// Metric returns the latest value of a metric: its type's zero, at first.
	// Agents upstream can be a block of records ahead.
	Metric(m Metric) udr.Value
	// Distributed reports whether another machine may publish what this one stages.
	Distributed() bool
	// Forced reports whether an operator has asked for the batch with --force.
	Forced() bool
	// KeepCopy adds to the copy of the one thing that a [Restager] stages in this batch.
	KeepCopy(data []byte) error
	// Agree returns the first value that this agent has offered in the run, on any machine.
	Agree(offer string) (string, error)
	// Message sends an event, of the agent's own type unless that is empty. It is shown
	// if the batch commits. It panics for a type that [Event] lists as weir's own.
	Message(eventType, text string)
	// LogError sends an event about a failure, and the batch goes on.
	LogError(err error)
	// Debugging reports whether Debug has any effect.
	Debugging() bool
	// Debug sends a debug event.
	Debug(message string)
	// Go starts a goroutine that belongs to the run, and outlives the batch. The run ends
	// only when its collectors and all such goroutines have. work's context ends when the
	// run is stopped or has failed, or its process is to end. An error or a panic becomes
	// a failure event. work must not use the [Batch].
	Go(work func(context.Context) error) error
}

// Keys is an agent's memory of what it has seen. It changes only when a batch commits.
type Keys interface {
	// ClaimKeys sets the verdict of each claim, in order. The agent must have
	// called [Config.KeepKeys].
	ClaimKeys(claims []KeyClaim) error
}

// KeyClaim asks whether a key is new.
type KeyClaim struct {
	// Key is a 128-bit fingerprint.
	Key [16]byte
	// Record is the one whose key it is. If that is rated again, it gets the same verdict.
	Record *udr.Record
	// Time is the record's own time, or zero.
	Time    time.Time
	Verdict Verdict
	// Slice lets a cluster keep together the keys that come together, such as those whose own time is in
	// one hour. It must follow from the key alone, and never change: a key is looked for only in its slice.
	Slice int32
}

// Verdict is the answer to a [KeyClaim].
type Verdict uint8

// The verdicts.
const (
	// KeyNew means that the batch now holds the key, and stores it if it commits.
	KeyNew Verdict = iota
	// KeySeen means that the key has committed, or was claimed earlier in this batch.
	KeySeen
	// KeyBusy means that another open batch holds the key.
	KeyBusy
	// KeyTooOld means that keys as new as this one have been purged, so nobody can tell.
	KeyTooOld
)
