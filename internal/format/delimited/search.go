package delimited

import (
	"io"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

const (
	// usualSeparators are those that a source may show to be its own.
	usualSeparators = ",;\t|"
	// manyCells is more than could each start with a space by chance.
	manyCells    = 8
	longestTitle = 50 // lines
)

// isEmptyRow reports whether a line is blank by any usual separator.
func isEmptyRow(text string) bool {
	return slices.ContainsFunc([]byte(usualSeparators), func(separator byte) bool { return lines.IsBlank(text, separator) })
}

// separators returns those that the source may have, likeliest first.
func (r *Rows) separators() []byte {
	if r.state.Decided {
		return []byte{r.splitter.separator}
	}
	return append([]byte{r.splitter.separator}, strings.ReplaceAll(usualSeparators, string(r.splitter.separator), "")...)
}

func (r *Rows) decide(separator byte) {
	if separator != r.splitter.separator {
		r.splitter.separator, r.state.Separator = separator, separator
	}
	r.state.Decided, r.habits.Semicolons = true, separator == ';'
}

// cut returns the cells of a line by a separator, or nil.
func (r *Rows) cut(line string, separator byte) []string {
	cells, _ := (&splitter{separator: separator, unquoted: r.dialect.unquoted, charset: r.dialect.charset}).split(line)
	return cells
}

// ChooseSeparator takes the first by which the present line has cells that fit, unless one has fitted before.
func (r *Rows) ChooseSeparator(fits func(cells []string) bool) {
	if r.state.Decided {
		return
	}
	for _, separator := range r.separators() {
		if cells := r.cut(r.text, separator); cells != nil && fits(cells) {
			r.decide(separator)
			r.state.Padded = len(cells) > manyCells && !r.dialect.unquoted && strings.Count(r.text, string(separator)+" ") >= len(cells)-1
			r.splitter.padded = r.state.Padded
			return
		}
	}
}

// Matcher finds the fields of a type among the names of some columns, as [Match] does.
type Matcher func(names []string) (*Layout, error)

// FindHeader moves on to the line whose names match, and takes its separator. It stays where it
// is if there is none, or if a line above it could be a record. With a nil match, a header is a
// row that is as wide as the next. The errors are those of [Rows.Next].
func (r *Rows) FindHeader(match Matcher) error {
	ahead, unfinished := r.lines.Ahead(longestTitle)
	if match == nil && unfinished {
		return io.EOF
	}
	separators, wide := r.separators(), 0
	if match == nil && r.dialect.separatorSet {
		separators = separators[:1]
	}
	for i, line := range ahead {
		for _, separator := range separators {
			var layout *Layout
			if match != nil {
				layout, _ = match(r.cut(line, separator))
			} else {
				layout = r.guessNames(ahead[i:], separator)
			}
			if layout == nil {
				continue
			}
			if slices.ContainsFunc(ahead[:i], func(above string) bool { return r.couldBeRecord(above, separator, layout) }) {
				return nil
			}
			r.decide(separator)
			return r.skipTo(r.lines.Line() + int64(i))
		}
		if r.isWide(line) {
			wide++
		}
		if wide > 1 { // which are rows of some table, and no title
			return nil
		}
	}
	if unfinished {
		return io.EOF
	}
	return nil
}

// guessNames takes the first of some lines for a header if it is mostly filled, and the next row has its width.
func (r *Rows) guessNames(ahead []string, separator byte) *Layout {
	names := r.cut(ahead[0], separator)
	next := slices.IndexFunc(ahead[1:], func(line string) bool { return !lines.IsBlank(line, separator) })
	if len(names) < 2 || !isMostlyFilled(names) || next >= 0 && len(r.cut(ahead[1+next], separator)) != len(names) {
		return nil
	}
	layout, _ := Strings("", names)
	return layout
}

// isWide reports whether a line has more than a label and its value, by any usual separator.
func (r *Rows) isWide(line string) bool {
	return slices.ContainsFunc([]byte(usualSeparators), func(separator byte) bool { return filled(r.cut(line, separator)) > 2 })
}

func isMostlyFilled(cells []string) bool { return 2*filled(cells) > len(cells) }

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

// couldBeRecord tells a title from a row that must not be passed over: one that is as wide as the
// header and mostly filled, unless it has words wherever a number or a time belongs.
func (r *Rows) couldBeRecord(line string, separator byte, layout *Layout) bool {
	cells := r.cut(line, separator)
	if len(cells) != layout.Width() || r.lines.Ignores != nil && r.lines.Ignores(line) {
		return false
	}
	values := r.dialect.values.Within(&scalar.Habits{Semicolons: true})
	typed := false
	for _, column := range layout.columns {
		if column.typ == udr.StringType {
			continue
		}
		if _, err := values.Parse(column.typ, cells[column.cell]); err == nil {
			return true
		}
		typed = true
	}
	return !typed && isMostlyFilled(cells)
}

func (r *Rows) skipTo(line int64) error {
	for r.lines.Line() < line {
		r.lines.Skip()
		if err := r.Next(); err != nil {
			return err
		}
	}
	return nil
}
