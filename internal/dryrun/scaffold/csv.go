package scaffold

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/lines"
)

func draftCSV(sample string) (Draft, error) {
	var best grid
	// A comma comes last, so that decimal commas do not win a tie.
	for _, separator := range "\t;|," {
		if g := cutGrid(sample, separator); g.beats(best) {
			best = g
		}
	}
	if len(best.rows) == 0 {
		return Draft{}, errors.New("found no columns that a comma, semicolon, tab or bar separates; for fixed widths, write a format file of kind fixed")
	}
	first, hasHeader := best.findHeader()
	best.rows = best.rows[first:]
	head := "kind: delimited\n"
	if best.separator != ',' {
		head += fmt.Sprintf("separator: %s\n", quote(strings.Replace(string(best.separator), "\t", "tab", 1)))
	}
	if line := best.rows[0].line; line > 1 {
		head += fmt.Sprintf("skip_lines: %d\n", line-1)
	}
	var names []string
	records := best.rows
	if hasHeader {
		head = head + "column_names: required\n"
		names = records[0].cells
		records = records[1:]
	}
	root, unnamed := columnsOf(records, names, len(best.rows[0].cells))
	if slices.ContainsFunc(root.fields, func(f *field) bool { return f.values.hasDecimalCommas() }) {
		head += "decimal_mark: \",\"\n"
		for _, f := range root.fields {
			f.values.useDecimalCommas()
		}
	}
	d := draft(head+recordsHead, root, "column", recordsIndent)
	d.Notes = append(best.explain(hasHeader), unnamed...)
	return d, nil
}

// columnsOf goes by position if there are no names. Its notes tell of the values that it leaves out.
func columnsOf(records []row, names []string, width int) (root *field, notes []string) {
	root = &field{objects: len(records)}
	for column := range width {
		f := &field{source: "column_" + strconv.Itoa(column+1)}
		if names != nil {
			f.source = names[column]
		}
		for _, r := range records {
			if cell := r.cells[column]; cell != "" {
				f.values.add(cell)
				f.present++
			}
		}
		if f.source != "" {
			root.fields = append(root.fields, f)
		} else if f.present > 0 {
			notes = append(notes, fmt.Sprintf("Column %d has values but no name, and is left out.", column+1))
		}
	}
	return root, notes
}

// explain says what becomes of each line that is not a record, since the sample may leave that open.
func (g *grid) explain(hasHeader bool) []string {
	first := g.rows[0]
	text := format.Quote(strings.Join(first.cells, string(g.separator)))
	notes := []string{fmt.Sprintf("Line %d, %s, is taken for a record. If it is a header, set column_names: required, and use its names.", first.line, text)}
	if hasHeader {
		notes[0] = fmt.Sprintf("Line %d, %s, is taken for the header. If it is a record, remove column_names.", first.line, text)
	}
	above := slices.Index(g.all, first.line)
	if above > 0 {
		notes = append(notes, "What stands above it is passed over as a title, by skip_lines.")
	}
	for i, line := range g.all[above:] {
		if i == len(g.rows) || g.rows[i].line != line {
			return append(notes, fmt.Sprintf("Line %d does not have %d columns, so it would be rejected. If rows differ in length, set ragged.", line, len(first.cells)))
		}
	}
	return notes
}

// A header is looked for among the first rows, by how it differs from those that follow.
const longestTitle, comparedRows = 50, 1000

// grid is a sample as one separator cuts it.
type grid struct {
	separator rune
	// rows have the commonest width, and all lists the lines of those of any.
	rows []row
	all  []int
}

type row struct {
	line  int
	cells []string
}

func cutGrid(sample string, separator rune) grid {
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(sample, lines.ByteOrderMark)))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	byWidth, g := map[int][]row{}, grid{separator: separator}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return g
		}
		if err != nil || strings.TrimSpace(strings.Join(cells, "")) == "" {
			continue
		}
		line, _ := reader.FieldPos(0)
		g.all = append(g.all, line)
		width := len(cells)
		// A spreadsheet fills a title up with empty cells.
		if width < 2 || byWidth[width] == nil && width > 2 && strings.Join(cells[1:], "") == "" {
			continue
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		byWidth[width] = append(byWidth[width], row{line, cells})
		if width*len(byWidth[width]) > g.cells() {
			g.rows = byWidth[width]
		}
	}
}

func (g *grid) cells() int {
	if len(g.rows) == 0 {
		return 0
	}
	return len(g.rows) * len(g.rows[0].cells)
}

// beats reports whether g is the likelier way to cut the sample.
func (g *grid) beats(other grid) bool {
	return len(g.rows) > len(other.rows) ||
		len(g.rows) == len(other.rows) && g.cells() > other.cells() && g.rows[0].isNames() == other.rows[0].isNames()
}

// findHeader returns the row that names the columns, and whether there is one. Below the first,
// it must be all words, and neither it nor any row above may pass for a record.
func (g *grid) findHeader() (int, bool) {
	below := make([]guess, len(g.rows[0].cells))
	for i := min(len(g.rows), comparedRows) - 1; i > 0; i-- {
		if i < longestTitle && g.rows[i].isNames() && !slices.ContainsFunc(g.rows[:i+1], func(r row) bool { return r.fits(below) }) {
			return i, true
		}
		for column, cell := range g.rows[i].cells {
			if !saysNothing.MatchString(cell) {
				below[column].add(cell)
			}
		}
	}
	first := g.rows[0]
	return 0, first.isNames() || first.isDistinct() && !first.fits(below)
}

var saysNothing = regexp.MustCompile(`(?i)^(|-|n/?a|nan|null|none|unknown)$`)

// fits reports whether the row has no word in a column of numbers or times.
func (r row) fits(columns []guess) bool {
	for i, cell := range r.cells {
		if columns[i].isTyped() && !saysNothing.MatchString(cell) && !columns[i].resembles(cell) {
			return false
		}
	}
	return true
}

// isNames reports whether the row is all different words.
func (r row) isNames() bool {
	return r.isDistinct() && !slices.ContainsFunc(r.cells, func(cell string) bool { return shapesOf(cell) != 0 })
}

func (r row) isDistinct() bool {
	names := slices.DeleteFunc(slices.Sorted(slices.Values(r.cells)), func(name string) bool { return name == "" })
	return len(slices.Compact(names)) == len(names)
}
