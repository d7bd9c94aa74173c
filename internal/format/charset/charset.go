// Package charset converts text in an encoding of one byte to a character, such as
// Windows-1252 or EBCDIC. It refuses what it would have to replace.
package charset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// Charset is an encoding. The zero Charset is UTF-8, and passes any bytes as they are.
type Charset struct{ table *charmap.Charmap }

// Find returns the charset that an encoding setting names, or a mistake.
func Find(name string) (Charset, error) {
	if name == "" || strings.EqualFold(name, "utf-8") {
		return Charset{}, nil
	}
	encoding, _ := ianaindex.IANA.Encoding(name) // an unknown name gives nil
	if table, singleByte := encoding.(*charmap.Charmap); singleByte {
		return Charset{table}, nil
	}
	return Charset{}, agent.Mistakef("encoding",
		"cannot read the encoding %q; name UTF-8 or one with a byte for each character, such as windows-1252, ISO-8859-1 or, for EBCDIC, IBM037", name)
}

// FindForLines is Find for text whose lines end as in ASCII.
func FindForLines(name string) (Charset, error) {
	c, err := Find(name)
	if c.IsEBCDIC() {
		return Charset{}, agent.Mistakef("encoding", "EBCDIC has no lines; read it with kind: fixed and a length, or with kind: binary")
	}
	return c, err
}

// IsEBCDIC reports whether even digits differ from ASCII.
func (c Charset) IsEBCDIC() bool { return c.table != nil && c.table.DecodeByte(0xF0) == '0' }

// Space returns the byte of a space.
func (c Charset) Space() byte {
	if c.IsEBCDIC() {
		return 0x40
	}
	return ' '
}

// Digits returns how the charset writes numbers.
func (c Charset) Digits() format.Numerals {
	if c.IsEBCDIC() {
		return format.EBCDICDigits
	}
	return format.ASCIIDigits
}

// Decode returns raw as UTF-8.
func (c Charset) Decode(raw string) (string, error) {
	if c.table == nil {
		return raw, nil
	}
	return c.decode(raw) // apart, so that the case above is inlined
}

func (c Charset) decode(raw string) (string, error) {
	text := make([]byte, 0, 256)
	for i := range len(raw) {
		r := c.table.DecodeByte(raw[i])
		if r == utf8.RuneError {
			return "", fmt.Errorf("the byte %02X in %s is no character of %s; check encoding", raw[i], format.Quote(raw), c.table)
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text), nil
}

// Encode converts the UTF-8 in dst[start:].
func (c Charset) Encode(dst []byte, start int) ([]byte, error) {
	if c.table == nil {
		return dst, nil
	}
	text := string(dst[start:])
	dst = dst[:start]
	for _, r := range text {
		b, encodable := c.table.EncodeRune(r)
		if !encodable || r == utf8.RuneError {
			return dst, fmt.Errorf("%s has no %q", c.table, r)
		}
		dst = append(dst, b)
	}
	return dst, nil
}
