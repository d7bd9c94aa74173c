package upload

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/connect/remote"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
)

// transfer sends a file while the batch writes it. Sent only at the end, a large file
// would outlast the batch's lease, which is renewed as the source is read.
type transfer struct {
	io.Writer
	pipe       *io.PipeWriter
	compressor *gzip.Writer
	digest     hash.Hash

	ended chan struct{}
	err   error
}

func startTransfer(b agent.Batch, server *remote.Server, to remote.Path, compress bool) *transfer {
	ctx := b.Context()
	content, pipe := io.Pipe()
	t := &transfer{pipe: pipe, digest: sha256.New(), ended: make(chan struct{})}
	t.Writer = io.MultiWriter(pipe, t.digest, outfile.Copier{Batch: b})
	if compress {
		t.compressor = gzip.NewWriter(t.Writer)
		t.Writer = t.compressor
	}
	go func() {
		defer close(t.ended)
		t.err = server.Put(ctx, to, content)
		content.CloseWithError(t.err)
	}()
	return t
}

// finish waits until the server has the file, and returns its SHA-256.
func (t *transfer) finish() (string, error) {
	var err error
	if t.compressor != nil {
		err = t.compressor.Close()
	}
	t.pipe.CloseWithError(err)
	<-t.ended
	return hex.EncodeToString(t.digest.Sum(nil)), cmp.Or(t.err, err)
}

// abandon ends the transfer, if finish has not. Removing the file is up to Discard.
func (t *transfer) abandon() {
	t.pipe.CloseWithError(errors.New("the batch was given up"))
	<-t.ended
}

// fillBlanks replaces a hidden file by a hidden copy that holds its number, since not every
// protocol can write into a file. If that was done before a crash, the sum is not known.
func fillBlanks(ctx context.Context, server *remote.Server, hidden remote.Path, blanks []format.Blank, sequence int64) (filled remote.Path, sum string, err error) {
	filled = remote.Path{Dir: hidden.Dir, Name: strings.TrimSuffix(hidden.Name, ".tmp") + ".numbered.tmp"}
	draft, err := server.Stat(ctx, hidden)
	if errors.Is(err, fs.ErrNotExist) {
		return filled, "", nil
	} else if err != nil {
		return filled, "", err
	}
	content := server.Read(ctx, draft, 0, draft.Size)
	digest := sha256.New()
	defer content.Close()
	if err := server.Put(ctx, filled, io.TeeReader(&filler{content: content, blanks: blanks, sequence: sequence}, digest)); err != nil {
		return filled, "", err
	}
	// Only the one who removes the draft goes on, so a processor that was frozen meanwhile does not deliver again.
	if err = server.Remove(ctx, draft); errors.Is(err, fs.ErrNotExist) {
		err = agent.Outage(fmt.Errorf("%s was taken while its number was filled in", server.Location(hidden)))
	}
	return filled, hex.EncodeToString(digest.Sum(nil)), err
}

// filler reads a file with its blanks filled.
type filler struct {
	content          io.Reader
	blanks           []format.Blank
	sequence, offset int64
}

func (f *filler) Read(p []byte) (int, error) {
	n, err := f.content.Read(p)
	for _, blank := range f.blanks {
		if at := blank.Offset - f.offset; at < int64(n) && at > -int64(blank.Width) {
			copy(p[max(at, 0):n], blank.Encode(f.sequence)[max(-at, 0):])
		}
	}
	f.offset += int64(n)
	return n, err
}
