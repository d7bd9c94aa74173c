package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
)

// The most that an upload may hold, after decompression.
const (
	maxBatchUpload  = 64 << 30
	maxRecordUpload = 16 << 20
)

// findBytes returns an entry that holds bytes, and no record.
func (s *Service) findBytes(ctx context.Context, id int64) (batch.Entry, error) {
	entry, err := s.findEntry(ctx, id)
	switch {
	case err != nil:
	case entry.Kind == batch.RecordEntry:
		err = conflict("entry %d is a decoded record; see weir ecs show and weir ecs edit", id)
	case entry.Kind == batch.BatchEntry && entry.Batch.Collector == "":
		err = conflict("entry %d is a replay that was cancelled; replay or discard it", id)
	}
	return entry, err
}

func (s *Service) download(ctx context.Context, entry batch.Entry, to io.Writer) error {
	for piece, err := range s.Store.Content(ctx, entry) {
		if err == nil {
			_, err = to.Write(piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// upload keeps the bytes plain. It takes what a download gives: the batch's own bytes or,
// of a source that was compressed, all of the source.
func (s *Service) upload(ctx context.Context, id int64, body io.Reader) (client.Entry, error) {
	entry, err := s.findBytes(ctx, id)
	if err == nil {
		err = s.free(ctx, store.Filter{IDs: []int64{id}}, toChange)
	}
	if err != nil {
		return client.Entry{}, err
	}
	if entry.State != batch.EntryOpen {
		return client.Entry{}, conflict("entry %d has been %s", id, entry.State)
	}
	goal := compression.AnyBytes
	if entry.Batch != nil {
		goal = entry.Batch.Goal
	}
	content := compression.Open(body, goal)
	limit := int64(maxRecordUpload)
	if batch := entry.Batch; batch != nil {
		limit = maxBatchUpload
		if batch.Compression != "" {
			_, err = io.CopyN(io.Discard, content, batch.From.Offset)
		}
		batch.Compression = ""
	}
	revision := store.Revision{Entry: entry, Next: newRevision()}
	if err == nil {
		err = s.stageRevision(ctx, &revision, http.MaxBytesReader(nil, io.NopCloser(content), limit))
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return client.Entry{}, refuse(http.StatusRequestEntityTooLarge, "the upload is larger than the limit of %d MiB", limit>>20)
	} else if retry.IsTransient(err) {
		return client.Entry{}, err
	} else if err != nil {
		return client.Entry{}, conflict("cannot read the upload: %v", err)
	}
	if revision.Size == 0 {
		return client.Entry{}, conflict("the upload is empty; to give up the entry, discard it")
	}
	revision.Change = newChange(ctx, "replaced", fmt.Sprintf("%d bytes by %d", entry.Size, revision.Size))
	if changed, err := s.Store.Revise(ctx, []store.Revision{revision}); err != nil {
		return client.Entry{}, err
	} else if changed == 0 {
		return client.Entry{}, conflict("entry %d is being replayed, or has been changed meanwhile", id)
	}
	revision.Revision = revision.Next
	return wire.Entry(revision.Entry), s.changed(ctx, about{scope: entry.Scope}, "replaced the bytes of entry %d", id)
}

func (s *Service) stageRevision(ctx context.Context, r *store.Revision, content io.Reader) error {
	for r.Size = 0; ; r.Parts++ {
		data, err := io.ReadAll(io.LimitReader(content, batch.PieceSize))
		if err != nil || len(data) == 0 {
			return err
		}
		if err := s.Store.StageEntries(ctx, r.Attempt, []batch.Piece{{Number: r.Number, Revision: r.Next, Part: r.Parts, Data: data}}); err != nil {
			return err
		}
		r.Size += int64(len(data))
	}
}
