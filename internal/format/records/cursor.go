package records

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/pattern"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// LineSettings are the settings of the kinds that have lines.
type LineSettings struct {
	SkipLines int      `yaml:"skip_lines" doc:"Lines to pass over at the top of the file, such as a title."`
	Ignore    []string `yaml:"ignore" doc:"Patterns of whole lines that are no rows, such as comments, padding and footers."`
	LineEnd   string   `yaml:"line_end" default:"lf" enum:"lf,crlf" doc:"The line end that is written. Both are read."`
}

// Lines is which lines of a file are rows.
type Lines struct {
	// End is the line end to write.
	End string
	// Ignores reports whether a line is declared to be no row. It may be nil.
	Ignores func(line string) bool
	// Options has the settings that options may override.
	Options format.ReadOptions
}

// Lines compiles the settings, for text in the given encoding.
func (file *File) Lines(s LineSettings, encoding charset.Charset) Lines {
	l := Lines{End: "\n", Options: format.ReadOptions{SkipLines: s.SkipLines}}
	file.Note(lines.CheckOptions(l.Options))
	if s.LineEnd == "crlf" {
		l.End = "\r\n"
	}
	var patterns []*pattern.Pattern
	for i, text := range s.Ignore {
		patterns = append(patterns, file.Pattern("ignore."+strconv.Itoa(i), text))
	}
	if patterns != nil {
		l.Ignores = func(line string) bool {
			text, err := encoding.Decode(line)
			return err == nil && slices.ContainsFunc(patterns, func(p *pattern.Pattern) bool { return p.Matches(text) })
		}
	}
	return l
}

// LineCursor is the [Cursor] of rows that are lines.
type LineCursor struct{ *lines.Reader }

// Open starts to read in.
func (l Lines) Open(in Input, options format.ReadOptions) (LineCursor, error) {
	var state lines.State
	err := format.RestoreState(in.Resume, &state)
	reader := lines.NewReader(in.Stream, options.Over(l.Options).SkipLines, state)
	reader.Ignores = l.Ignores
	return LineCursor{reader}, err
}

// Resume implements [Cursor].
func (c LineCursor) Resume() []byte { return format.SaveState(c.State) }

// ByteCursor is the [Cursor] of rows that are not lines.
type ByteCursor struct {
	In agent.Stream
	// Size is that of the present row, which starts the window.
	Size int
	// HasLines means that line numbers help to find a row.
	HasLines bool
}

// Need makes the window at least size bytes long. The error is [io.EOF] if there is
// nothing to read yet, and a [*format.SourceError] if the source ends within those bytes.
func (c *ByteCursor) Need(size int) error {
	for len(c.In.Window()) < size {
		switch err := c.In.Fill(); {
		case errors.Is(err, agent.ErrUnfinished):
			return io.EOF
		case errors.Is(err, io.EOF) && c.In.Window() != "":
			return c.Fail(fmt.Errorf("the file ends %d bytes into a record; it may have been cut short", len(c.In.Window())))
		case err != nil:
			return err
		}
	}
	return nil
}

func (c *ByteCursor) line() int64 {
	if c.HasLines {
		return c.In.Line()
	}
	return 0
}

// Accept implements [Cursor].
func (c *ByteCursor) Accept(decoded *udr.Record) *udr.Record {
	decoded.Origin.Line, decoded.Origin.Offset = c.line(), c.In.Offset()
	c.In.Advance(c.Size)
	return decoded
}

// Refuse implements [Cursor].
func (c *ByteCursor) Refuse(cause error) error {
	if errors.Is(cause, format.ErrInconsistent) {
		return c.Fail(cause)
	}
	bad := &agent.BadRecord{
		Code: format.CodeBadRecord, Message: cause.Error(),
		Line: c.line(), Offset: c.In.Offset(), Bytes: strings.NewReader(c.In.Window()[:c.Size]),
	}
	c.In.Advance(c.Size)
	return bad
}

// Fail implements [Cursor].
func (c *ByteCursor) Fail(cause error) error {
	return &format.SourceError{Line: c.line(), Offset: c.In.Offset(), Message: cause.Error()}
}

// Resume implements [Cursor] for one that has no state.
func (*ByteCursor) Resume() []byte { return nil }
