package write

import (
	"bufio"
	"crypto/sha256"
	"hash"
	"io"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/internal/durable"
)

// hiddenFile is an output file that is not published yet.
type hiddenFile struct {
	io.Writer
	file       *durable.File
	buffer     *bufio.Writer
	compressor *gzip.Writer
	digest     hash.Hash
}

func createHidden(path string, compress bool, buffer *bufio.Writer) (*hiddenFile, error) {
	if err := durable.MakeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := durable.Create(path)
	if err != nil {
		return nil, err
	}
	h := &hiddenFile{file: file, buffer: buffer, digest: sha256.New()}
	buffer.Reset(io.MultiWriter(file, h.digest))
	if h.Writer = h.buffer; compress {
		h.compressor = gzip.NewWriter(h.buffer)
		h.Writer = h.compressor
	}
	return h, nil
}

// finish makes the file and its name durable.
func (h *hiddenFile) finish() error {
	if h.compressor != nil {
		if err := h.compressor.Close(); err != nil {
			return err
		}
	}
	if err := h.buffer.Flush(); err != nil {
		return err
	}
	return h.file.Finish()
}

// abandon closes the file, if finish has not. Removing it is up to Discard.
func (h *hiddenFile) abandon() { h.file.Abandon() }
