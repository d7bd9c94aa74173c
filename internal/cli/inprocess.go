package cli

import (
	"context"
	"net"
	"net/http"

	"github.com/weir/weir/pkg/client"
)

// callInProcess returns a client of a handler that no other process can reach. Its
// requests have the values of ctx.
func callInProcess(ctx context.Context, handler http.Handler) (c *client.Client, hangUp func() error) {
	listener := &pipes{dialled: make(chan net.Conn)}
	listener.open, listener.end = context.WithCancel(context.WithoutCancel(ctx))
	server := &http.Server{Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(listener) }() // it ends only by Close
	return &client.Client{Server: "http://localhost", HTTP: &http.Client{Transport: &http.Transport{DialContext: listener.dial}}}, server.Close
}

// pipes is a listener in memory. gRPC's bufconn can time a read out after its deadline has
// been lifted, which cancels the next request.
type pipes struct {
	dialled chan net.Conn
	open    context.Context
	end     func()
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.dialled <- far:
		return near, nil
	case <-p.open.Done():
		return nil, net.ErrClosed
	}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.dialled:
		return conn, nil
	case <-p.open.Done():
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error { p.end(); return nil }
func (*pipes) Addr() net.Addr { return new(net.UnixAddr) }
