package agent

import (
	"context"
	"errors"
)

// Realtime is what only the agents of a realtime workflow have. A workflow is realtime if
// its collectors are [Listener]s or [Streamer]s. Its methods may be called at any time,
// from any goroutine.
type Realtime interface {
	// Tasks returns how many batches each collector may have under way.
	Tasks() int
	// QueueSize returns how many requests, or batches of a Streamer, are waiting or at work.
	// Those of other machines are counted a moment late.
	QueueSize() int
	QueueLimit() int
	// QueueStep returns the distance between the sizes at which a [QueueWatcher] is called.
	QueueStep() int
	// SetQueueLimit and SetQueueStep fail once the agent's Configure has returned.
	SetQueueLimit(limit int) error
	SetQueueStep(step int) error
}

// QueueWatcher is an agent that follows the size of a realtime workflow's queue.
type QueueWatcher interface {
	// QueueCrossed is called when the size has reached or fallen below a multiple of the
	// step. In each process one value of the agent is called, which works on no batch: it
	// reaches the others through [Config.Shared]. It must not block.
	QueueCrossed(size int)
}

// Streamer is a [Collector] whose sources are the latest part of an endless stream.
type Streamer interface {
	Collector
	Streams()
}

// Listener is a collector to which senders come. Its [Main] route carries their bytes.
type Listener interface {
	// Listen takes requests until ctx ends, and then answers those that it has submitted.
	Listen(ctx context.Context, intake Intake) error
}

// Intake gathers requests into batches.
type Intake interface {
	// Submit takes a place in the queue, or returns [ErrQueueFull]. It then calls read for
	// the request's whole records, and waits until they have committed. After any error
	// the sender must send them again, though they may yet commit.
	Submit(read func() ([]byte, error)) (Answer, error)
}

// ErrQueueFull means that a workflow's queue is at its limit.
var ErrQueueFull = errors.New("the workflow's queue is full")

// Answer is what a commit has made of one request.
type Answer struct {
	TxnID int64
	// Cancelled is why the whole batch went to ECS, if it did.
	Cancelled string
	// Remarks are in the order of their offsets. A record that has none was taken.
	Remarks []Remark
}

// Remark tells a sender of one of its records.
type Remark struct {
	// Offset is where the record starts in the request.
	Offset int64      `json:"at"`
	Kind   RemarkKind `json:"kind"`
	// Code and Text are those of a reject. Text is also the content of a reply.
	Code string `json:"code,omitempty"`
	Text string `json:"text,omitempty"`
}

// RemarkKind is what a [Remark] says.
type RemarkKind string

// The kinds of remark.
const (
	Duplicated RemarkKind = "duplicate"
	Rejected   RemarkKind = "rejected"
	// Deferred means that the record is kept, and a later batch decides on it.
	Deferred RemarkKind = "deferred"
	Replied  RemarkKind = "reply"
)
