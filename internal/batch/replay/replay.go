// Package replay encodes a run of ECS entries as the bytes of one source, so that a
// replay is shipped, committed and resumed as any other batch is.
//
// Each entry is a line of JSON, a [batch.Entry], followed by its content.
package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/stream"
)

// Header returns the line that stands before an entry's content. A cancelled batch has none.
// The checksum of a replay covers it, so the line of an entry that is stored must never change.
func Header(entry batch.Entry) ([]byte, error) {
	if entry.Batch != nil {
		return nil, nil
	}
	line, err := json.Marshal(entry)
	return append(line, '\n'), err
}

// Writer makes the headers of one replay, and is quicker over those that are alike.
type Writer struct{ last pattern }

// AppendHeader adds what [Header] returns to dst.
func (w *Writer) AppendHeader(dst []byte, entry *batch.Entry) ([]byte, error) {
	if w.last.fits(entry) {
		return append(w.last.append(dst, entry), '\n'), nil
	}
	w.last = patternOf(*entry)
	line, err := Header(*entry)
	return append(dst, line...), err
}

// Reader reads the entries of one replay.
type Reader struct{ last pattern }

// Next consumes the next header, or returns [io.EOF]. The caller must then read the content to its end.
func (r *Reader) Next(in *stream.Stream) (entry batch.Entry, content io.Reader, _ error) {
	for !strings.Contains(in.Window(), "\n") {
		if err := in.Fill(); errors.Is(err, io.EOF) && in.Window() != "" {
			return entry, nil, io.ErrUnexpectedEOF
		} else if err != nil {
			return entry, nil, err
		}
	}
	line, _, _ := strings.Cut(in.Window(), "\n")
	entry, err := r.parse(line)
	if err != nil {
		return entry, nil, fmt.Errorf("the entry at offset %d is damaged: %w", in.Offset(), err)
	}
	in.Advance(len(line) + 1)
	return entry, io.LimitReader(in, entry.Size), nil
}

func (r *Reader) parse(line string) (batch.Entry, error) {
	if entry, isAlike := r.last.parse(line); isAlike {
		return entry, nil
	}
	var entry batch.Entry
	if err := json.Unmarshal([]byte(line), &entry); err != nil {
		return entry, err
	}
	r.last = patternOf(entry)
	return entry, nil
}
