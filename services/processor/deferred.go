package processor

import (
	"context"
	"io"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
)

// deferred is the records that an attempt leaves to a later batch, since an open one has their keys.
type deferred struct {
	// items and chunk are those that have not been staged yet.
	items []byte
	chunk batch.Chunk
	total int64
}

func (h host) deferRecord(entry batch.Entry, content io.Reader) error {
	record, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	d := &h.deferred
	d.items = keyed.Append(d.items, keyed.DeferredItem(entry, record))
	d.chunk.Records++
	d.chunk.Size += int64(len(record))
	d.total++
	if len(d.items) < keyed.ChunkSize {
		return nil
	}
	return h.stageDeferred()
}

func (h host) stageDeferred() error {
	d := &h.deferred
	if len(d.items) == 0 {
		return nil
	}
	d.chunk.Scope = h.txn.Scope
	d.chunk.Agent = keyed.DeferredLog(h.run.ID).Name
	d.chunk.Tries = h.tries()
	_, err := h.StageChunk(d.chunk, keyed.Compress(d.items))
	d.items, d.chunk = d.items[:0], batch.Chunk{}
	return err
}

// keepForRerate notes in the trail of a follow-up where its records came from. Most are duplicates.
// If any is not, it adds the source too, which its commit removes from the log.
func (a *attempt) keepForRerate(ctx context.Context) error {
	a.noteSenders()
	total := a.effects.Balance.Total
	if total.Created == 0 && total.Duplicates+a.deferred.total == total.Resumed || a.run.Workflow.Plan.Realtime() {
		return nil
	}
	source, err := a.in.shipment.Open(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	return a.keepSource(ctx, source)
}
