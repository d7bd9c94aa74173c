package ecs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/replay"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// maxLinks is the most spans that the trace of a replay links to.
const maxLinks = 128

// describe returns the part that is the entries that are bound to key: either one cancelled
// batch, which is its own source again, or a run of records.
// It also returns the spans that made the entries.
func (s *Service) describe(ctx context.Context, key string) (part batch.Part, traces []string, err error) {
	closed := true
	part = batch.Part{
		Kind: batch.KindReplay, Collector: batch.KindReplay.Collector(),
		Source: agent.Source{Key: key, Name: "replay", Resumable: true},
		Replay: new(batch.Replay),
	}
	for entry, err := range s.Store.Entries(ctx, store.Filter{BoundTo: key}) {
		var header []byte
		if err == nil {
			header, err = replay.Header(entry)
		}
		if err != nil {
			return part, nil, err
		}
		closed = false
		if entry.Trace != "" && len(traces) < maxLinks && !slices.Contains(traces, entry.Trace) {
			traces = append(traces, entry.Trace)
		}
		part.Source.Size += int64(len(header)) + entry.Size
		part.Replay.Tries = entry.Tries + 1
		if entry.Kind == batch.DeferredEntry {
			part.Source.Name = batch.DeferredSource
			part.Kind = batch.KindDeferred
			part.Replay.Tries = entry.Tries
		}
		if batch := entry.Batch; batch != nil {
			part.Source.Name = entry.Source
			part.Source.From = batch.From
			part.Source.Compression = batch.Compression
			part.Replay.Collector = batch.Collector
		}
	}
	if closed {
		return part, nil, fmt.Errorf("another service has replayed the entries: %w", fs.ErrNotExist)
	}
	return part, traces, nil
}

// openEntries returns the last source.Size bytes of what is bound to the source's key.
func (s *Service) openEntries(ctx context.Context, txn ledger.Txn) (io.ReadCloser, error) {
	source := txn.Source
	whole, _, err := s.describe(ctx, source.Key)
	if err != nil {
		return nil, err
	}
	reader := ecs.Open(ctx, s.Store, store.Filter{BoundTo: source.Key})
	if _, err := io.CopyN(io.Discard, reader, whole.Source.Size-source.Size); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader, nil
}
