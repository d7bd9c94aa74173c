package keyvalue

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/format"
)

// Each of escaped is written as a backslash and the letter in the same place. Any other
// byte may be a backslash and three octal digits.
const escaped, letters = "\"\\\n\r\t", `"\nrt`

// unquote reads a value that starts with a quote.
func unquote(quoted string) (string, error) {
	if inner := quoted[1:]; strings.IndexAny(inner, `"\`) == len(inner)-1 && strings.HasSuffix(inner, `"`) {
		return inner[:len(inner)-1], nil
	}
	var text []byte
	for rest := quoted[1:]; rest != ""; {
		c := rest[0]
		rest = rest[1:]
		switch {
		case c == '"' && rest == "":
			return string(text), nil
		case c == '"':
			return "", fmt.Errorf("%s goes on after its closing quote", format.Quote(quoted))
		case c == '\\':
			c, rest = unescape(rest)
		}
		text = append(text, c)
	}
	return "", fmt.Errorf("%s opens a quote that is not closed", format.Quote(quoted))
}

// unescape reads what follows a backslash. One that starts no escape stands for itself.
func unescape(text string) (c byte, rest string) {
	if text != "" && strings.IndexByte(letters, text[0]) >= 0 {
		return escaped[strings.IndexByte(letters, text[0])], text[1:]
	}
	if code, err := strconv.ParseUint(text[:min(len(text), 3)], 8, 8); err == nil && len(text) >= 3 {
		return byte(code), text[3:]
	}
	return '\\', text
}

// appendQuoted is the reverse of unquote.
func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		if i := strings.IndexByte(escaped, text[0]); i >= 0 {
			dst = append(dst, '\\', letters[i])
		} else if c < ' ' || c == utf8.RuneError && size == 1 {
			dst = fmt.Appendf(dst, `\%03o`, text[0])
		} else {
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return append(dst, '"')
}
