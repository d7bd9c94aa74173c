package cli

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"iter"
	"strings"
)

// csvCells keeps users' text from being run as a spreadsheet's formula.
func csvCells(cells []any) []string {
	texts := formatCells(cells)
	for i, text := range texts {
		if _, isNumber := cells[i].(json.Number); !isNumber && strings.IndexAny(text, "=+-@") == 0 {
			texts[i] = "'" + text
		}
	}
	return texts
}

func printCSV[T any](p *program, rows iter.Seq2[T, error], header []string, cells func(T) []any) error {
	out := csv.NewWriter(p.stdout)
	defer out.Flush()
	var names []any
	for _, name := range header {
		names = append(names, name)
	}
	err := out.Write(csvCells(names))
	for row, failure := range rows {
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
		err = out.Write(csvCells(cells(row)))
	}
	out.Flush()
	return cmp.Or(err, out.Error())
}
