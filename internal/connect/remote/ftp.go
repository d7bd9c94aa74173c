package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/textproto"
	"path"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/jlaffaye/ftp"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

type ftpDriver struct {
	conn       *ftp.ServerConn
	transcript *transcript
	// home is where the session began. Paths are made absolute, since it moves on.
	home string

	profile agent.Connection
	secret  string
	wire    *wire
}

func signInFTP(_ context.Context, c agent.Connection, secret string, w *wire) (driver, error) {
	return ftpDriver{profile: c, secret: secret, wire: w}.signIn()
}

// signIn returns a new session of the same user, on the same wire.
func (d ftpDriver) signIn(more ...ftp.DialOption) (*ftpDriver, error) {
	d.transcript = new(transcript)
	options, err := ftpOptions(d.profile, d.wire, d.transcript)
	if err != nil {
		return nil, err
	}
	if d.conn, err = ftp.Dial(hostAndPort(d.profile, "21"), append(options, more...)...); d.isAnswer(err) && !isFull(err) {
		return nil, agent.Fatal(fmt.Errorf("the server refuses the session, or TLS: %w", err))
	} else if err != nil {
		return nil, err
	}
	user := cmp.Or(d.profile.User, "anonymous")
	if err := d.conn.Login(user, d.secret); err != nil {
		// A refusal of the user alone comes as bare text.
		_, broken := errors.AsType[net.Error](err)
		if broken || connect.IsUntrusted(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || ftpCode(err)/100 == 4 || isFull(err) {
			return nil, err
		}
		return nil, refusedSignIn(user, err)
	}
	d.home, err = d.conn.CurrentDir()
	return &d, err
}

// fullReply leaves out such as "maximum login attempts" and "too many authentication failures".
var fullReply = regexp.MustCompile(`(?i)(maximum number of|too many)( \w+)? (clients|connections|hosts|sessions|users)|(connection|session|user) limit|already connected`)

// isFull reports whether a server has no room for a session. ProFTPD says so with the code of a wrong password.
func isFull(err error) bool { return fullReply.MatchString(err.Error()) }

// transferred drops the library's complaint of a transfer that has ended with 250, which RFC 959 allows
// beside 226. The library joins the errors of a transfer that has begun, and no others.
func transferred(err error) error {
	joined, began := err.(interface{ Unwrap() []error })
	if !began || len(joined.Unwrap()) > 1 {
		return err
	}
	only := joined.Unwrap()[0]
	if answer, is := only.(*textproto.Error); is && answer.Code == ftp.StatusRequestedFileActionOK { //nolint:errorlint // it may not hide another
		return nil
	}
	return transferred(only)
}

func ftpCode(err error) int {
	if answer, answered := errors.AsType[*textproto.Error](err); answered {
		return answer.Code
	}
	return 0
}

func (d *ftpDriver) absolute(p string) string {
	if path.IsAbs(p) {
		return p
	}
	return path.Join(d.home, p)
}

func (d *ftpDriver) enter(_ context.Context, dir string) error {
	return d.conn.ChangeDir(d.absolute(dir))
}

func (d *ftpDriver) makeDir(ctx context.Context, dir string) error {
	dir = d.absolute(dir)
	if err := d.enter(ctx, dir); !d.isAnswer(err) || path.Dir(dir) == dir {
		return err
	}
	err := d.makeDir(ctx, path.Dir(dir))
	if err == nil {
		err = d.conn.MakeDir(dir)
	}
	if d.isAnswer(err) && d.enter(ctx, dir) == nil { // another session was quicker
		return nil
	}
	return err
}

func (d *ftpDriver) stat(_ context.Context, file string) (stamp Stamp, err error) {
	if stamp.Size, err = d.conn.FileSize(d.absolute(file)); err == nil && d.conn.IsGetTimeSupported() {
		var modified time.Time
		modified, err = d.conn.GetTime(d.absolute(file))
		stamp.Version = strconv.FormatInt(modified.Unix(), 10)
	}
	if ftpCode(err) == ftp.StatusFileUnavailable {
		return Stamp{}, fmt.Errorf("%w (%s)", fs.ErrNotExist, err.Error())
	}
	return stamp, err
}

func (d *ftpDriver) open(_ context.Context, file string, offset int64) (io.ReadCloser, error) {
	body, err := d.conn.RetrFrom(d.absolute(file), uint64(offset))
	return ftpBody{body, d.conn}, err
}

type ftpBody struct {
	*ftp.Response
	conn *ftp.ServerConn
}

// Close asks only that the session is still in step. A server complains of a transfer
// that is ended early, and the reader knows whether it has had all it wanted.
func (b ftpBody) Close() error {
	if transferred(b.Response.Close()) == nil {
		return nil
	}
	if err := b.conn.NoOp(); err != nil {
		return fmt.Errorf("the session is out of step: %s", err.Error())
	}
	return nil
}

func (d *ftpDriver) put(_ context.Context, file string, content io.Reader, _ int64) error {
	return transferred(d.conn.Stor(d.absolute(file), content))
}

func (d *ftpDriver) rename(ctx context.Context, from, to string) error {
	if err := checkVacant(ctx, d, to); err != nil {
		return err
	}
	return d.conn.Rename(d.absolute(from), d.absolute(to))
}

func (d *ftpDriver) remove(_ context.Context, file string) error {
	return d.conn.Delete(d.absolute(file))
}

func (*ftpDriver) isAnswer(err error) bool {
	return ftpCode(err)/100 == 5 || errors.Is(err, ftp.ErrInvalidCommand)
}

func (d *ftpDriver) close() { _ = d.conn.Quit() }

// maxFTPSessions is a usual limit for one user or address.
const maxFTPSessions = 8

// account is all that a sign-in depends on.
type account struct {
	scheme, host, user, secret string
	ca                         agent.Path
}

// ftpAccounts lets all agents of the process share a user's sessions, since the server counts them together.
var ftpAccounts = accounts{pools: map[account]*pool{}, users: map[account]int{}}

type accounts struct {
	mu    sync.Mutex
	pools map[account]*pool
	users map[account]int
}

// join returns an account's pool, and what to call when that is no longer needed.
func (all *accounts) join(a account) (p *pool, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.users[a] == 0 {
		all.pools[a] = newPool(maxFTPSessions)
	}
	all.users[a]++
	p = all.pools[a]
	return p, sync.OnceFunc(func() {
		if all.leave(a) {
			p.close()
		}
	})
}

func (all *accounts) leave(a account) (last bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.users[a]--
	if all.users[a] > 0 {
		return false
	}
	delete(all.users, a)
	delete(all.pools, a)
	return true
}
