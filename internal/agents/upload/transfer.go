package upload

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/internal/agents/internal/outfile"
	"github.com/weir/weir/internal/connect/remote"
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
