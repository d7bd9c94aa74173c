package csv

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/lines"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// signsInValues are those that a number, a time, a duration or an address can hold.
const signsInValues = "+-.:"

type encoder struct {
	fields      []udr.Field
	separator   byte
	needsQuotes [256]bool
	// quotesValues means that not only strings can hold the separator.
	quotesValues bool
	header       []byte
}

func newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	separator, err := delimited.ParseSeparator(options.Separator)
	if err := errors.Join(err, checkFlat(t, "format")); err != nil {
		return nil, err
	}
	e := &encoder{fields: t.Fields(), separator: separator, quotesValues: strings.IndexByte(signsInValues, separator) >= 0}
	for _, c := range []byte{separator, '"', '\r', '\n'} {
		e.needsQuotes[c] = true
	}
	if !options.NoHeader {
		for _, field := range e.fields {
			e.header = append(e.appendText(e.header, field.Name), separator)
		}
		e.header[len(e.header)-1] = '\n'
	}
	return e, nil
}

func (e *encoder) Header() []byte { return e.header }

func (e *encoder) Append(dst []byte, r *udr.Record) ([]byte, error) {
	start := len(dst)
	for i := range e.fields {
		switch field, value := &e.fields[i], r.At(i); {
		case value.Kind() == udr.KindString && field.Type == udr.StringType:
			dst = e.appendText(dst, value.Text())
		case !value.IsAbsent() || !field.Optional:
			var err error
			if dst, err = e.appendValue(dst, field.Type, value); err != nil {
				return dst[:start], fmt.Errorf("%s: %w", field.Name, err)
			}
		}
		dst = append(dst, e.separator)
	}
	dst = dst[:len(dst)-1]
	if row := dst[start:]; lines.IsBlank(row, e.separator) || bytes.HasPrefix(row, []byte(lines.ByteOrderMark)) {
		dst = e.quoteFirstCell(dst, start, r.At(0).Text())
	}
	return append(dst, '\n'), nil
}

// quoteFirstCell protects a row that a reader would take for blank, or would strip
// of its first character.
func (e *encoder) quoteFirstCell(dst []byte, start int, cell string) []byte {
	rest := string(dst[start+len(cell):])
	return append(appendQuoted(dst[:start], cell), rest...)
}

func (e *encoder) appendValue(dst []byte, t *udr.Type, value udr.Value) ([]byte, error) {
	start := len(dst)
	dst, err := scalar.Append(dst, t, value)
	if e.quotesValues {
		dst = e.appendText(dst[:start], string(dst[start:]))
	}
	return dst, err
}

func (e *encoder) appendText(dst []byte, text string) []byte {
	for i := range len(text) {
		if e.needsQuotes[text[i]] {
			return appendQuoted(dst, text)
		}
	}
	return append(dst, text...)
}

func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		if text[i] == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, text[i])
	}
	return append(dst, '"')
}
