package ecs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/parquettype"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// The most that an upload may hold, after decompression.
const (
	maxBatchUpload  = 64 << 30
	maxRecordUpload = 16 << 20
)

// FindBytes returns an entry that holds bytes, and no record.
func (rd *Reader) FindBytes(ctx context.Context, id int64) (batch.Entry, error) {
	entry, err := rd.findEntry(ctx, id)
	switch {
	case err != nil:
		return entry, err
	case entry.Kind == batch.RecordEntry:
		return entry, refusal.Conflict("entry %d is a decoded record; see weir ecs show and weir ecs edit", id)
	case entry.Kind == batch.BatchEntry && entry.Batch.Collector == "":
		return entry, refusal.Conflict("entry %d is a replay that was cancelled; replay or discard it", id)
	}
	return entry, nil
}

// Download writes the bytes of an entry.
func (rd *Reader) Download(ctx context.Context, entry batch.Entry, to io.Writer) error {
	return copyContent(ctx, rd.Store, entry, to)
}

func copyContent(ctx context.Context, from store.ECS, entry batch.Entry, to io.Writer) error {
	for piece, err := range from.Content(ctx, entry) {
		if err != nil {
			return fmt.Errorf("read the content of an entry: %w", err)
		}
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// Upload replaces the bytes of an entry, and keeps them uncompressed. It takes what a download
// gives: the batch's own bytes or, of a source that was compressed, all of the source.
// A basis, if given, is the revision that the entry must have.
func (ed *Editor) Upload(ctx context.Context, id int64, basis string, body io.Reader) (client.Entry, error) {
	entry, err := ed.FindBytes(ctx, id)
	if err != nil {
		return client.Entry{}, err
	}
	if err := ed.free(ctx, store.Filter{IDs: []int64{id}}, toChange); err != nil {
		return client.Entry{}, err
	}
	if entry.State != batch.EntryOpen {
		return client.Entry{}, refusal.Conflict("entry %d has been %s", id, entry.State)
	}
	if basis != "" && basis != fmt.Sprint(entry.Revision) {
		return client.Entry{}, refusal.Conflict("entry %d has been changed since it was shown; look at it again", id)
	}
	revision := store.Revision{Entry: entry, Next: newRevision()}
	err = ed.stageRevision(ctx, &revision, body)
	switch {
	case errors.Is(err, refusal.ErrTooLarge) || retry.IsTransient(err):
		return client.Entry{}, err
	case err != nil:
		return client.Entry{}, refusal.Conflict("cannot read the upload: %v", err)
	case revision.Size == 0:
		return client.Entry{}, refusal.Conflict("the upload is empty; to give up the entry, discard it")
	}
	revision.Change = newChange(ctx, "replaced", fmt.Sprintf("%d bytes by %d", entry.Size, revision.Size))
	if changed, err := ed.Store.Revise(ctx, []store.Revision{revision}); err != nil {
		return client.Entry{}, fmt.Errorf("store the change: %w", err)
	} else if changed == 0 {
		return client.Entry{}, refusal.Conflict("entry %d is being replayed, or has been changed meanwhile", id)
	}
	revision.Revision = revision.Next
	return Describe(revision.Entry), journal.Change(ctx, ed.Store, journal.About{Scope: entry.Scope}, "replaced the bytes of entry %d", id)
}

// stageRevision stores an upload in pieces, and notes in r what it has stored.
func (ed *Editor) stageRevision(ctx context.Context, r *store.Revision, body io.Reader) error {
	goal, limit := wrapping.AnyBytes, int64(maxRecordUpload)
	if r.Batch != nil {
		goal, limit = r.Batch.Goal, maxBatchUpload
	}
	content := compression.Open(body, goal)
	if r.Batch != nil && r.Batch.Compression != "" {
		if _, err := io.CopyN(io.Discard, content, r.Batch.From.Offset); err != nil {
			return err
		}
		r.Batch.Compression = ""
	}
	if err := ed.stagePieces(ctx, r, content, limit); err != nil || r.Batch == nil {
		return err
	}
	var err error
	r.Batch.From, err = stream.WithColumns(r.Batch.From, parquettype.Of(content))
	return err
}

func (ed *Editor) stagePieces(ctx context.Context, r *store.Revision, content io.Reader, limit int64) error {
	for r.Size = 0; ; r.Parts++ {
		data, err := io.ReadAll(io.LimitReader(content, batch.PieceSize))
		r.Size += int64(len(data))
		if r.Size > limit {
			return refusal.New(refusal.ErrTooLarge, "the upload is larger than the limit of %d MiB", limit>>20)
		}
		if err != nil || len(data) == 0 {
			return err
		}
		if err := ed.Store.StageEntries(ctx, r.Attempt, []batch.Piece{{Number: r.Number, Revision: r.Next, Part: r.Parts, Data: data}}); err != nil {
			return fmt.Errorf("store the upload: %w", err)
		}
	}
}

const (
	// maxReread is the most of a source that is read to make sure of it.
	maxReread = 256 << 20
	// shownWithoutLines is a guess, since only a decoder knows where such a record ends.
	shownWithoutLines = 256
)

// RecordOrigin is the bytes that a rejected record was decoded from.
type RecordOrigin struct {
	Bytes    []byte `json:"bytes" doc:"The line on which it begins or, in a format without lines, the bytes from its offset on."`
	InSource bool   `json:"in_source" doc:"If false, the source is not at hand as it was, and these are the bytes that ECS keeps."`
	Withheld string `json:"withheld,omitempty" doc:"Why the source is not shown, even if it is at hand."`
}

// Origin finds those bytes in the entry's source, or else returns what ECS keeps.
func (rd *Reader) Origin(ctx context.Context, id int64) (RecordOrigin, error) {
	entry, err := rd.findEntry(ctx, id)
	if err != nil {
		return RecordOrigin{}, err
	}
	var origin RecordOrigin
	if entry.Kind == batch.RecordEntry {
		if origin, err = rd.findInSource(ctx, entry); origin.InSource || err != nil {
			return origin, err
		}
	}
	origin.Bytes = []byte{}
	for piece, err := range rd.Store.Content(ctx, entry) {
		origin.Bytes = piece[:min(len(piece), MaxShown)]
		return origin, err
	}
	return origin, nil
}

// findInSource returns no bytes unless a file here is the source that the entry first came from.
func (rd *Reader) findInSource(ctx context.Context, entry batch.Entry) (RecordOrigin, error) {
	lineage, err := rd.lineageOf(ctx, entry)
	if err != nil {
		return RecordOrigin{}, err
	}
	first := lineage[len(lineage)-1]
	for audit, err := range rd.Store.Audits(ctx, store.AuditFilter{TxnIDs: []int64{first.Attempt.TxnID}}) {
		if err != nil || audit.Source != entry.Source || first.Kind != batch.RecordEntry {
			return RecordOrigin{}, err
		}
		// This goes for each entry of the batch, since what is shown may reach into the next record.
		if audit.Erased {
			return RecordOrigin{Withheld: "The source's bytes are withheld, because a value has been erased from this batch."}, nil
		}
		// Only the checksum shows how far the source was unwrapped.
		for _, goal := range []wrapping.Goal{wrapping.Rows, wrapping.Objects, wrapping.Text, wrapping.AnyBytes} {
			if found := reread(audit, entry, goal); found != nil {
				return RecordOrigin{Bytes: found, InSource: true}, nil
			}
		}
	}
	return RecordOrigin{}, nil
}

// reread shows nothing of a file whose checksum is not the audit's.
func reread(audit batch.Audit, entry batch.Entry, goal wrapping.Goal) []byte {
	path, _ := compression.SplitName(audit.Source)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(audit.Source) || audit.To > maxReread {
		return nil
	}
	file, err := compression.OpenSource(audit.Source, goal)
	if err != nil {
		return nil
	}
	defer file.Close()
	raw, digest := bufio.NewReaderSize(file, 1<<20), xxhash.New()
	content := io.TeeReader(io.LimitReader(compression.Open(raw, goal), audit.To), digest)
	// A fault in any of these spoils the checksum.
	_, _ = io.CopyN(io.Discard, content, entry.Offset)
	found, _ := io.ReadAll(io.LimitReader(content, MaxShown))
	_, _ = io.Copy(io.Discard, content)
	switch {
	case digest.Sum64() != audit.Checksum || len(found) == 0:
		return nil
	case entry.Line == 0:
		return found[:min(len(found), shownWithoutLines)]
	}
	line, _, _ := bytes.Cut(found, []byte("\n"))
	return line
}
