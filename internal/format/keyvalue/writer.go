package keyvalue

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/records"
	"github.com/weir/weir/pkg/udr"
)

func (s *syntax) newWriter(options format.WriteOptions) (records.Writer, error) {
	return records.Writer{Append: s.appendBlock, Blank: records.DigitsBlank}, options.RefuseColumns(s.name)
}

func (s *syntax) appendBlock(dst []byte, r *records.Record, row *udr.Record, values *records.Values) (_ []byte, err error) {
	t, start := s.types[r.Number], len(dst)
	if t.title != nil {
		if dst, err = values.Append(dst, t.title, t.title.Of(row)); err == nil && !standsBare(string(dst[start:])) {
			err = fmt.Errorf("%s cannot be the title of a block", format.Quote(string(dst[start:])))
		}
		dst = append(dst, s.framing.End...)
		if err != nil {
			return dst, fmt.Errorf("%s: %w", t.title.Name, err)
		}
	}
	afterTitle := len(dst)
	for i, f := range t.keys.Fields {
		if dst, err = s.appendField(dst, t.keys.Names[i], f, f.Of(row), values); err != nil {
			return dst, fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	if t.others != nil {
		if dst, err = s.appendOthers(dst, t, t.others.Of(row).Map()); err != nil {
			return dst, fmt.Errorf("%s: %w", t.others.Name, err)
		}
	}
	if len(dst) == afterTitle {
		return dst, errors.New("a block needs a key with a value")
	}
	return s.charset.Encode(append(dst, s.framing.End...), start)
}

// standsBare reports whether text is read back as it is, at the start of a line.
func standsBare(text string) bool {
	return text != "" && strings.Trim(text, " \t") == text && !strings.ContainsAny(text, "\r\n") && !strings.HasPrefix(text, lines.ByteOrderMark)
}

func (s *syntax) appendField(dst []byte, key string, f *records.Field, value udr.Value, values *records.Values) ([]byte, error) {
	items := value.List()
	if !f.IsList() && (!value.IsAbsent() || f.IsKey() || !f.Optional && !f.IsPadding()) {
		items = []udr.Value{value}
	}
	for _, item := range items {
		text, err := values.Append(nil, f, item)
		if err != nil {
			return dst, err
		}
		dst = s.appendPair(dst, key, string(text), f.Item == udr.StringType)
	}
	return dst, nil
}

func (s *syntax) appendOthers(dst []byte, t *blockType, others *udr.Map) ([]byte, error) {
	for key, items := range others.All() {
		_, declared := t.keys.Find(key.Text())
		if declared || !standsBare(key.Text()) || strings.Contains(key.Text(), s.sign) {
			return dst, fmt.Errorf("%s would not be read back as a key of its own", format.Quote(key.Text()))
		}
		for _, item := range items.List() {
			dst = s.appendPair(dst, key.Text(), item.Text(), true)
		}
	}
	return dst, nil
}

func (s *syntax) appendPair(dst []byte, key, value string, quoted bool) []byte {
	if s.titled {
		dst = append(dst, '\t')
	}
	dst = append(append(dst, key...), s.assignment...)
	if quoted {
		dst = appendQuoted(dst, value)
	} else {
		dst = append(dst, value...)
	}
	return append(dst, s.framing.End...)
}
