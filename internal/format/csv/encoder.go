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
	header []byte
}

func newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	joiner, err := delimited.NewJoiner(options)
	if err := errors.Join(err, checkFlat(t, "format")); err != nil {
		return nil, err
	}
	e := &encoder{Joiner: joiner, fields: t.Fields()}
	if !options.NoHeader {
		e.header = append(e.AppendNames(nil, t.FieldNames()), '\n')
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
	if err == nil && !e.IsPlain(dst[start:], len(e.fields)) {
		dst, err = e.appendCells(dst[:start], r, true)
	}
	if err != nil {
		return dst[:start], err
	}
	return append(e.KeepVisible(dst, start), '\n'), nil
}

func (e *encoder) appendCells(dst []byte, r *udr.Record, quoting bool) (_ []byte, err error) {
	for i := range e.fields {
		field := &e.fields[i]
		value := r.At(i)
		start := len(dst)
		if value.Kind() == udr.KindString && field.Type == udr.StringType {
			dst = e.EscapeFormula(append(dst, value.Text()...), start)
		} else if !value.IsAbsent() || !field.Optional {
			if dst, err = scalar.Append(dst, field.Type, value); err != nil {
				return dst, fmt.Errorf("%s: %w", field.Name, err)
			}
		}
		if quoting {
			dst = e.QuoteIfNeeded(dst, start)
		}
		dst = append(dst, e.Separator)
	}
	return dst[:len(dst)-1], nil
}
