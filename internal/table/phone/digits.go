package phone

import (
	"encoding/binary"
	"strings"
	"unicode"
)

func isDigit(c byte) bool { return c-'0' <= 9 }

// IsDigits reports whether text has nothing else. It takes eight bytes at a time, since each call of a rating job comes here three times.
func IsDigits(text string) bool {
	if len(text) < 8 {
		return strings.Trim(text, "0123456789") == ""
	}
	for ; len(text) > 16; text = text[8:] {
		if !areEightDigits(text) {
			return false
		}
	}
	return areEightDigits(text) && areEightDigits(text[len(text)-8:])
}

// areEightDigits checks that each byte is 0x3_, and still is with 6 added.
func areEightDigits(text string) bool {
	const each = 0x0101010101010101
	word := binary.LittleEndian.Uint64([]byte(text[:8]))
	return word&(0xf0*each) == 0x30*each && (word+6*each)&(0xf0*each) == 0x30*each
}

// digitsOf returns a number without its punctuation, and whether it starts with a plus sign.
// Text with anything else in it, such as a letter or a star, is no number.
func digitsOf(text string) (digits string, plus, isNumber bool) {
	if digits, plus := strings.CutPrefix(text, "+"); IsDigits(digits) {
		return digits, plus, digits != ""
	}
	// A program that takes a number for a float saves it so.
	if whole, found := strings.CutSuffix(text, ".0"); found && IsDigits(whole) {
		return whole, false, whole != ""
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
