package delimited

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

type writer struct {
	*syntax
	Joiner
}

func (s *syntax) newWriter(options format.WriteOptions) (records.Writer, error) {
	options.Separator = cmp.Or(options.Separator, s.Separator)
	joiner, err := NewJoiner(options)
	if err != nil {
		return records.Writer{}, err
	}
	var caption []byte
	if s.ColumnNames != namesOptional && !options.NoHeader {
		if caption, err = s.charset.Encode(append(joiner.AppendNames(nil, s.named.names), s.framing.End...), 0); err != nil {
			return records.Writer{}, agent.Mistakef("format", "in the names of the columns: %v", err)
		}
	}
	return records.Writer{Append: writer{s, joiner}.appendRow, Blank: records.DigitsBlank, Caption: string(caption)}, nil
}

func (w writer) appendRow(dst []byte, r *records.Record, row *udr.Record, values *records.Values) (_ []byte, err error) {
	start := len(dst)
	for _, f := range r.Fields {
		if f.IsList() {
			dst, err = w.appendList(dst, w.types[r.Number], row, values)
		} else {
			dst, err = w.appendCell(dst, f, f.Of(row), values)
		}
		if err != nil {
			return dst, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	dst = dst[:max(len(dst)-1, start)]
	end := len(dst)
	dst = w.KeepVisible(dst, start)
	if len(dst) > end && w.Quotes == "never" {
		return dst, errors.New("the row would be read as blank")
	}
	return append(dst, w.framing.End...), nil
}

func (w writer) appendList(dst []byte, t *rowType, row *udr.Record, values *records.Values) (_ []byte, err error) {
	items := t.list.Of(row).List()
	if t.count != nil {
		if err := t.count.Check(row, len(items)); err != nil {
			return dst, err
		}
	}
	for _, item := range items {
		if dst, err = w.appendCell(dst, t.list.Field, item, values); err != nil {
			break
		}
	}
	return dst, err
}

// appendCell adds a cell and a separator.
func (w writer) appendCell(dst []byte, f *records.Field, value udr.Value, values *records.Values) (_ []byte, err error) {
	start := len(dst)
	if dst, err = values.Append(dst, f, value); err != nil {
		return dst, err
	}
	if value.Kind() == udr.KindString {
		dst = w.EscapeFormula(dst, start)
	}
	switch cell := dst[start:]; {
	case (!w.Multiline || w.Quotes == "never") && bytes.ContainsAny(cell, "\r\n"):
		return dst, fmt.Errorf("%s holds a line end", format.Quote(string(cell)))
	case w.Quotes == "always":
		dst = quote(dst, start)
	case w.Quotes != "never":
		dst = w.QuoteIfNeeded(dst, start)
	case bytes.IndexByte(cell, w.Separator) >= 0:
		return dst, fmt.Errorf("%s holds the separator, and the format has no quotes", format.Quote(string(cell)))
	}
	dst, err = w.charset.Encode(dst, start)
	return append(dst, w.Separator), err
}
