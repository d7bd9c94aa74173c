package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

// silenceTimeout is how long a server may be silent once it has signed us in. It may be
// syncing or copying a large file.
const silenceTimeout = 3 * connect.Timeout

// Server is the files behind a connection. It is safe for concurrent use, and has a
// session for each thing that is under way.
type Server struct {
	profile agent.Connection
	address *url.URL
	signIn  func(ctx context.Context, c agent.Connection, secret string, w *wire) (driver, error)

	mu sync.Mutex
	// pool is nil for FTP until it is needed, since the secret says which it shares.
	pool  *pool
	leave func()
}

func newServer(c agent.Connection) (*Server, error) {
	s := &Server{profile: c, address: connect.AddressOf(c)}
	s.profile.User = cmp.Or(c.User, s.address.User.Username())
	switch connect.KindOf(c) {
	case connect.SFTP:
		s.keepApart()
		s.signIn = signInSFTP
	case connect.FTP:
		s.signIn = signInFTP
	default:
		s.keepApart()
		s.signIn = signInS3
		return s, checkS3(s.address)
	}
	if s.address.RawQuery != "" {
		return nil, fmt.Errorf("an %s URL has no options; remove the ? and what follows it", s.address.Scheme)
	}
	return s, nil
}

// keepApart gives the server sessions of its own, with no cap.
func (s *Server) keepApart() {
	s.pool = newPool(math.MaxInt)
	s.leave = s.pool.close
}

// Close ends the sessions that no other agent uses. One that is at work ends with its work.
func (s *Server) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	if s.pool == nil {
		s.keepApart()
	}
	s.mu.Unlock()
	s.leave()
	return nil
}

func (s *Server) sessions() (*pool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pool != nil {
		return s.pool, nil
	}
	secret, err := s.profile.Secret()
	if err != nil {
		return nil, s.explainSignIn(err, secret)
	}
	s.pool, s.leave = ftpAccounts.join(account{s.address.Scheme, s.address.Host, s.profile.User, secret, s.profile.CA})
	return s.pool, nil
}

// try does work once, in any session.
func (s *Server) try(ctx context.Context, work func(*session) error) error {
	return s.tryStreaming(ctx, false, work)
}

// tryStreaming is try for work that, if streams is set, keeps its session while it waits for content.
func (s *Server) tryStreaming(ctx context.Context, streams bool, work func(*session) error) error {
	d, err := s.take(ctx, streams)
	if err != nil {
		return err
	}
	defer s.pool.release(d)
	return d.do(ctx, func() error { return work(d) })
}

func (s *Server) take(ctx context.Context, streams bool) (*session, error) {
	sessions, err := s.sessions()
	if err != nil {
		return nil, err
	}
	return sessions.take(ctx, streams, func(d *session) (err error) {
		if d.secret, err = s.profile.Secret(); err == nil {
			err = d.wire.watch(ctx, connect.Timeout, func() (err error) {
				d.driver, err = s.signIn(ctx, s.profile, d.secret, d.wire)
				return err
			})
		}
		return s.explainSignIn(err, d.secret)
	})
}

func (s *Server) explainSignIn(err error, secret string) error {
	if err == nil {
		return nil
	}
	// Only the text is kept, or a missing file of secrets could pass for a missing remote file.
	failure := connect.Redact(fmt.Errorf("the connection %s: %s", s.profile.Name, err.Error()), secret)
	if connect.IsUntrusted(err) || errors.Is(err, agent.ErrFatal) {
		return agent.Fatal(failure)
	}
	return agent.Outage(failure)
}

// session is a driver and its sockets.
type session struct {
	driver
	wire   *wire
	secret string
	// expiry runs while it is idle.
	expiry *time.Timer
}

// do watches over work. Any failure but the server's own refusal is transient, and ends the session.
func (d *session) do(ctx context.Context, work func() error) error {
	err := d.wire.watch(ctx, silenceTimeout, work)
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

// refusal is a failure that no retry fixes, and that says nothing of whether a file exists.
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
