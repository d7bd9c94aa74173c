package fixed

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/udr"
)

func (s *syntax) newWriter(options format.WriteOptions) (records.Writer, error) {
	return records.Writer{Append: s.appendRow, Blank: s.blank}, options.RefuseColumns(s.name)
}

func (s *syntax) blank(r *records.Record, f *records.Field) format.Blank {
	c := s.types[r.Number].columns[slices.Index(r.Fields, f)]
	if c.align != "zeros" || c.sign == "trailing" || c.sign == "overpunch" {
		return format.Blank{}
	}
	return format.Blank{Width: c.to - c.from, Numerals: s.charset.Digits()}
}

func (s *syntax) appendRow(dst []byte, r *records.Record, row *udr.Record, values *records.Values) (_ []byte, err error) {
	start := len(dst)
	for _, c := range s.types[r.Number].columns {
		if dst, err = s.appendField(s.fill(dst, len(dst), start+c.from), c, c.Of(row), values); err != nil {
			return dst, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	if s.length > 0 {
		return s.fill(dst, len(dst), start+s.length), nil
	}
	if line := dst[start:]; lines.IsBlank(line, ' ') || bytes.HasPrefix(line, []byte(lines.ByteOrderMark)) {
		return dst, errors.New("the line is blank or starts with a byte order mark, so it would not be read back")
	}
	return append(dst, s.framing.End...), nil
}

func (s *syntax) appendField(dst []byte, c column, value udr.Value, values *records.Values) (_ []byte, err error) {
	start, width := len(dst), c.to-c.from
	if dst, err = values.Append(dst, c.Field, value); err != nil {
		return dst, err
	}
	if !value.IsAbsent() {
		dst = moveSign(dst, start, c.sign)
		if c.align == "zeros" {
			dst = records.PadWithZeros(dst, start, width)
		}
	}
	if bytes.ContainsAny(dst[start:], "\r\n") {
		return dst, fmt.Errorf("%s holds a line end", format.Quote(value.String()))
	}
	if dst, err = s.charset.Encode(dst, start); err != nil {
		return dst, err
	}
	if len(dst)-start > width {
		return dst, fmt.Errorf("%s takes %d bytes, but the field has %d", format.Quote(value.String()), len(dst)-start, width)
	}
	at := len(dst)
	if c.align == "right" || c.align == "zeros" {
		at = start
	}
	return s.fill(dst, at, start+width), nil
}

// fill makes dst size bytes long, by putting spaces at a position.
func (s *syntax) fill(dst []byte, at, size int) []byte {
	return slices.Insert(dst, at, bytes.Repeat([]byte{s.charset.Space()}, size-len(dst))...)
}
