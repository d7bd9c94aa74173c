package console

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/wrapping"
)

const (
	// MaxUpload is the size of the largest file of a draft, also once it is unpacked.
	MaxUpload = 128 << 20
	// linesShown is the most that one answer has.
	linesShown = 200
)

// Upload keeps a file for a draft to name, until it is pruned for want of a version that has it.
func (e *Editor) Upload(ctx context.Context, body io.Reader) (WorkflowFile, error) {
	content, err := readUpTo(body)
	if err != nil {
		return WorkflowFile{}, err
	}
	if _, err := e.Store.KeepFile(ctx, content); err != nil {
		return WorkflowFile{}, fmt.Errorf("store the file: %w", err)
	}
	return describeFile("", content), nil
}

func readUpTo(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxUpload+1))
	switch {
	case err != nil:
		return nil, refusal.Conflict("cannot read the file: %v", err)
	case len(content) > MaxUpload:
		return nil, refusal.New(refusal.ErrTooLarge, "the file is larger than the limit of %d MiB", MaxUpload>>20)
	}
	return content, nil
}

// LineSearch chooses lines of a file that is too large to be shown whole, such as a deck.
type LineSearch struct {
	Draft Draft  `json:"draft"`
	File  string `json:"file"`
	Text  string `json:"text,omitempty" doc:"What a line must hold, in any case."`
	Base  *int   `json:"base,omitempty" doc:"If set, only the lines count that this version lacks, or that it alone has."`
}

// Lines is the answer to a search.
type Lines struct {
	Header  string `json:"header" doc:"The file's first line."`
	Total   int    `json:"total"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Matches int    `json:"matches"`
	First   []Line `json:"first" doc:"The first 200 that match. Those that differ are sorted, so that the two of one row stand together."`
}

// Line is one of a file.
type Line struct {
	Number int    `json:"number"`
	Sign   string `json:"sign" enum:" ,-,+"`
	Text   string `json:"text"`
}

// SearchLines searches a file of a draft, or its differences from a version's. The order of lines is no difference.
func (e *Editor) SearchLines(ctx context.Context, search LineSearch) (found Lines, _ error) {
	lines, err := e.linesOf(ctx, search.Draft, search.File)
	if err != nil {
		return found, err
	}
	found.Total = len(lines)
	if len(lines) > 0 {
		found.Header = lines[0].Text
	}
	if search.Base != nil {
		before, err := e.linesOf(ctx, Draft{Workflow: search.Draft.Workflow, Version: *search.Base, Context: search.Draft.Context}, search.File)
		if err != nil {
			return found, err
		}
		removed, added := lackedBy(lines, before, "-"), lackedBy(before, lines, "+")
		found.Removed, found.Added = len(removed), len(added)
		lines = append(removed, added...)
		slices.SortStableFunc(lines, func(a, b Line) int { return strings.Compare(firstCell(a.Text), firstCell(b.Text)) })
	}
	sought := strings.ToLower(search.Text)
	lines = slices.DeleteFunc(lines, func(line Line) bool { return !strings.Contains(strings.ToLower(line.Text), sought) })
	found.Matches = len(lines)
	found.First = append([]Line{}, lines[:min(len(lines), linesShown)]...)
	return found, nil
}

func firstCell(line string) string {
	if end := strings.IndexAny(line, ",;\t|"); end >= 0 {
		return line[:end]
	}
	return line
}

// linesOf reads a workbook, or another encoding, as a table does.
func (e *Editor) linesOf(ctx context.Context, d Draft, name string) (lines []Line, _ error) {
	opened, err := e.openDraft(ctx, d)
	if err != nil {
		return nil, err
	}
	content, err := readUpTo(compression.Open(bytes.NewReader(opened.files[name]), wrapping.Text))
	for text := range strings.Lines(string(content)) {
		lines = append(lines, Line{len(lines) + 1, " ", strings.TrimRight(text, "\r\n")})
	}
	return lines, err
}

// lackedBy returns those of some lines that others do not have as often.
func lackedBy(others, lines []Line, sign string) (lacked []Line) {
	counts := map[string]int{}
	for _, line := range others {
		counts[line.Text]++
	}
	for _, line := range lines {
		counts[line.Text]--
		if counts[line.Text] < 0 {
			lacked = append(lacked, Line{line.Number, sign, line.Text})
		}
	}
	return lacked
}
