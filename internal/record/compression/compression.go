// Package compression recognises and undoes what a source's content is wrapped in: compression,
// an archive, a workbook, a container of rows, or a way to save text. A method names those layers, outermost first.
package compression

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/internal/record/parquettype"
)

// ErrDamaged is in every error of a reader of wrapped data, but for those of the reader under it.
var ErrDamaged = errors.New("is cut short or damaged")

// The layers, whose names are stored.
const (
	layerGzip    = "gzip"
	layerZstd    = "zstd"
	layerZip     = "zip"
	layerUTF16   = "utf-16"
	layerReturns = "cr"
	layerOffice  = "xls"
	layerPadding = "padding"
	layerArray   = "array"
	layerAvro    = "avro"
	layerParquet = "parquet"

	// within stands between two layers of a method.
	within = "/"
)

// maxWindow is zstd's own default limit, which bounds the memory that a file can ask for.
const maxWindow = 128 << 20

// A source may unpack to freeSize, and beyond that to maxRatio times its own size, which one layer of gzip cannot reach.
const (
	freeSize = 1 << 30
	maxRatio = 2000
)

// refusal is an [ErrDamaged] of data that may be sound, but cannot be taken.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrDamaged }

func refusef(message string, args ...any) error { return refusal{fmt.Errorf(message, args...)} }

// NewReader returns the content of raw. Damage anywhere, the header included, is an
// error of Read. A failure to read raw is passed on as it is.
func NewReader(method string, raw io.Reader) io.Reader {
	if method == "" {
		return raw
	}
	source := &watched{Reader: raw}
	var content io.Reader = source
	for layer := range strings.SplitSeq(method, within) {
		content = unwrap(layer, content, source)
	}
	return content
}

func unwrap(layer string, wrapped io.Reader, source *watched) io.Reader {
	r := &reader{layer: layer, wrapped: watched{Reader: wrapped}, source: source}
	switch layer {
	case layerGzip:
		r.content, r.err = gzip.NewReader(&r.wrapped)
	case layerZstd:
		// With a concurrency of 1 the decoder starts no goroutine, and needs no Close.
		r.content, r.err = zstd.NewReader(&r.wrapped, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	case layerAvro:
		r.content = avro.Split(&r.wrapped)
	case layerZip, layerParquet:
		// To open it is to read all of it, which is left to the first Read.
	case layerUTF16:
		r.content = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(pairs{&r.wrapped})
	case layerReturns:
		r.content = endLines(&r.wrapped)
	case layerOffice:
		r.err = refusef("the file is an .xls workbook, or one with a password; save it as .xlsx or CSV, with none")
	case layerPadding:
		r.content = &unpadded{text: bufio.NewReader(&r.wrapped)}
	case layerArray:
		r.content = newElements(&r.wrapped)
	default:
		r.err = fmt.Errorf("unknown compression %q", layer)
	}
	return r
}

type reader struct {
	layer   string
	wrapped watched
	// source is what the outermost layer reads.
	source  *watched
	content io.Reader
	columns *parquettype.Column
	size    int64
	err     error
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.layer == layerZip && r.content == nil && r.err == nil {
		r.content, r.err = openZip(&r.wrapped)
	}
	if r.layer == layerParquet && r.content == nil && r.err == nil {
		r.content, r.columns, r.err = openParquet(&r.wrapped)
	}
	if r.err == nil {
		n, r.err = r.content.Read(p)
	}
	r.size += int64(n)
	if r.size > freeSize+maxRatio*r.source.size {
		r.err = refusef("the file unpacks to over %d times its size, which is the limit", maxRatio)
	}
	switch {
	case r.err == nil:
		return n, nil
	case r.wrapped.failure != nil:
		return n, r.wrapped.failure
	case r.err == io.EOF, errors.Is(r.err, ErrDamaged): //nolint:errorlint // only a bare EOF is the end
		return n, r.err
	case errors.Is(r.err, errors.ErrUnsupported):
		return n, refusef("the %s data cannot be read: %w", r.layer, r.err)
	}
	return n, fmt.Errorf("the %s data %w: %w", r.layer, ErrDamaged, r.err)
}

// watched remembers why a reader has failed, which a decoder may report as damage, or as the end.
type watched struct {
	io.Reader
	size    int64
	failure error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.size += int64(n)
	if err != nil && err != io.EOF { // only a bare EOF is the end
		w.failure = err
	}
	return n, err
}

// pairs fails in place of an end within a pair of bytes, for which a decoder would make up a character.
type pairs struct{ bytes *watched }

func (r pairs) Read(p []byte) (int, error) {
	n, err := r.bytes.Read(p)
	if errors.Is(err, io.EOF) && r.bytes.size%2 == 1 {
		err = errors.New("it ends within a character")
	}
	return n, err
}

// IsText reports whether a method is only a way to save text, and then whether that is UTF-16.
func IsText(method string) (isText, isUTF16 bool) {
	outermost, _, _ := strings.Cut(method, within)
	isUTF16 = outermost == layerUTF16
	return isUTF16 || outermost == layerReturns || outermost == layerPadding || outermost == layerArray, isUTF16
}

// HoldsRows reports whether a method unpacks a container of rows, which has no lines of its own.
func HoldsRows(method string) bool {
	return strings.HasSuffix(method, layerAvro) || strings.HasSuffix(method, layerParquet)
}
