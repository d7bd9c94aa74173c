package delimited

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/lines"
)

// formulaStarts are the characters with which a spreadsheet takes a cell for a formula.
const formulaStarts = "=+-@\t\r\n"

// Joiner is the reverse of splitting. Its methods change the cell or the row dst[start:].
type Joiner struct {
	Separator      byte
	escapeFormulas bool
}

// NewJoiner returns the joiner of the options, or the mistakes in them.
func NewJoiner(options format.WriteOptions) (Joiner, error) {
	separator, err := ParseSeparator(options.Separator)
	return Joiner{separator, options.EscapeFormulas}, err
}

// AppendNames adds a row that names some columns.
func (j Joiner) AppendNames(dst []byte, names []string) []byte {
	for _, name := range names {
		dst = append(j.QuoteIfNeeded(append(dst, name...), len(dst)), j.Separator)
	}
	return dst[:len(dst)-1]
}

// EscapeFormula keeps a cell of text from being run, if the options ask for that.
func (j Joiner) EscapeFormula(dst []byte, start int) []byte {
	if !j.escapeFormulas {
		return dst
	}
	if text := bytes.TrimLeft(dst[start:], " "); len(text) > 0 && strings.IndexByte(formulaStarts, text[0]) >= 0 {
		return slices.Insert(dst, start, '\'')
	}
	return dst
}

// IsPlain reports whether text reads as so many cells, just as it is.
func (j Joiner) IsPlain(text []byte, cells int) bool {
	return bytes.Count(text, []byte{j.Separator}) == cells-1 &&
		bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0
}

// QuoteIfNeeded quotes a cell that is not plain.
func (j Joiner) QuoteIfNeeded(dst []byte, start int) []byte {
	if j.IsPlain(dst[start:], 1) {
		return dst
	}
	return quote(dst, start)
}

func quote(dst []byte, start int) []byte {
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

// KeepVisible quotes the first cell of a row that a reader would pass over as blank,
// or would rob of a byte order mark.
func (j Joiner) KeepVisible(dst []byte, start int) []byte {
	if row := dst[start:]; lines.IsBlank(row, j.Separator) || bytes.HasPrefix(row, []byte(lines.ByteOrderMark)) {
		first, _, _ := bytes.Cut(row, []byte{j.Separator})
		return slices.Insert(slices.Insert(dst, start+len(first), '"'), start, '"')
	}
	return dst
}
