package remote

import (
	"context"
	"errors"
	"io"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

// Read returns the bytes of a file between two offsets. After a transient error it goes on where
// it was. It gives the last byte only if the file is still as it was seen.
func (s *Server) Read(ctx context.Context, f File, from, to int64) io.ReadCloser {
	return &download{server: s, ctx: ctx, file: f, offset: from, end: to, err: checkName(f.Path)}
}

type download struct {
	server      *Server
	ctx         context.Context
	file        File
	offset, end int64
	err         error

	// pool is set once it has had a session. That is held while body is open, unless it gives way between two reads.
	pool    *pool
	session *session
	body    io.ReadCloser
}

func (r *download) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.offset >= r.end {
		return 0, io.EOF
	}
	r.resume()
	defer r.pause()
	err = retry.Briefly(r.ctx, func() (err error) {
		if r.session == nil {
			if r.session, err = r.server.take(r.ctx, false); err != nil {
				return err
			}
			r.pool = r.server.pool
		}
		err = r.session.do(r.ctx, func() (err error) {
			n, err = r.receive(p[:min(int64(len(p)), r.end-r.offset)])
			return err
		})
		if err != nil || r.body == nil {
			_ = r.Close() // it was only read
		}
		return err
	})
	r.err = r.server.describe("read", r.file.Path, err)
	if r.err != nil {
		return 0, r.err
	}
	r.offset += int64(n)
	return n, nil
}

func (r *download) receive(p []byte) (n int, err error) {
	d, file := r.session, r.server.resolve(r.file.Path)
	if r.body == nil {
		if err = d.confirm(r.ctx, file, r.file.Stamp); err != nil {
			return 0, err
		}
		body, err := d.open(r.ctx, file, r.offset)
		if err != nil {
			return 0, d.explain(r.ctx, file, err)
		}
		r.body = body
	}
	n, err = r.body.Read(p)
	complete := r.offset+int64(n) == r.end
	switch {
	case !complete && (n > 0 || err == nil): // an error comes again
		return n, nil
	case !complete && !errors.Is(err, io.EOF):
		return 0, err
	}
	err, r.body = r.body.Close(), nil
	if err == nil {
		err = d.confirm(r.ctx, file, r.file.Stamp)
	}
	if err == nil && !complete {
		err = agent.Outage(errors.New("the server has sent less than the file's size"))
	}
	return n, err
}

func (r *download) pause() {
	if r.body != nil {
		r.pool.pause(r)
	}
}

func (r *download) resume() {
	if r.pool != nil {
		r.pool.resume(r)
	}
}

// giveWay hands over the session of a download that is paused.
func (r *download) giveWay() grant {
	g := grant{r.session, r.body}
	r.session, r.body = nil, nil
	return g
}

func (r *download) Close() (err error) {
	r.resume()
	if r.body != nil {
		err = r.session.do(r.ctx, r.body.Close)
	}
	if r.session != nil {
		r.pool.release(r.session)
	}
	r.session, r.body = nil, nil
	return err
}
