// Package bus is the seam that carries batches, rejects and events between the
// services. It only carries: a message may arrive twice, and the ledger decides
// what it means.
package bus

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/pkg/agent"
)

// Bus is the three topics.
type Bus struct {
	Batches Shipments
	ECS     Topic[ECSMessage]
	Events  Topic[EventMessage]
}

// Topic carries each message to one of its receivers. Messages of one batch that
// are sent one after another arrive in that order.
type Topic[M any] interface {
	// Send returns nil once a crash can no longer lose the message. It waits while
	// the receivers are behind.
	Send(ctx context.Context, message M) error
	// Receive hands messages to handle until ctx ends, those of different batches
	// concurrently. A message for which handle fails is not lost: it comes again, or
	// its Send fails. Unless the cause is transient, only its own batch waits for it.
	Receive(ctx context.Context, handle func(context.Context, M) error)
}

// Shipments carries each shipment to one processor, whole or not at all. The sender
// learns from the ledger whether it must ship again.
type Shipments interface {
	// Send may return as soon as the shipment is on its way.
	Send(ctx context.Context, shipment Shipment) error
	// Receive hands shipments to a processor, concurrently, until ctx ends. It then
	// waits for the processor's calls to return.
	Receive(ctx context.Context, to Processor)
	// For returns the shipments that only the processors with an execution name receive.
	For(host string) Shipments
}

// Processor takes shipments.
type Processor interface {
	// Expect is called now and then while the bytes of a batch arrive, if that takes
	// time. They are dropped unless it reports that they are wanted.
	Expect(ctx context.Context, txnID int64) (wanted bool)
	// Process deals with a shipment, whose bytes can be opened until it returns.
	Process(ctx context.Context, shipment Shipment) error
}

// Finalisation says which attempt at a batch committed. It goes to ECS and from there to
// the events service, so that it arrives at each after all that was staged there.
type Finalisation struct {
	// Audit comes with it once the batch's output is visible.
	Audit *batch.Audit `json:"audit,omitempty"`
	// Events tell of the batch itself.
	Events []batch.Event `json:"events,omitempty"`
	// Closes holds the keys of the entries whose bytes have been read again, with spaces between them.
	Closes string `json:"closes,omitempty"`
}

// ECSMessage holds pieces that an attempt stages, or finalises its part.
type ECSMessage struct {
	agent.Attempt
	Pieces []batch.Piece `json:"pieces,omitempty"`
	// Final means that this attempt committed or, if its number is 0, that no other will.
	Final *Finalisation `json:"settle,omitempty"`
}

// EventMessage holds events or a page of the trail or of the usage that an attempt stages, or finalises its part.
type EventMessage struct {
	// Attempt is zero for events that belong to no batch.
	agent.Attempt
	Events []batch.Event `json:"events,omitempty"`
	Trail  *trail.Page   `json:"trail,omitempty"`
	Usage  *usage.Page   `json:"usage,omitempty"`
	// Final means that this attempt committed or, if its number is 0, that no other will.
	Final *Finalisation `json:"settle,omitempty"`
}

// Shipment takes a batch to a processor.
type Shipment struct {
	// TxnID is that of the batch's first part.
	TxnID int64 `json:"txn"`
	// Run is the one whose workflow deals with the batch.
	Run      int64 `json:"run"`
	Restarts int   `json:"restarts,omitempty"`
	// Source is the only part's source as it was claimed. With several parts, it has only their total size.
	Source agent.Source `json:"source,omitzero"`
	// Parts is set if there are several. Their bytes then lie back to back, and fit in memory.
	Parts []Part `json:"parts,omitempty"`
	// Open returns the bytes from their start, as often as it is called. It is nil for a flush,
	// and if the part has only to be published or swept up after.
	Open func(context.Context) (io.ReadCloser, error) `json:"-"`
	// Committed is told of the commit by a processor in the sender's process, if it is set.
	Committed func(txnID int64, effects batch.Effects) `json:"-"`
	// Lost is the number of attempts to sweep up after, at a part that is given up.
	Lost int `json:"lost,omitempty"`
}

// Part is one of several in a shipment.
type Part struct {
	TxnID  int64        `json:"txn"`
	Source agent.Source `json:"source"`
}

// InMemory returns a [Shipment.Open] of some bytes.
func InMemory(content []byte) func(context.Context) (io.ReadCloser, error) {
	return func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
}

// Split returns a shipment for each part.
func (s Shipment) Split(ctx context.Context) (each []Shipment, _ error) {
	if s.Parts == nil {
		return []Shipment{s}, nil
	}
	all, err := s.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the shipment of batch %d: %w", s.TxnID, err)
	}
	defer all.Close()
	for _, part := range s.Parts {
		content := make([]byte, part.Source.Size)
		if _, err := io.ReadFull(all, content); err != nil {
			return nil, fmt.Errorf("read the shipment of batch %d: %w", s.TxnID, err)
		}
		each = append(each, Shipment{TxnID: part.TxnID, Run: s.Run, Restarts: s.Restarts, Source: part.Source, Open: InMemory(content)})
	}
	return each, nil
}
