package fetch

import (
	"context"
	"io"

	"github.com/weir/weir/internal/connect/remote"
)

// randomAccess reads a file at any offsets, with one download for as long as each follows on the last.
type randomAccess struct {
	ctx    context.Context
	server *remote.Server
	file   remote.File
	// head is the start of the file, which is at hand.
	head []byte

	download io.ReadCloser
	offset   int64
}

func (r *randomAccess) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 || offset >= r.file.Size {
		return 0, io.EOF
	}
	wanted := p[:min(int64(len(p)), r.file.Size-offset)]
	if offset < int64(len(r.head)) {
		n = copy(wanted, r.head[offset:])
	}
	from := offset + int64(n)
	if n < len(wanted) {
		if r.download == nil || r.offset != from {
			_ = r.Close() // it was only read
			r.download = r.server.Read(r.ctx, r.file, from, r.file.Size)
		}
		read, err := io.ReadFull(r.download, wanted[n:])
		n, r.offset = n+read, from+int64(read)
		if err != nil {
			return n, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *randomAccess) Close() error {
	if r.download == nil {
		return nil
	}
	return r.download.Close()
}
