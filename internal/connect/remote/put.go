package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/jlaffaye/ftp"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

// maxBuffered is how much of a file is kept in memory, so that it can be sent again.
const maxBuffered = 1 << 20

// ErrSwept means that a file, or its folder, was taken away while the file was being sent.
var ErrSwept = errors.New("it was removed while it was being sent; have whatever empties the folder pass over names that start with a dot")

// Put writes a file, over any other of its name, and checks that all of it has arrived.
// It retries only within the first MiB. [ErrSwept] is transient.
func (s *Server) Put(ctx context.Context, p Path, content io.Reader) error {
	buffered, err := io.ReadAll(io.LimitReader(content, maxBuffered))
	if err = errors.Join(err, checkName(p)); err != nil {
		return err
	}
	size := int64(len(buffered))
	if size == maxBuffered {
		size = -1
	}
	_ = retry.Briefly(ctx, func() error { // err holds the last failure
		rest := &feed{content: content}
		err = s.tryStreaming(ctx, size < 0, func(d *session) error {
			rest.wire = d.wire
			if err := d.put(ctx, s.resolve(p), io.MultiReader(bytes.NewReader(buffered), rest), size); err != nil {
				return d.explainPut(ctx, s.resolve(Path{Dir: p.Dir}), err)
			}
			arrived, err := d.stat(ctx, s.resolve(p))
			if sent := int64(len(buffered)) + rest.taken; err == nil && arrived.Size != sent {
				return refusal(fmt.Sprintf("the server holds %d of its %d bytes", arrived.Size, sent))
			}
			return err
		})
		if rest.err != nil {
			err = rest.err
		}
		if rest.taken > 0 || rest.err != nil {
			return nil //nolint:nilerr // what has been read cannot be sent again, and err is kept
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) { // which must not pass for a source that has gone
		err = agent.Outage(ErrSwept)
	}
	return s.describe("write", p, err)
}

// explainPut finds out whether a file was refused because its folder is gone, which FTP does not say.
func (d *session) explainPut(ctx context.Context, dir string, err error) error {
	if ftpCode(err)/100 == 5 && ftpCode(d.enter(ctx, dir)) == ftp.StatusFileUnavailable {
		return fs.ErrNotExist
	}
	return err
}

// feed is content that may be slow to come, which is not the server's silence.
type feed struct {
	content io.Reader
	wire    *wire
	taken   int64
	err     error
}

func (f *feed) Read(p []byte) (int, error) {
	f.wire.wait(false)
	defer f.wire.wait(true)
	n, err := f.content.Read(p)
	f.taken += int64(n)
	if !errors.Is(err, io.EOF) {
		f.err = err
	}
	return n, err
}
