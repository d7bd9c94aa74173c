package records

import (
	"slices"
	"strconv"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/pattern"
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
