package ecs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/replay"
	"github.com/weir/weir/internal/ecs"
	"github.com/weir/weir/internal/infra/crashpoint"
	"github.com/weir/weir/internal/infra/telemetry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

// maxEntries is the most records in one replayed batch.
const maxEntries = 20_000

// replay sends one batch of what the run is to replay.
func (c *Collection) replay(ctx context.Context) (step, error) {
	request := c.run.Replay
	if request == nil || request.Flush {
		return noneLeft, nil
	}
	filter := request.Filter
	filter.Kinds = []batch.EntryKind{batch.RecordEntry, batch.RawEntry}
	records, err := c.sendSome(ctx, filter, maxEntries)
	if err != nil || records == sent {
		return records, err
	}
	filter.Kinds = []batch.EntryKind{batch.BatchEntry}
	batches, err := c.sendSome(ctx, filter, 1)
	return max(records, batches), err
}

// followUpEntries sends one batch of the deferred records that storage version 1 has left in ECS.
func (c *Collection) followUpEntries(ctx context.Context) (step, error) {
	filter := store.Filter{Place: store.PlaceOf(c.run.Scope), Kinds: []batch.EntryKind{batch.DeferredEntry}}
	counts, err := c.Store.CountEntries(ctx, filter)
	for _, count := range counts {
		resumes, err := c.run.Resumes(ctx, count.Run)
		if err != nil {
			return noneLeft, err
		}
		if resumes {
			filter.Runs = append(filter.Runs, count.Run)
		}
	}
	if filter.Runs == nil {
		return noneLeft, err
	}
	return c.sendSome(ctx, filter, maxEntries)
}

// sendSome sends up to limit entries: first any that were bound, but have nobody to send them.
func (c *Collection) sendSome(ctx context.Context, filter store.Filter, limit int) (step, error) {
	keys, err := c.boundKeys(ctx, filter)
	for _, key := range keys {
		if last, err := c.send(ctx, key); err != nil || last == sent {
			return last, err
		}
	}
	key, bound := rand.Text(), 0
	if err == nil {
		bound, err = c.Store.Bind(ctx, key, filter, limit)
	}
	if bound > 0 && err == nil {
		crashpoint.Reach(crashpoint.Bound)
		return c.send(ctx, key)
	}
	// Another service may have bound the last of them since they were counted.
	if err == nil {
		keys, err = c.boundKeys(ctx, filter)
	}
	if len(keys) > 0 {
		return othersAtWork, err
	}
	return noneLeft, err
}

func (c *Collection) boundKeys(ctx context.Context, filter store.Filter) (keys []string, err error) {
	filter.Bound = true
	counts, err := c.Store.CountEntries(ctx, filter)
	for _, count := range counts {
		if !slices.Contains(keys, count.BoundTo) && !strings.HasPrefix(count.BoundTo, store.CollectorKey) {
			keys = append(keys, count.BoundTo)
		}
	}
	return keys, err
}

// send delivers the entries that are bound to key, from where a hint has left them.
func (c *Collection) send(ctx context.Context, key string) (step, error) {
	txns, err := c.Ledger.Txns(ctx, c.run.Scope)
	if err != nil || slices.ContainsFunc(txns, func(b ledger.Txn) bool { return b.Source.Key == key && b.Claimed }) {
		return othersAtWork, err
	}
	marks, err := c.Ledger.Marks(ctx, c.run.Scope, batch.KindReplay.Collector())
	if err != nil {
		return othersAtWork, err
	}
	part, traces, err := c.describe(ctx, key)
	if err == nil {
		part.Replay.Force = c.run.Replay != nil && c.run.Replay.Force
		part.Replay.Received = c.run.Replay != nil && c.run.Replay.Received
		part.Source.From, err = c.refuseIfResent(ctx, part)
	}
	if err == nil {
		mark := ship.MarksByKey(marks)[key]
		if mark != nil {
			part = part.Rest(mark.Position)
		}
		c.Found(part.Source.Size)
		_, err = c.shipper.Send(telemetry.LinkTo(ctx, traces), part, mark)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ship.ErrSourceGone) || errors.Is(err, ship.ErrContested) {
		return othersAtWork, nil
	}
	return sent, err
}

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
	var headers replay.Writer
	var header []byte
	for entry, err := range s.Store.Entries(ctx, store.Filter{BoundTo: key}) {
		if err == nil {
			header, err = headers.AppendHeader(header[:0], &entry)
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
	if source.From.Offset == 0 { // nothing is skipped, which spares reading the entries twice
		return ecs.Open(ctx, s.Store, store.Filter{BoundTo: source.Key}), nil
	}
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
