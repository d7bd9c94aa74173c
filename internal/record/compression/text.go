package compression

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir/weir/internal/record/wrapping"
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

// UnwrapFile is [Unwrap] for a file whose end can be seen. Text that ends in NUL bytes is read without
// those, so that a file which was made at its full size is continued as it is filled.
func UnwrapFile(file *io.SectionReader, goal wrapping.Goal) (method string, content io.Reader) {
	method, content = Unwrap(file, goal)
	if method != "" || goal < wrapping.Text || file.Size() == 0 {
		return method, content
	}
	last := []byte{1}
	if _, err := file.ReadAt(last, file.Size()-1); err != nil || last[0] != 0 { // an error comes again when the file is read
		return method, content
	}
	return layerPadding, NewReader(layerPadding, content)
}

// unpadded holds back NUL bytes until another follows them.
type unpadded struct {
	text    *bufio.Reader
	pending int
}

func (u *unpadded) Read(p []byte) (int, error) {
	for {
		if _, err := u.text.Peek(1); err != nil {
			return 0, err
		}
		ahead, _ := u.text.Peek(u.text.Buffered())
		switch text := bytes.TrimRight(ahead, "\x00"); {
		case len(text) == 0:
			u.pending += len(ahead)
			_, _ = u.text.Discard(len(ahead)) // they are buffered
		case u.pending > 0:
			n := min(u.pending, len(p))
			clear(p[:n])
			u.pending -= n
			return n, nil
		default:
			return u.text.Discard(copy(p, text))
		}
	}
}

// maxElement is far more than a record may have.
const maxElement = 16 << 20

// elements gives each element of some JSON arrays a line.
type elements struct {
	limited *io.LimitedReader
	decoder *json.Decoder
	inArray bool
	count   int
	line    bytes.Buffer
}

func newElements(arrays io.Reader) *elements {
	limited := &io.LimitedReader{R: transform.NewReader(arrays, unicode.BOMOverride(transform.Nop))}
	return &elements{limited: limited, decoder: json.NewDecoder(limited)}
}

func (e *elements) Read(p []byte) (int, error) {
	for e.line.Len() == 0 {
		e.limited.N = maxElement
		switch err := e.next(); {
		case e.limited.N == 0:
			return 0, refusef("element %d of the array is larger than the limit of %d MiB", e.count+1, maxElement>>20)
		case errors.Is(err, io.EOF) && !e.inArray:
			return 0, io.EOF
		case errors.Is(err, io.EOF):
			return 0, fmt.Errorf("it ends after element %d", e.count)
		case err != nil:
			return 0, fmt.Errorf("after element %d: %w", e.count, err)
		}
	}
	return e.line.Read(p)
}

// next takes a bracket, or an element.
func (e *elements) next() error {
	if !e.inArray || !e.decoder.More() {
		token, err := e.decoder.Token()
		if err == nil && !e.inArray && token != json.Delim('[') {
			return errors.New("something other than an array follows the array")
		}
		e.inArray = e.inArray != (err == nil)
		return err
	}
	var element json.RawMessage
	if err := e.decoder.Decode(&element); err != nil {
		return err
	}
	e.count++
	return errors.Join(json.Compact(&e.line, element), e.line.WriteByte('\n'))
}
