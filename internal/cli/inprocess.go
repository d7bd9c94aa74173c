package cli

import (
	"context"
	"net"
	"net/http"

	"google.golang.org/grpc/test/bufconn"

	"github.com/weir/weir/pkg/client"
)

// callInProcess returns a client of a handler that no other process can reach. Its
// requests have the values of ctx.
func callInProcess(ctx context.Context, handler http.Handler) (c *client.Client, hangUp func() error) {
	listener := bufconn.Listen(256 << 10)
	server := &http.Server{Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(listener) }() // it ends only by Close
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) }}
	// A deadline of bufconn's can strike after it was lifted, and cancel the connection's next request.
	transport.DisableKeepAlives = true
	return &client.Client{Server: "http://localhost", HTTP: &http.Client{Transport: transport}}, server.Close
}
