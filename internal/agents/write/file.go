package write

import (
	"bufio"
	"crypto/sha256"
	"hash"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/internal/agents/internal/outfile"
)

// hiddenFile is an output file that is not published yet.
type hiddenFile struct {
	io.Writer
	draft      *outfile.Draft
	buffer     *bufio.Writer
	compressor *gzip.Writer
	digest     hash.Hash
}

func newHiddenFile(draft *outfile.Draft, compress bool, buffer *bufio.Writer) *hiddenFile {
	h := &hiddenFile{Writer: buffer, draft: draft, buffer: buffer, digest: sha256.New()}
	buffer.Reset(io.MultiWriter(draft, h.digest))
	if compress {
		h.compressor = gzip.NewWriter(buffer)
		h.Writer = h.compressor
	}
	return h
}

// finish makes the file and its name durable.
func (h *hiddenFile) finish() (outfile.Hidden, error) {
	if h.compressor != nil {
		if err := h.compressor.Close(); err != nil {
			return outfile.Hidden{}, err
		}
	}
	if err := h.buffer.Flush(); err != nil {
		return outfile.Hidden{}, err
	}
	return h.draft.Finish()
}
