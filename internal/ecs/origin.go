package ecs

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/store"
)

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
}

// Origin finds those bytes in the entry's source, or else returns what ECS keeps.
func (rd *Reader) Origin(ctx context.Context, id int64) (RecordOrigin, error) {
	entry, err := rd.findEntry(ctx, id)
	if err != nil {
		return RecordOrigin{}, err
	}
	if entry.Kind == batch.RecordEntry {
		if found, err := rd.findInSource(ctx, entry); found != nil || err != nil {
			return RecordOrigin{found, true}, err
		}
	}
	for piece, err := range rd.Store.Content(ctx, entry) {
		return RecordOrigin{Bytes: piece[:min(len(piece), MaxShown)]}, err
	}
	return RecordOrigin{Bytes: []byte{}}, nil
}

// findInSource returns nil unless a file here is the source that the entry first came from.
func (rd *Reader) findInSource(ctx context.Context, entry batch.Entry) ([]byte, error) {
	lineage, err := rd.lineageOf(ctx, entry)
	if err != nil {
		return nil, err
	}
	first := lineage[len(lineage)-1]
	for audit, err := range rd.Store.Audits(ctx, store.AuditFilter{TxnIDs: []int64{first.Attempt.TxnID}}) {
		if err != nil || audit.Source != entry.Source || first.Kind != batch.RecordEntry {
			return nil, err
		}
		// Only the checksum shows how far the source was unwrapped.
		for _, goal := range []compression.Goal{compression.Objects, compression.Text, compression.AnyBytes} {
			if found := reread(audit, entry, goal); found != nil {
				return found, nil
			}
		}
		return nil, nil
	}
	return nil, nil
}

// reread shows nothing of a file whose checksum is not the audit's.
func reread(audit batch.Audit, entry batch.Entry, goal compression.Goal) []byte {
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
