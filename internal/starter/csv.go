package starter

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format/lines"
)

// grid is a sample as one separator cuts it.
type grid struct {
	separator rune
	// rows have the commonest width. The first stands on firstLine.
	rows      [][]string
	firstLine int
}

func cutGrid(sample string, separator rune) grid {
	reader := csv.NewReader(strings.NewReader(strings.TrimPrefix(sample, lines.ByteOrderMark)))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	byWidth, best := map[int]*grid{}, &grid{}
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return *best
		}
		if err != nil || len(row) < 2 || strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		// A spreadsheet fills a title up with empty cells.
		if byWidth[len(row)] == nil && (len(row) < 3 || strings.Join(row[1:], "") != "") {
			line, _ := reader.FieldPos(0)
			byWidth[len(row)] = &grid{separator: separator, firstLine: line}
		}
		if g := byWidth[len(row)]; g != nil {
			if g.rows = append(g.rows, row); g.cells() > best.cells() {
				best = g
			}
		}
	}
}

func (g *grid) cells() int {
	if len(g.rows) == 0 {
		return 0
	}
	return len(g.rows) * len(g.rows[0])
}

// hasNames reports whether the first row is all different words.
func (g *grid) hasNames() bool {
	names := slices.DeleteFunc(slices.Clone(g.rows[0]), func(name string) bool { return name == "" })
	slices.Sort(names)
	return len(slices.Compact(slices.Clone(names))) == len(names) && !slices.ContainsFunc(names, func(name string) bool { return shapesOf(name) != 0 })
}

func draftCSV(sample string) (Draft, error) {
	var best grid
	// A comma comes last, so that decimal commas do not win a tie.
	for _, separator := range "\t;|," {
		if g := cutGrid(sample, separator); len(g.rows) > len(best.rows) || len(g.rows) == len(best.rows) && g.cells() > best.cells() && g.hasNames() == best.hasNames() {
			best = g
		}
	}
	if len(best.rows) == 0 {
		return Draft{}, errors.New("found no columns that a comma, semicolon, tab or bar separates; for fixed widths, write a format file of kind fixed")
	}
	head := "kind: delimited\n"
	if best.separator != ',' {
		head += fmt.Sprintf("separator: %s\n", quote(strings.Replace(string(best.separator), "\t", "tab", 1)))
	}
	if best.firstLine > 1 {
		head += fmt.Sprintf("skip_lines: %d\n", best.firstLine-1)
	}
	names := make([]string, len(best.rows[0]))
	if best.hasNames() {
		head, names, best.rows = head+"column_names: required\n", best.rows[0], best.rows[1:]
	}
	root := &field{objects: len(best.rows)}
	for column, name := range names {
		f := &field{source: strings.TrimSpace(name)}
		if f.source == "" && slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
			continue // it cannot be found by name
		} else if f.source == "" {
			f.source = "column_" + strconv.Itoa(column+1)
		}
		for _, row := range best.rows {
			if cell := strings.TrimSpace(row[column]); cell != "" {
				f.values.add(cell)
				f.present++
			}
		}
		root.fields = append(root.fields, f)
	}
	if slices.ContainsFunc(root.fields, func(f *field) bool { return f.values.hasDecimalCommas() }) {
		head += "decimal_mark: \",\"\n"
		for _, f := range root.fields {
			f.values.useDecimalCommas()
		}
	}
	return draft(head+recordsHead, root, "column", recordsIndent), nil
}
