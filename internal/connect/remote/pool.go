package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/pkg/agent"
)

const (
	// idleLife is how long a spare session keeps a place on the server from others.
	idleLife = 10 * time.Second
	// fullLife is how long a server that has refused one more session is not asked again.
	fullLife = time.Minute
	// capTimeout is how long work waits for the cap alone. It is within a batch's lease.
	capTimeout = 5 * time.Second
	// stallTime is how long every session must rest before its holder seems to wait for one more.
	stallTime = 200 * time.Millisecond
)

// pool is the sessions of one user on one server. Work waits for one while there are as many
// as its cap, or as the server has been seen to allow.
type pool struct {
	most int

	mu   sync.Mutex
	idle []*session
	// busy holds the others, also while they sign in, and says whether each is for a streamed upload.
	busy map[*session]bool
	// paused holds the downloads that have a session, between two reads.
	paused map[*download]bool
	// allowed is how many the server had when it refused another, until fullUntil.
	allowed   int
	fullUntil time.Time
	closed    bool
	// changed is closed when a session has become free, or has ended.
	changed chan struct{}
}

func newPool(most int) *pool {
	return &pool{most: most, busy: map[*session]bool{}, paused: map[*download]bool{}, changed: make(chan struct{})}
}

// grant is a session for work. It has yet to sign in if it has no driver, and to close body if there is one.
type grant struct {
	*session
	body io.Closer
}

// take returns a session. streams means that it is for an upload, which cannot give way until its content ends.
func (p *pool) take(ctx context.Context, streams bool, signIn func(*session) error) (*session, error) {
	for {
		g, err := p.await(ctx, streams)
		switch {
		case err != nil:
			return nil, err
		case g.body != nil:
			if g.do(ctx, g.body.Close) == nil {
				return g.session, nil
			}
			p.release(g.session)
		case g.driver != nil:
			return g.session, nil
		default:
			if err := signIn(g.session); err == nil {
				return g.session, nil
			} else if !p.noteRefusal(g.session, err) {
				return nil, err
			}
		}
	}
}

func (p *pool) await(ctx context.Context, streams bool) (grant, error) {
	for began := time.Now(); ; {
		p.mu.Lock()
		g, err := p.find(streams, time.Since(began))
		if g.session != nil {
			p.busy[g.session] = streams
			g.wire.rouse()
		}
		changed := p.changed
		p.mu.Unlock()
		if g.session != nil || err != nil {
			return g, err
		}
		select {
		case <-changed:
		case <-time.After(stallTime):
		case <-ctx.Done():
			return g, agent.Outage(context.Cause(ctx))
		}
	}
}

// find returns no session if work is to wait.
func (p *pool) find(streams bool, waited time.Duration) (grant, error) {
	switch {
	case time.Now().Before(p.fullUntil):
		return p.findWhileFull(streams)
	case len(p.idle) > 0 || len(p.busy) < p.most || waited > capTimeout:
		return p.idleOrNew(), nil
	}
	return grant{}, nil
}

// findWhileFull allows for work that holds one session and needs another, as to compare two
// files. When all sessions rest, a download gives way, since it can go on later.
func (p *pool) findWhileFull(streams bool) (grant, error) {
	rest := p.shortestRest()
	stuck := rest > connect.Timeout
	switch {
	case streams && p.streaming() >= max(p.allowed-1, 1) && !stuck: // one is left for the downloads that feed them
		return grant{}, nil
	case len(p.idle) > 0 || len(p.busy) < p.allowed:
		return p.idleOrNew(), nil
	case rest > stallTime:
		for r := range p.paused {
			delete(p.paused, r)
			return r.giveWay(), nil
		}
	}
	if stuck {
		return grant{}, agent.Outage(fmt.Errorf("the work needs more sessions at once than the %d that the server allows; have its owner allow more", p.allowed))
	}
	return grant{}, nil
}

func (p *pool) idleOrNew() grant {
	last := len(p.idle) - 1
	if last < 0 {
		return grant{session: &session{wire: new(wire)}}
	}
	d := p.idle[last]
	p.idle = p.idle[:last]
	return grant{session: d}
}

func (p *pool) streaming() (n int) {
	for _, streams := range p.busy {
		if streams {
			n++
		}
	}
	return n
}

// shortestRest returns for how long none of the busy sessions has waited for the server.
func (p *pool) shortestRest() time.Duration {
	var rests []time.Duration
	for d := range p.busy {
		rests = append(rests, d.wire.rest())
	}
	if len(rests) == 0 {
		return 0
	}
	return slices.Min(rests)
}

// noteRefusal reports whether a sign-in has failed for want of room. Servers say so in any words, and
// ProFTPD with the code of a wrong password, so it goes by whether the user has other sessions.
func (p *pool) noteRefusal(d *session, err error) (full bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	silent := d.wire.whyCut() != nil
	d.wire.cut(err)
	delete(p.busy, d)
	others := len(p.busy) + len(p.idle)
	full = others > 0 && !silent
	if full {
		p.allowed = others
		p.fullUntil = time.Now().Add(fullLife)
	}
	p.announce()
	return full
}

func (p *pool) announce() {
	if len(p.busy)+len(p.idle) == 0 {
		p.fullUntil = time.Time{}
	}
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *pool) release(d *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.announce()
	delete(p.busy, d)
	switch {
	case d.wire.whyCut() != nil: // what has ended one session has most likely ended all
		for _, other := range p.idle {
			other.wire.cut(net.ErrClosed)
		}
		p.idle = nil
	case p.closed:
		d.wire.cut(net.ErrClosed)
	default:
		p.idle = append(p.idle, d)
		if d.expiry == nil {
			d.expiry = time.AfterFunc(idleLife, func() { p.expire(d) })
		}
		d.expiry.Reset(idleLife)
	}
}

// expire keeps the latest session, for the next scan.
func (p *pool) expire(d *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.Index(p.idle, d); i >= 0 && len(p.busy)+len(p.idle) > 1 {
		p.idle = slices.Delete(p.idle, i, i+1)
		d.wire.cut(net.ErrClosed)
		p.announce()
	}
}

// pause lets others take a download's session, until resume.
func (p *pool) pause(r *download) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paused[r] = true
}

func (p *pool) resume(r *download) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.paused, r)
}

// close ends the sessions. One that is at work ends with its work.
func (p *pool) close() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.closed = true
	p.mu.Unlock()
	for _, d := range idle {
		_ = d.wire.watch(context.Background(), connect.Timeout, func() error { d.close(); return nil }) // nothing is lost if it fails
		d.wire.cut(net.ErrClosed)
	}
}
