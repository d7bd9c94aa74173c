// Package replay encodes a run of ECS entries as the bytes of one source, so that a
// replay is shipped, committed and resumed as any other batch is.
//
// Each entry is a line of JSON, a [store.Entry], followed by its content.
package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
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

// Next consumes the next header, or returns [io.EOF]. The caller must then consume
// the entry's Size bytes of content.
func Next(in agent.Stream) (entry batch.Entry, err error) {
	for {
		if line, _, whole := strings.Cut(in.Window(), "\n"); whole {
			if err := json.Unmarshal([]byte(line), &entry); err != nil {
				return entry, fmt.Errorf("the entry at offset %d is damaged: %w", in.Offset(), err)
			}
			in.Advance(len(line) + 1)
			return entry, nil
		}
		if err := in.Fill(); errors.Is(err, io.EOF) && in.Window() != "" {
			return entry, io.ErrUnexpectedEOF
		} else if err != nil {
			return entry, err
		}
	}
}
