package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"sync"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

const (
	// patience is how long a server may be silent once it has signed us in. It may be
	// syncing or copying a large file.
	patience = 3 * connect.Timeout
	maxIdle  = 4
)

// Server is the files behind a connection. It is safe for concurrent use, and opens a
// session for each thing that is under way.
type Server struct {
	profile agent.Connection
	address *url.URL
	signIn  func(ctx context.Context, c agent.Connection, secret string, w *wire) (driver, error)

	mu     sync.Mutex
	idle   []*session
	closed bool
}

func newServer(c agent.Connection) (*Server, error) {
	s := &Server{profile: c, address: connect.AddressOf(c)}
	s.profile.User = cmp.Or(c.User, s.address.User.Username())
	switch connect.KindOf(c) {
	case connect.SFTP:
		s.signIn = signInSFTP
	case connect.FTP:
		s.signIn = signInFTP
	default:
		s.signIn = signInS3
		return s, checkS3(s.address)
	}
	if s.address.RawQuery != "" {
		return nil, fmt.Errorf("an %s URL has no options; remove the ? and what follows it", s.address.Scheme)
	}
	return s, nil
}

// Close ends the sessions. One that is at work ends with its work.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	for d := s.takeIdle(); d != nil; d = s.takeIdle() {
		_ = d.wire.watch(context.Background(), connect.Timeout, func() error { d.close(); return nil }) // nothing is lost if it fails
		d.wire.cut(net.ErrClosed)
	}
	return nil
}

// try does work once, in any session.
func (s *Server) try(ctx context.Context, work func(*session) error) error {
	d, err := s.take(ctx)
	if err != nil {
		return err
	}
	defer s.release(d)
	return d.do(ctx, func() error { return work(d) })
}

func (s *Server) takeIdle() (d *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		d, s.idle = s.idle[last], s.idle[:last]
	}
	return d
}

func (s *Server) take(ctx context.Context) (*session, error) {
	if d := s.takeIdle(); d != nil {
		return d, nil
	}
	secret, err := s.profile.Secret()
	d := &session{wire: new(wire), secret: secret}
	if err == nil {
		err = d.wire.watch(ctx, connect.Timeout, func() (err error) {
			d.driver, err = s.signIn(ctx, s.profile, secret, d.wire)
			return err
		})
	}
	if err == nil {
		return d, nil
	}
	d.wire.cut(err)
	// Only the text is kept, or a missing file of secrets could pass for a missing remote file.
	failure := connect.Redact(fmt.Errorf("the connection %s: %s", s.profile.Name, err.Error()), secret)
	if connect.IsUntrusted(err) || errors.Is(err, agent.ErrFatal) {
		return nil, agent.Fatal(failure)
	}
	return nil, agent.Outage(failure)
}

func (s *Server) release(d *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case d.wire.whyCut() != nil: // what has ended one session has most likely ended all
		for _, other := range s.idle {
			other.wire.cut(net.ErrClosed)
		}
		s.idle = nil
	case s.closed || len(s.idle) == maxIdle:
		d.wire.cut(net.ErrClosed)
	default:
		s.idle = append(s.idle, d)
	}
}

// session is a driver and its sockets.
type session struct {
	driver
	wire   *wire
	secret string
}

// do watches over work. Any failure but the server's own refusal is an outage, and ends the session.
func (d *session) do(ctx context.Context, work func() error) error {
	err := d.wire.watch(ctx, patience, work)
	if err != nil && !d.isRefusal(err) {
		d.wire.cut(err)
		err = agent.Outage(err)
	}
	return connect.Redact(err, d.secret)
}

func (d *session) isRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused || errors.Is(err, ErrCutListing) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) || errors.Is(err, agent.ErrFatal) || d.isAnswer(err)
}

// refusal is a failure that no retry mends, and that says nothing of whether a file exists.
type refusal string

func (r refusal) Error() string { return string(r) }

var errChanged = fmt.Errorf("it has changed since it was found: %w", fs.ErrNotExist)

func (d *session) confirm(ctx context.Context, file string, seen Stamp) error {
	now, err := d.stat(ctx, file)
	if err == nil && now != seen {
		return errChanged
	}
	return err
}

// explain finds out whether work was refused because its file is gone. Servers answer
// alike for that, for a missing folder to move to, and for much else.
func (d *session) explain(ctx context.Context, file string, err error) error {
	if err == nil || !d.isRefusal(err) || errors.Is(err, errChanged) {
		return err
	}
	if _, statErr := d.stat(ctx, file); statErr != nil {
		return statErr
	}
	if errors.Is(err, fs.ErrNotExist) {
		return refusal(err.Error())
	}
	return err
}

func hostAndPort(c agent.Connection, defaultPort string) string {
	address := connect.AddressOf(c)
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), defaultPort))
}

func refusedSignIn(user string, cause error) error {
	return agent.Fatal(fmt.Errorf("cannot sign in as %q: %w", user, cause))
}
