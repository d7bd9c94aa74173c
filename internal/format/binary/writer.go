package binary

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/udr"
)

func (s *syntax) newWriter(options format.WriteOptions) (records.Writer, error) {
	return records.Writer{Append: s.appendRecord, Blank: s.blank}, options.RefuseColumns(s.name)
}

func (s *syntax) blank(r *records.Record, number *records.Field) format.Blank {
	f := s.types[r.Number].fields[slices.Index(r.Fields, number)]
	blank := format.Blank{Width: f.width.constant}
	switch {
	case f.form == text:
		blank.Numerals = s.charset.Digits()
	case f.form == bcd:
		blank.Numerals = format.BCDDigits
	case f.form == unsigned && f.little:
		blank.Numerals = format.LittleEndian
	case f.form == unsigned:
		blank.Numerals = format.BigEndian
	default:
		return format.Blank{}
	}
	return blank
}

// writer is the reverse of a parser.
type writer struct {
	*syntax
	values *records.Values
	out    []byte
	bit    int // how much of the last byte a bit field has filled
}

func (s *syntax) appendRecord(dst []byte, r *records.Record, row *udr.Record, values *records.Values) ([]byte, error) {
	w := writer{syntax: s, values: values, out: dst}
	g := s.types[r.Number]
	start := len(dst)
	if err := w.group(g, row); err != nil {
		return dst, err
	}
	var err error
	if s.length > 0 {
		err = w.fit(g, start, s.length)
	} else if s.frame != nil {
		err = w.insertFrame(start)
	}
	switch size := len(w.out) - start; {
	case err != nil:
	case size == 0 || size > maxRecord:
		err = fmt.Errorf("the record takes %d bytes, and not 1 to %d", size, maxRecord)
	case s.filler[w.out[start]]:
		err = fmt.Errorf("the record starts with %02X, which would be read as filler", w.out[start])
	}
	return w.out, err
}

func (w *writer) insertFrame(start int) error {
	length := len(w.out) - start - w.frame.After
	if length < 0 {
		return errors.New("the record ends before the place of its length")
	}
	if w.frame.Counts == "all" {
		length += w.frame.After + w.frame.Width
	}
	return w.insertPrefix(start+w.frame.After, length, w.frame.Width)
}

func (w *writer) insertPrefix(at, n, width int) error {
	if n>>(8*width) != 0 {
		return fmt.Errorf("the size %d does not fit a prefix of %d bytes", n, width)
	}
	w.out = slices.Insert(w.out, at, appendNumber(nil, uint64(n), width, w.little)...)
	return nil
}

// fit checks the width of what was written from start. g, if not nil, may end in padding that makes it up.
func (w *writer) fit(g *group, start, width int) error {
	if g != nil && g.tlv == nil && width <= maxRecord {
		if last := g.fields[len(g.fields)-1]; last.IsPadding() && last.width.rest {
			w.out = append(w.out, make([]byte, max(start+width-len(w.out), 0))...)
		}
	}
	if size := len(w.out) - start; size != width {
		return fmt.Errorf("the value takes %d bytes, and not %d", size, width)
	}
	return nil
}

func (w *writer) group(g *group, row *udr.Record) error {
	for _, f := range g.fields {
		var err error
		value := f.Of(row)
		switch {
		case g.tlv != nil:
			err = w.tagged(g.tlv, f, value, row)
		case !f.when.Holds(row):
			if len(value.List()) > 0 || !f.IsList() && !value.IsAbsent() {
				err = errors.New("there is a value, but the condition in when leaves the field out")
			}
		case f.IsList():
			err = w.list(f, value.List(), row)
		default:
			err = w.item(f, value, row)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return nil
}

func (w *writer) list(f *field, items []udr.Value, row *udr.Record) (err error) {
	switch count := f.count; {
	case count.prefix > 0:
		err = w.insertPrefix(len(w.out), len(items), count.prefix)
	case count.size != nil:
		err = count.size.Check(row, len(items))
	case !count.rest && len(items) != count.constant:
		err = fmt.Errorf("expected %d items but found %d", count.constant, len(items))
	}
	for i := 0; i < len(items) && err == nil; i++ {
		err = w.item(f, items[i], row)
	}
	return err
}

func (w *writer) tagged(tlv *TLVSettings, f *field, value udr.Value, row *udr.Record) error {
	items := value.List()
	if !f.IsList() && !f.IsPadding() && (!value.IsAbsent() || !f.Optional) {
		items = []udr.Value{value}
	}
	for _, item := range items {
		w.out = appendNumber(w.out, uint64(f.tag), tlv.TagWidth, w.little)
		start := len(w.out)
		if err := w.item(f, item, row); err != nil {
			return err
		}
		if err := w.insertPrefix(start, len(w.out)-start+tlv.countedHead(), tlv.LengthWidth); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) item(f *field, value udr.Value, row *udr.Record) (err error) {
	start, width := len(w.out), f.width.constant
	if f.width.size != nil {
		if width, err = f.width.size.Of(row); err != nil {
			return err
		} else if width > maxRecord {
			return fmt.Errorf("%d bytes are more than a record holds", width)
		}
	}
	switch {
	case f.inner == nil:
		err = w.value(f, value, width)
	case value.IsAbsent():
		err = errors.New("there is no value, and no condition in when leaves the field out")
	default:
		err = w.group(f.inner, value.Record())
	}
	switch {
	case err != nil:
		return err
	case f.width.prefix > 0:
		return w.insertPrefix(start, len(w.out)-start, f.width.prefix)
	case f.width.isSet() && !f.width.rest:
		return w.fit(f.inner, start, width)
	}
	return nil
}

func (w *writer) value(f *field, value udr.Value, width int) error {
	text, err := w.values.Append(nil, f.Field, value)
	if err != nil {
		return err
	}
	data, err := f.fromText(string(text), width, w.charset)
	if err != nil || f.bits == 0 {
		w.out = append(w.out, data...)
		return err
	}
	n := number(string(data), false)
	for at := f.bits - 1; at >= 0; at-- {
		if w.bit == 0 {
			w.out = append(w.out, 0)
		}
		w.out[len(w.out)-1] |= byte(n>>at&1) << (7 - w.bit)
		w.bit = (w.bit + 1) % 8
	}
	return nil
}
