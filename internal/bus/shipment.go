package bus

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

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
