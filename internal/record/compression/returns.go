package compression

import (
	"bytes"
	"io"

	"golang.org/x/text/transform"
)

// endsInReturn reports whether the first line ends in a CR that is outside quotes, and has no LF after it.
func endsInReturn(start []byte) bool {
	first, _, _ := bytes.Cut(start, []byte("\n"))
	before, _, found := bytes.Cut(bytes.TrimRight(first, "\r"), []byte("\r"))
	return found && bytes.Count(before, []byte(`"`))%2 == 0
}

// endLines puts an LF after each CR that has none. The CR stays, so that a file which was
// collected while it had one line still starts as it did.
func endLines(text io.Reader) io.Reader { return transform.NewReader(text, new(lineEnder)) }

type lineEnder struct{ afterReturn bool }

func (e *lineEnder) Reset() { e.afterReturn = false }

func (e *lineEnder) Transform(dst, src []byte, _ bool) (written, read int, _ error) {
	for ; read < len(src); read++ {
		if written+2 > len(dst) {
			return written, read, transform.ErrShortDst
		}
		switch c := src[read]; {
		case c == '\r':
			written += copy(dst[written:], "\r\n")
		case c != '\n' || !e.afterReturn:
			dst[written] = c
			written++
		}
		e.afterReturn = src[read] == '\r'
	}
	return written, read, nil
}
