package write

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/format"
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

// fillBlanks makes the number durable before the file is renamed. After a crash it writes
// the same bytes again, or finds that the file has been renamed.
func fillBlanks(hidden string, blanks []format.Blank, sequence int64) error {
	file, err := os.OpenFile(hidden, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, blank := range blanks {
		_, writeErr := file.WriteAt(blank.Encode(sequence), blank.Offset)
		err = errors.Join(err, writeErr)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
