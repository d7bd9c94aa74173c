package csv

import (
	"errors"
	"fmt"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

type encoder struct {
	delimited.Joiner
	fields []udr.Field
	cells  []cell
	header []byte
}

func newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	joiner, err := delimited.NewJoiner(options)
	columns := columnsOf(t, "")
	if err := errors.Join(err, checkCells(t, columns, "format")); err != nil {
		return nil, err
	}
	e := &encoder{Joiner: joiner, fields: t.Fields(), cells: cellsOf(t, nil)}
	if !options.NoHeader {
		var names []string
		for _, column := range columns {
			names = append(names, column.Name)
		}
		e.header = append(e.AppendNames(nil, names), '\n')
	}
	return e, nil
}

// columnsOf returns the fields of t, with those of a nested record in its place, under dotted names.
func columnsOf(t *udr.Type, prefix string) (columns []udr.Field) {
	for _, field := range t.Fields() {
		field.Name = prefix + field.Name
		if field.Type.Kind() == udr.KindRecord {
			columns = append(columns, columnsOf(field.Type, field.Name+".")...)
		} else {
			columns = append(columns, field)
		}
	}
	return columns
}

func (e *encoder) Begin(dst []byte) ([]byte, error) { return append(dst, e.header...), nil }

func (*encoder) End(dst []byte) ([]byte, error) { return dst, nil }

// Append first writes the row with no quotes. Few rows need any, and one look at
// a whole row costs less than one at each cell.
func (e *encoder) Append(dst []byte, r *udr.Record) ([]byte, error) {
	start := len(dst)
	dst, err := e.appendCells(dst, e.fields, r, false)
	if err == nil && !e.IsPlain(dst[start:len(dst)-1], len(e.cells)) {
		dst, err = e.appendCells(dst[:start], e.fields, r, true)
	}
	if err != nil {
		return dst[:start], err
	}
	return append(e.KeepVisible(dst[:len(dst)-1], start), '\n'), nil
}

// appendCells ends each cell with a separator. A nil record is an absent one, whose cells are empty.
func (e *encoder) appendCells(dst []byte, fields []udr.Field, r *udr.Record, quoting bool) (_ []byte, err error) {
	for i := range fields {
		field := &fields[i]
		var value udr.Value
		if r != nil {
			value = r.At(i)
		}
		start := len(dst)
		switch {
		case value.Kind() == udr.KindString && field.Type == udr.StringType:
			dst = e.EscapeFormula(append(dst, value.Text()...), start)
		case field.Type.Kind() == udr.KindRecord:
			if dst, err = e.appendCells(dst, field.Type.Fields(), value.Record(), quoting); err != nil {
				return dst, fmt.Errorf("%s.%w", field.Name, err)
			}
			continue
		case !value.IsAbsent() || !field.Optional && r != nil:
			if dst, err = scalar.Append(dst, field.Type, value); err != nil {
				return dst, fmt.Errorf("%s: %w", field.Name, err)
			}
		}
		if quoting {
			dst = e.QuoteIfNeeded(dst, start)
		}
		dst = append(dst, e.Separator)
	}
	return dst, nil
}
