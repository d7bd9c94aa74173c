package phone

import (
	"strings"
	"unicode"
)

func isDigit(c byte) bool { return c-'0' <= 9 }

func isDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return true
}

// digitsOf returns a number without its punctuation, and whether it starts with a plus sign.
// Text with anything else in it, such as a letter or a star, is no number.
func digitsOf(text string) (digits string, plus, isNumber bool) {
	if digits, plus := strings.CutPrefix(text, "+"); isDigits(digits) {
		return digits, plus, digits != ""
	}
	// A caller ends a number with # so as not to wait for the switch.
	text = strings.TrimSuffix(strings.TrimSpace(text), "#")
	kept := make([]byte, 0, len(text))
	for _, c := range text {
		if c >= '！' && c <= '～' { // the full-width forms of ASCII
			c -= '！' - '!'
		}
		switch {
		case c >= '0' && c <= '9':
			kept = append(kept, byte(c))
		case c == '+' && !plus && len(kept) == 0:
			plus = true
		case !isPunctuation(c):
			return "", false, false
		}
	}
	return string(kept), plus, len(kept) > 0
}

// isPunctuation includes the invisible marks of direction that come with a number copied from a contact.
func isPunctuation(c rune) bool {
	return strings.ContainsRune("()[]./−", c) || unicode.In(c, unicode.White_Space, unicode.Pd, unicode.Cf)
}
