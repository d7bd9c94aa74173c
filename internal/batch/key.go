package batch

import (
	"strconv"
	"strings"
)

// AppendKeyValue adds one value of the key of a state, whose values stand a space apart.
// Stored state depends on it, so it must never change.
func AppendKeyValue(key []byte, value string) []byte {
	if value == "" || strings.ContainsFunc(value, func(c rune) bool { return c <= ' ' || c == '"' || c > '~' }) {
		return strconv.AppendQuote(key, value)
	}
	return append(key, value...)
}

// KeyHas reports whether a value is one of those in the key of a state.
func KeyHas(key, value string) bool {
	wanted := string(AppendKeyValue(nil, value))
	for key != "" {
		own, _, _ := strings.Cut(key, " ")
		if quoted, err := strconv.QuotedPrefix(key); err == nil && key[0] == '"' {
			own = quoted
		}
		if own == wanted {
			return true
		}
		key = strings.TrimPrefix(key[len(own):], " ")
	}
	return false
}

// These end the source of a record that stands for no use of its own, and so of all that is made from it.
const (
	// AdjustmentMark is on an aggregate's adjustment.
	AdjustmentMark = " (adjustment)"
	// ShiftMark is on an allowance's adjustment, which only moves use between included and excess.
	ShiftMark = " (allowance adjustment)"
	// ReversalMark is on a record that a correction has taken out of an allowance.
	ReversalMark = " (reversal)"
)

// IsAdjustment reports whether a record's source has one of those marks.
func IsAdjustment(source string) bool {
	return strings.HasSuffix(source, AdjustmentMark) || strings.HasSuffix(source, ShiftMark) || strings.HasSuffix(source, ReversalMark)
}

// Reversed returns the source of a record's reversal. That of an adjustment is an adjustment, and that of a reversal is use.
func Reversed(source string) string {
	if plain, isReversal := strings.CutSuffix(source, ReversalMark); isReversal || IsAdjustment(source) {
		return plain
	}
	return source + ReversalMark
}
