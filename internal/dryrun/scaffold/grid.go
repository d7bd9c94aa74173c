package scaffold

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format/lines"
)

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
