package ecs

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/record/compression"
)

const (
	// linesAround is how many an excerpt has on each side of its line.
	linesAround = 12
	// maxLine is the most bytes that are shown of one.
	maxLine = 2000
)

// Excerpt is some lines of a cancelled batch, unpacked.
type Excerpt struct {
	First int64    `json:"first" doc:"The number of the first in its source."`
	Lines []string `json:"lines"`
	Named int64    `json:"named,omitempty" doc:"The line at which it was cancelled."`
	// Fault is that of a compressed source which is damaged.
	Fault string `json:"fault,omitempty" doc:"Why no further line can be read."`
}

// Excerpt returns the lines around one or, if that is 0, around the one at which the batch was cancelled.
func (rd *Reader) Excerpt(ctx context.Context, id, line int64) (Excerpt, error) {
	entry, err := rd.FindBytes(ctx, id)
	if err != nil {
		return Excerpt{}, err
	}
	if entry.Batch == nil {
		return Excerpt{}, refusal.Conflict("entry %d is no cancelled batch", id)
	}
	stored, writer := io.Pipe()
	defer stored.Close()
	go func() { writer.CloseWithError(copyContent(ctx, rd.Store, entry, writer)) }()
	first := max(entry.Line, 1)
	if entry.Batch.Compression != "" { // then ECS has all of the source
		first = 1
	}
	excerpt := Excerpt{Named: entry.Batch.Line, Lines: []string{}}
	if line == 0 {
		line = excerpt.Named
	}
	excerpt.First = max(line-linesAround, first)
	excerpt.read(bufio.NewReaderSize(compression.Open(stored, entry.Batch.Goal), maxLine), first)
	return excerpt, ctx.Err()
}

// read takes content that begins at a line.
func (e *Excerpt) read(content *bufio.Reader, line int64) {
	for isStart := true; len(e.Lines) <= 2*linesAround; {
		text, goesOn, err := content.ReadLine()
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			e.Fault = err.Error()
			return
		}
		if isStart && line >= e.First {
			e.Lines = append(e.Lines, strings.ToValidUTF8(string(text), "\uFFFD"))
		}
		isStart = !goesOn
		if isStart {
			line++
		}
	}
}

// FileName returns the name under which an entry's bytes are downloaded. That of a cancelled batch is its source's,
// with .gz added if that would hide how they are packed.
func FileName(entry batch.Entry) string {
	name := filepath.Base(entry.Source)
	if entry.Batch == nil {
		return name + "-entry-" + strconv.FormatInt(entry.ID, 10)
	}
	// A file of a zip archive is kept as gzip, and so is any that was compressed and has been erased from.
	if entry.Batch.Compression == "gzip" && !strings.Contains(strings.ToLower(filepath.Ext(name)), "gz") {
		return name + ".gz"
	}
	return name
}
