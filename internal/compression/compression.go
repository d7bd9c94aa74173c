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

// ErrDamaged is in every error of a reader of compressed data, but for those of the reader under it.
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
// error of Read. A failure to read raw is passed on as it is.
func NewReader(method string, raw io.Reader) io.Reader {
	if method == "" {
		return raw
	}
	r := &reader{method: method, raw: watched{Reader: raw}}
	switch method {
	case "gzip":
		r.content, r.err = gzip.NewReader(&r.raw)
	case "zstd":
		// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
		r.content, r.err = zstd.NewReader(&r.raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	default:
		r.err = fmt.Errorf("unknown compression %q", method)
	}
	return r
}

type reader struct {
	method  string
	raw     watched
	content io.Reader
	err     error
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.content.Read(p)
	}
	switch {
	case r.err == nil:
		return n, nil
	case r.raw.failure != nil:
		return n, r.raw.failure
	case r.err == io.EOF: //nolint:errorlint // only a bare EOF is the end
		return n, io.EOF
	}
	return n, fmt.Errorf("the %s data %w: %w", r.method, ErrDamaged, r.err)
}

// watched remembers why a reader has failed, which a decoder may report as damage, or as the end.
type watched struct {
	io.Reader
	failure error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && err != io.EOF { // only a bare EOF is the end
		w.failure = err
	}
	return n, err
}
