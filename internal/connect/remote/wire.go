package remote

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"
)

// wire is the sockets of one session. It cuts them when the server is silent for too long
// while we wait for it. A deadline on each read would not do: SSH and HTTP also read
// while they are idle, and a slow transfer is no fault.
type wire struct {
	mu      sync.Mutex
	sockets map[*socket]bool
	// timer runs while we wait, and starts over with each byte.
	timer   *time.Timer
	timeout time.Duration
	waiting bool
	// rested is when we last stopped waiting, unless work has begun since.
	rested time.Time
	// dialing ends the dials that are under way.
	dialing context.CancelFunc
	cause   error
}

// watch calls work, and ends it if ctx ends or the server falls silent.
func (w *wire) watch(ctx context.Context, timeout time.Duration, work func() error) error {
	w.mu.Lock()
	w.timeout, w.waiting = timeout, true
	w.timer = time.AfterFunc(timeout, func() { w.cut(fmt.Errorf("the server has been silent for %v", timeout)) })
	w.mu.Unlock()
	defer w.wait(false)
	defer context.AfterFunc(ctx, func() { w.cut(context.Cause(ctx)) })()
	err := work()
	if cause := w.whyCut(); err != nil && cause != nil {
		return cause
	}
	return err
}

// wait says, within watch, whether it is the server's turn.
func (w *wire) wait(waiting bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = waiting
	if waiting {
		w.timer.Reset(w.timeout)
	} else {
		w.timer.Stop()
		w.rested = time.Now()
	}
}

// rouse says that work is about to begin.
func (w *wire) rouse() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rested = time.Time{}
}

// rest returns for how long the work has not needed the server.
func (w *wire) rest() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting || w.rested.IsZero() {
		return 0
	}
	return time.Since(w.rested)
}

func (w *wire) moved() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting {
		w.timer.Reset(w.timeout)
	}
}

func (w *wire) cut(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cause == nil {
		w.cause = cause
	}
	if w.dialing != nil {
		w.dialing()
	}
	for s := range w.sockets {
		_ = s.Conn.Close() // it is given up
	}
	w.sockets = nil
}

func (w *wire) whyCut() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cause
}

func (w *wire) dial(network, address string) (net.Conn, error) {
	s, err := w.dialSocket(network, address)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (w *wire) dialSocket(network, address string) (*socket, error) {
	ctx, cancel := context.WithTimeout(context.Background(), silenceTimeout)
	defer cancel()
	w.mu.Lock()
	w.dialing = cancel
	if w.cause != nil {
		cancel()
	}
	w.mu.Unlock()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cause != nil {
		_ = conn.Close() // it was never used
		return nil, w.cause
	}
	if w.sockets == nil {
		w.sockets = map[*socket]bool{}
	}
	s := &socket{conn, w}
	w.sockets[s] = true
	return s, nil
}

type socket struct {
	net.Conn
	wire *wire
}

func (s *socket) Read(p []byte) (int, error) {
	defer s.wire.moved()
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	defer s.wire.moved()
	return s.Conn.Write(p)
}

// closeWrite tells the server that no more will come.
func (s *socket) closeWrite() error { return s.Conn.(*net.TCPConn).CloseWrite() }

func (s *socket) Close() error {
	s.wire.mu.Lock()
	delete(s.wire.sockets, s)
	s.wire.mu.Unlock()
	return s.Conn.Close()
}
