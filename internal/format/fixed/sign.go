package fixed

import (
	"slices"
	"strings"
)

// An overpunched digit stands at its value in one of these.
const positiveDigits, negativeDigits = "{ABCDEFGHI", "}JKLMNOPQR"

// leadSign returns a number with its sign in front. It leaves alone what it cannot
// read, for the parser to refuse.
func leadSign(text, sign string) string {
	if text == "" {
		return text
	}
	body, last := text[:len(text)-1], text[len(text)-1]
	if sign == "trailing" && (last == '+' || last == '-') {
		return string(last) + body
	}
	if sign != "overpunch" {
		return text
	}
	if digit := strings.IndexByte(positiveDigits, last); digit >= 0 {
		return "+" + body + string(rune('0'+digit))
	}
	if digit := strings.IndexByte(negativeDigits, last); digit >= 0 {
		return "-" + body + string(rune('0'+digit))
	}
	return text
}

// moveSign is the reverse of leadSign, for the number in dst[start:].
func moveSign(dst []byte, start int, sign string) []byte {
	if sign != "trailing" && sign != "overpunch" {
		return dst
	}
	mark, digits := byte('+'), positiveDigits
	if dst[start] == '-' {
		dst = slices.Delete(dst, start, start+1)
		mark = '-'
		digits = negativeDigits
	}
	if sign == "trailing" {
		return append(dst, mark)
	}
	dst[len(dst)-1] = digits[dst[len(dst)-1]-'0']
	return dst
}
