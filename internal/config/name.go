package config

import (
	"strings"
	"unicode"
)

// IsName reports whether a text is letters, digits, - and _, and does not start with a -.
func IsName(text string) bool {
	isForeign := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && r != '_' && r != '-' }
	return text != "" && text[0] != '-' && !strings.ContainsFunc(text, isForeign)
}

// IsIdentifier reports whether a text is a name with no -, which does not start with a digit.
func IsIdentifier(text string) bool {
	return IsName(text) && !strings.Contains(text, "-") && strings.IndexFunc(text, unicode.IsNumber) != 0
}
