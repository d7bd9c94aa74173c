// Package compression recognises and reads the compressed forms of a source.
package compression

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// ErrDamaged is in every error of a reader of compressed data.
var ErrDamaged = errors.New("is cut short or damaged")

// MagicSize is how many bytes Detect needs.
const MagicSize = 4

// maxWindow is zstd's own default limit, which bounds the memory that a file can ask for.
const maxWindow = 128 << 20

// Detect returns "gzip" or "zstd" if a file starts as those do, or else "".
func Detect(start []byte) string {
	switch {
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b, 8}):
		return "gzip"
	case bytes.HasPrefix(start, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		return "zstd"
	}
	return ""
}

// Open returns the content of raw, which may or may not be compressed.
func Open(raw io.Reader) io.Reader {
	buffered := bufio.NewReader(raw)
	magic, err := buffered.Peek(MagicSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return failed{err} // raw may not report it again
	}
	return NewReader(Detect(magic), buffered)
}

// failed is a reader of which every read fails.
type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// NewReader returns the content of raw. Damage anywhere, the header included, is an
// error of Read.
func NewReader(method string, raw io.Reader) io.Reader {
	r := &reader{method: method}
	switch method {
	case "":
		return raw
	case "gzip":
		r.content, r.err = gzip.NewReader(raw)
	case "zstd":
		// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
		r.content, r.err = zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	default:
		r.err = fmt.Errorf("unknown compression %q", method)
	}
	return r
}

type reader struct {
	method  string
	content io.Reader
	err     error
}

func (r *reader) Read(p []byte) (n int, err error) {
	if err = r.err; err == nil {
		n, err = r.content.Read(p)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare EOF is the end
		err = fmt.Errorf("the %s data %w: %w", r.method, ErrDamaged, err)
	}
	return n, err
}
