package jsonl

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

func (s *syntax) newWriter(options format.WriteOptions) (records.Writer, error) {
	w, end := records.Writer{Blank: records.DigitsBlank}, s.framing.End
	if s.document {
		var open []byte
		for _, key := range s.path {
			open = append(appendString(append(open, '{'), key), ':')
		}
		w.Open = string(open) + "[" + end
		w.Between = "," + end
		w.Close = end + "]" + strings.Repeat("}", len(s.path)) + end
		end = ""
	}
	w.Append = func(dst []byte, r *records.Record, row *udr.Record, values *records.Values) ([]byte, error) {
		dst, err := s.appendObject(dst, &r.Group, row, values)
		return append(dst, end...), err
	}
	return w, options.RefuseColumns(s.name)
}

func (s *syntax) appendObject(dst []byte, g *records.Group, row *udr.Record, values *records.Values) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, f := range g.Fields {
		value := f.Of(row)
		if value.IsAbsent() && (f.Optional || f.IsPadding()) && !f.IsKey() {
			continue
		}
		dst = append(appendString(dst, s.keys[g].Names[i]), ':')
		if f.IsList() {
			dst, err = appendItems(dst, value.List(), func(dst []byte, item udr.Value) ([]byte, error) { return s.appendItem(dst, f, item, values) })
		} else {
			dst, err = s.appendItem(dst, f, value, values)
		}
		if err != nil {
			return dst, fmt.Errorf("%s: %w", f.Name, err)
		}
		dst = append(dst, ',')
	}
	return closeMembers(dst, '}'), nil
}

func (s *syntax) appendItem(dst []byte, f *records.Field, item udr.Value, values *records.Values) ([]byte, error) {
	switch {
	case f.Inner != nil && !item.IsAbsent():
		return s.appendObject(dst, f.Inner, item.Record(), values)
	case !scalar.Fits(f.Item):
		return appendValue(dst, f.Item, item)
	}
	start := len(dst)
	dst, err := values.Append(dst, f, item)
	text := string(dst[start:])
	number := scanner{line: text}
	// With leading zeros or a decimal comma, a number has to be a string.
	if f.Item == udr.BoolType || (isNumber(f.Item) || values.CountsTime(f)) && !f.HasDigits() && number.number() == nil && number.at == len(text) {
		return dst, err
	}
	return appendString(dst[:start], text), err
}
