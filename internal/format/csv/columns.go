package csv

import (
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// ReadColumns implements [column.Reader].
func (r *reader) ReadColumns(pool *column.Pool, limit int) column.Block {
	if r.err != nil || r.layout == nil || column.IsComputed(r.layout.Type()) {
		return column.Block{}
	}
	return r.rows.ReadColumns(pool, r.layout, limit)
}

// cell is a column that is being written.
type cell struct {
	path column.Path
	scalar.Appender
	values *column.Vector
}

func cellsOf(t *udr.Type, within column.Path) (cells []cell) {
	for i, field := range t.Fields() {
		path := append(within[:len(within):len(within)], i)
		if field.Type.Kind() == udr.KindRecord {
			cells = append(cells, cellsOf(field.Type, path)...)
		} else {
			cells = append(cells, cell{path: path, Appender: scalar.Appender{Type: field.Type}})
		}
	}
	return cells
}

// AppendColumns implements [column.Encoder]. It first writes the block with no quotes. Few
// blocks need any, and one look at a whole block costs less than one at each cell.
func (e *encoder) AppendColumns(dst []byte, b column.Block) (_ []byte, appended bool) {
	for i := range e.cells {
		e.cells[i].values = b.Records.At(e.cells[i].path)
	}
	start := len(dst)
	dst, appended = e.appendRows(dst, b.Rows, false)
	if appended && !e.ArePlain(dst[start:], len(b.Rows), len(e.cells)) {
		return e.appendRows(dst[:start], b.Rows, true)
	}
	return dst, appended
}

func (e *encoder) appendRows(dst []byte, rows column.Rows, quoting bool) (_ []byte, appended bool) {
	var err error
	for _, row := range rows {
		rowStart := len(dst)
		for i := range e.cells {
			c, start := &e.cells[i], len(dst)
			switch v := c.values; {
			case v.Kind == udr.KindString:
				dst = e.EscapeFormula(append(dst, v.Texts[row]...), start)
			case !v.IsAbsent(row):
				if dst, err = c.Append(dst, v, row); err != nil {
					return dst, false
				}
			}
			if quoting {
				dst = e.QuoteIfNeeded(dst, start)
			}
			dst = append(dst, e.Separator)
		}
		dst = append(e.KeepVisible(dst[:len(dst)-1], rowStart), '\n')
	}
	return dst, true
}
