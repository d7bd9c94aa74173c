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

const digits = "0123456789"

// Joiner is the reverse of splitting. Its methods change the cell or the row dst[start:].
type Joiner struct {
	Separator                       byte
	escapesFormulas, escapesNumbers bool
}

// NewJoiner returns the joiner of the options, or the mistakes in them.
func NewJoiner(options format.WriteOptions) (Joiner, error) {
	separator, err := ParseSeparator(options.Separator)
	setting := options.EscapeFormulas
	return Joiner{Separator: separator, escapesFormulas: setting == nil || *setting, escapesNumbers: setting != nil && *setting}, err
}

// AppendNames adds a row that names some columns.
func (j Joiner) AppendNames(dst []byte, names []string) []byte {
	for _, name := range names {
		dst = append(j.QuoteIfNeeded(append(dst, name...), len(dst)), j.Separator)
	}
	return dst[:len(dst)-1]
}

// EscapeFormula keeps a cell of text from being run.
func (j Joiner) EscapeFormula(dst []byte, start int) []byte {
	if len(dst) == start || dst[start] > '@' || dst[start]-'0' <= 9 { // as most are
		return dst
	}
	return j.escapeFormula(dst, start)
}

func (j Joiner) escapeFormula(dst []byte, start int) []byte {
	text := bytes.TrimLeft(dst[start:], " ")
	if !j.escapesFormulas || len(text) == 0 || strings.IndexByte(formulaStarts, text[0]) < 0 || !j.escapesNumbers && isSignedNumber(text) {
		return dst
	}
	return slices.Insert(dst, start, '\'')
}

// isSignedNumber also takes a sign alone, which often stands for no value.
func isSignedNumber(text []byte) bool {
	fraction := bytes.TrimLeft(text[1:], digits)
	if len(fraction) > 0 && (fraction[0] == '.' || fraction[0] == ',') {
		fraction = bytes.TrimLeft(fraction[1:], digits)
	}
	return (text[0] == '+' || text[0] == '-') && len(fraction) == 0
}

// IsPlain reports whether text reads as so many cells, just as it is.
func (j Joiner) IsPlain(text []byte, cells int) bool {
	return bytes.Count(text, []byte{j.Separator}) == cells-1 &&
		bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0
}

// ArePlain is IsPlain for some rows, each with its line feed.
func (j Joiner) ArePlain(text []byte, rows, cells int) bool {
	return bytes.Count(text, []byte{j.Separator}) == rows*(cells-1) && bytes.Count(text, []byte{'\n'}) == rows &&
		bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\r') < 0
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
// or would rob of a byte order mark or a NUL.
func (j Joiner) KeepVisible(dst []byte, start int) []byte {
	if row := dst[start:]; lines.IsBlank(row, j.Separator) || row[0] == 0 || bytes.HasPrefix(row, []byte(lines.ByteOrderMark)) {
		first, _, _ := bytes.Cut(row, []byte{j.Separator})
		return slices.Insert(slices.Insert(dst, start+len(first), '"'), start, '"')
	}
	return dst
}
