// Package delimited reads and writes rows of separated cells. It is the kind of format
// file of that name, and lends the format csv its means to split and join a row, to
// match columns to fields, and to say why a header does not fit.
package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/charset"
	"github.com/weir/weir/pkg/agent"
)

// arenaSize is how much unescaped text shares one allocation.
const arenaSize = 8 << 10

var errOpenQuote = errors.New("opens a quote that is not closed")

// ParseSeparator returns the byte that a separator setting names.
func ParseSeparator(setting string) (byte, error) {
	switch {
	case setting == "":
		return ',', nil
	case setting == "tab", setting == `\t`:
		return '\t', nil
	case len(setting) == 1 && canSeparate(rune(setting[0])):
		return setting[0], nil
	}
	return 0, agent.Mistakef("separator", `a separator is one ASCII sign other than a quote, such as ";" or "|", or else "tab"; not %q`, setting)
}

func canSeparate(c rune) bool {
	return c <= unicode.MaxASCII && !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("\"\r\n", c)
}

// splitter cuts rows into cells as RFC 4180 says, but allows spaces round a
// quoted cell. It refuses a quote inside a bare cell: otherwise the second half of
// a broken record could pass for a whole one.
type splitter struct {
	separator byte
	// padded means that a space follows each separator, and is no part of a cell.
	padded bool
	// unquoted means that a quote is a character like any other.
	unquoted bool
	charset  charset.Charset
	cells    []string
	signs    []signs
	measured measured
	arena    strings.Builder
}

// split returns the cells of row, which are valid until the next call. Their
// text is valid for good.
func (s *splitter) split(row string) ([]string, error) {
	s.cells = s.cells[:0]
	row, err := s.charset.Decode(row)
	if err != nil {
		return nil, err
	}
	if m := s.measure(row); m != nil {
		return s.cellsOf(m), nil
	}
	return s.cutAll(row)
}

func (s *splitter) cellsOf(m *measured) []string {
	row := m.row
	cells := slices.Grow(s.cells[:0], len(m.spans))[:len(m.spans)]
	for i, span := range m.spans {
		cells[i] = span.of(row)
	}
	for _, i := range m.escaped {
		cells[i] = s.unescape(cells[i])
	}
	s.cells = cells
	return cells
}

// cutAll takes any row, and says what is wrong with it.
func (s *splitter) cutAll(row string) ([]string, error) {
	for {
		cell, rest, err := s.cut(row)
		if err != nil {
			return nil, fmt.Errorf("column %d, at %s, %w", len(s.cells)+1, format.Quote(row), err)
		}
		s.cells = append(s.cells, cell)
		if rest == "" {
			return s.cells, nil
		}
		row = rest[1:]
	}
}

// cut returns the first cell of row, and the rest from its separator on.
func (s *splitter) cut(row string) (cell, rest string, err error) {
	for i := range len(row) {
		switch row[i] {
		case s.separator:
			return s.bare(row[:i]), row[i:], nil
		case '"':
			if s.trimSpaces(row[:i]) != "" {
				return "", "", errors.New("has a quote but does not start with one")
			}
			return s.cutQuoted(row[i+1:])
		case '\r', '\n':
			return "", "", errors.New("has a line end (CR or LF) outside quotes")
		}
	}
	return s.bare(row), "", nil
}

func (s *splitter) bare(cell string) string {
	if s.padded {
		return s.trimSpaces(cell)
	}
	return cell
}

// cutQuoted is cut for a row whose opening quote is gone.
func (s *splitter) cutQuoted(row string) (cell, rest string, err error) {
	end, escaped := 0, false
	for {
		end = nextQuote(row, end)
		if end == len(row) {
			return "", "", errOpenQuote
		}
		if end+1 == len(row) || row[end+1] != '"' {
			break
		}
		end, escaped = end+2, true
	}
	cell, rest = row[:end], s.trimSpaces(row[end+1:])
	if rest != "" && rest[0] != s.separator {
		return "", "", errors.New("goes on after its closing quote")
	}
	if escaped {
		cell = s.unescape(cell)
	}
	return cell, rest, nil
}

func (s *splitter) trimSpaces(text string) string {
	for text != "" && text[0] != s.separator && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// unescape halves the doubled quotes of cell.
func (s *splitter) unescape(cell string) string {
	if s.arena.Cap()-s.arena.Len() < len(cell) {
		s.arena.Reset()
		s.arena.Grow(max(arenaSize, len(cell)))
	}
	start := s.arena.Len()
	for i := nextQuote(cell, 0); i < len(cell); i = nextQuote(cell, 0) {
		s.arena.WriteString(cell[:i+1])
		cell = cell[i+2:]
	}
	s.arena.WriteString(cell)
	return s.arena.String()[start:]
}
