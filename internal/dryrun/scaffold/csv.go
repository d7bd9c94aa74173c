package scaffold

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/format"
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
