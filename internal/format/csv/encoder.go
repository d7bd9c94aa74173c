package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

type encoder struct {
	fields    []udr.Field
	separator byte
	header    []byte
}

func newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	separator, err := delimited.ParseSeparator(options.Separator)
	if err := errors.Join(err, checkFlat(t, "format")); err != nil {
		return nil, err
	}
	e := &encoder{fields: t.Fields(), separator: separator}
	if !options.NoHeader {
		for _, field := range e.fields {
			e.header = append(e.quoteIfNeeded(append(e.header, field.Name...), len(e.header)), separator)
		}
		e.header[len(e.header)-1] = '\n'
	}
	return e, nil
}

func (e *encoder) Begin(dst []byte) ([]byte, error) { return append(dst, e.header...), nil }

func (*encoder) End(dst []byte) ([]byte, error) { return dst, nil }

// Append first writes the row with no quotes. Few rows need any, and one look at
// a whole row costs less than one at each cell.
func (e *encoder) Append(dst []byte, r *udr.Record) ([]byte, error) {
	start := len(dst)
	dst, err := e.appendCells(dst, r, false)
	if err == nil && !e.isPlain(dst[start:], len(e.fields)) {
		dst, err = e.appendCells(dst[:start], r, true)
	}
	if err != nil {
		return dst[:start], err
	}
	// A reader passes over a blank row, and a byte order mark.
	if row := dst[start:]; lines.IsBlank(row, e.separator) || bytes.HasPrefix(row, []byte(lines.ByteOrderMark)) {
		first, _, _ := bytes.Cut(row, []byte{e.separator})
		dst = slices.Insert(slices.Insert(dst, start+len(first), '"'), start, '"')
	}
	return append(dst, '\n'), nil
}

func (e *encoder) appendCells(dst []byte, r *udr.Record, quoting bool) (_ []byte, err error) {
	for i := range e.fields {
		field, value, start := &e.fields[i], r.At(i), len(dst)
		if value.Kind() == udr.KindString && field.Type == udr.StringType {
			dst = append(dst, value.Text()...)
		} else if !value.IsAbsent() || !field.Optional {
			if dst, err = scalar.Append(dst, field.Type, value); err != nil {
				return dst, fmt.Errorf("%s: %w", field.Name, err)
			}
		}
		if quoting {
			dst = e.quoteIfNeeded(dst, start)
		}
		dst = append(dst, e.separator)
	}
	return dst[:len(dst)-1], nil
}

// isPlain reports whether text reads as so many cells, just as it is.
func (e *encoder) isPlain(text []byte, cells int) bool {
	return bytes.Count(text, []byte{e.separator}) == cells-1 &&
		bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0
}

// quoteIfNeeded deals with the cell dst[start:].
func (e *encoder) quoteIfNeeded(dst []byte, start int) []byte {
	if e.isPlain(dst[start:], 1) {
		return dst
	}
	end := len(dst)
	dst = append(dst, '"')
	for _, c := range dst[start:end] {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(append(dst[:start], dst[end:]...), '"')
}
