// Package bus is the seam that carries batches, rejects and events between the
// services. It only carries: a message may arrive twice, and the ledger decides
// what it means.
package bus

import (
	"context"
	"io"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// Bus is the three topics.
type Bus struct {
	Batches Topic[Shipment]
	ECS     Topic[ECSMessage]
	Events  Topic[EventMessage]
}

// Topic carries each message to one of its receivers. Messages of one batch that
// are sent one after another arrive in that order.
type Topic[M any] interface {
	// Send returns nil once a crash can no longer lose the message. It waits while
	// the receivers are behind.
	Send(ctx context.Context, message M) error
	// Receive hands messages to handle, one at a time, until ctx ends. A message for
	// which handle fails is not lost: it comes again, or its Send fails.
	Receive(ctx context.Context, handle func(context.Context, M) error)
}

// Shipment takes a batch to a processor.
type Shipment struct {
	TxnID int64
	// Source is the batch's source as it was claimed.
	Source agent.Source
	// Open returns the source's bytes from their start, as often as it is called.
	Open func(context.Context) (io.ReadCloser, error)
}

// ECSMessage holds pieces that an attempt stages, or settles its batch.
type ECSMessage struct {
	Attempt agent.Attempt
	Pieces  []store.Piece
	// Settle means that this attempt committed or, if its number is 0, that none will.
	Settle bool
}

// EventMessage holds events that an attempt stages, or settles its batch.
type EventMessage struct {
	// Attempt is zero for events that belong to no batch.
	Attempt agent.Attempt
	Events  []store.Event
	// Settle is as in [ECSMessage]. Audit comes with it if the attempt committed.
	Settle bool
	Audit  *store.Audit
}
