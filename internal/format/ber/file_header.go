package ber

import (
	"fmt"
	"io"

	"github.com/weir/weir/internal/format"
)

// fileHeader is what a file's header promises. A vendor's promises nothing.
type fileHeader struct {
	Length  int64 `json:"length,omitempty"`
	Records int64 `json:"records,omitempty"`
}

// readFileHeader consumes the header, if the file has one and it is still to come.
func (r *reader) readFileHeader() error {
	const what = "its header"
	if r.File != nil || !r.ts32297 && r.fileHeaderSize == 0 {
		return nil
	}
	if r.in.Window() == "" {
		if err := r.in.Fill(); err != nil {
			return err
		}
	}
	var promised fileHeader
	size := int64(r.fileHeaderSize)
	if r.ts32297 {
		if err := r.in.need(leastFileHeader, what); err != nil {
			return err
		}
		number := func(at int) int64 { return bigEndian(r.in.Window()[at : at+4]) }
		promised = fileHeader{number(fileLengthAt), number(recordCountAt)}
		size = number(headerLengthAt)
		if size < leastFileHeader || size > min(promised.Length, maxHeaderSize) {
			return r.in.failf("expected the header of TS 32.297, but it would have %d bytes in a file of %d; check framing", size, promised.Length)
		}
	}
	if err := r.in.need(int(size), what); err != nil {
		return err
	}
	r.in.Advance(int(size))
	r.File = &promised
	return nil
}

// checkFileEnd returns [io.EOF] if the file is as its header promised.
func (r *reader) checkFileEnd() error {
	if r.differsFromHeader() {
		return &format.SourceError{Offset: r.in.Offset(), Message: fmt.Sprintf(
			"the file's header says %d records in %d bytes, but there are %d in %d", r.File.Records, r.File.Length, r.Records, r.in.Offset())}
	}
	return io.EOF
}

// differsFromHeader reports whether the file would break its header's promise by ending here.
func (r *reader) differsFromHeader() bool {
	return r.ts32297 && r.File != nil && *r.File != fileHeader{r.in.Offset(), r.Records}
}
