package format

import (
	"errors"
	"fmt"
)

// ErrInconsistent is in the fault of a value that puts the reading of earlier ones in doubt, and so fails its source.
var ErrInconsistent = errors.New("which may thus have been misread")

// The codes of the bad records that readers return.
const (
	CodeBadRecord = "BAD_RECORD"
	CodeTooLong   = "TOO_LONG"
)

// SourceError is a fault, such as a wrong header, after which no record of a
// source can be trusted.
type SourceError struct {
	// Line is 0 in a format that has no lines.
	Line, Offset int64
	Message      string
}

func (e *SourceError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("offset %d: %s", e.Offset, e.Message)
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// Quote formats a piece of input for a message, cut short if it is long.
func Quote(text string) string {
	const longest = 80
	if len(text) > longest {
		return fmt.Sprintf("%.*q…", longest, text)
	}
	return fmt.Sprintf("%q", text)
}

// QuoteBytes is [Quote] for input that is not text.
func QuoteBytes(data string) string {
	const longest = 24
	switch {
	case data == "":
		return "nothing"
	case len(data) > longest:
		return fmt.Sprintf("% X …", data[:longest])
	}
	return fmt.Sprintf("% X", data)
}
