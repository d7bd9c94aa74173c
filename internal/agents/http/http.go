// Package http is the collector to which senders post events. It hands them on as JSON
// Lines, and answers each request once its batch has committed.
package http

import (
	"cmp"
	"context"
	"crypto/sha256"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/weir/weir/internal/connect"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

// Settings configures the HTTP collector. Its files are no [agent.Path]s, so that they are
// not deployed with the workflow.
type Settings struct {
	Address string         `yaml:"listen" shorthand:"true" default:"127.0.0.1:8081" doc:"The address to listen on."`
	Tokens  connect.Secret `yaml:"tokens" doc:"Where the bearer tokens are, with white space between them."`
	Cert    string         `yaml:"cert" doc:"The PEM file of the server's certificate, for TLS."`
	Key     string         `yaml:"key" doc:"The PEM file of its key."`
	Resends string         `yaml:"resends" default:"dedupe" enum:"dedupe,identified,harmless" doc:"What keeps a repeat of plain JSON from being delivered twice."`
	Window  time.Duration  `yaml:"window" default:"7d" doc:"How long a CloudEvent or an Idempotency-Key is remembered, so that its repeat is dropped."`
}

// Factory makes HTTP collectors.
var Factory = agent.Define("http", func(s Settings) *listener { return &listener{Settings: s} }).
	WithSummary("Takes events that senders post.")

const (
	// maxConnections bounds the memory of senders that wait for their turn.
	maxConnections = 8192
	// farewell is how long a stop waits for the answers to be taken.
	farewell = 15 * time.Second
)

type listener struct{ Settings }

// Policy implements [plan.Stamper].
func (l *listener) Policy() resend.Policy {
	return map[string]resend.Policy{"identified": resend.Identified, "harmless": resend.Harmless}[l.Resends]
}

func (l *listener) Configure(c agent.Config) error {
	c.KeepKeys(resend.Meaning, l.Window)
	isLocal, err := connect.IsLoopback(l.Address)
	switch {
	case err != nil:
		return agent.Mistakef("listen", "expected an address such as 127.0.0.1:8081 or :8081, not %q", l.Address)
	case (l.Cert == "") != (l.Key == ""):
		return agent.Mistakef("", "TLS needs both cert and key")
	case l.Tokens == connect.Secret{} && !isLocal:
		return agent.Mistakef("listen", "anyone who reaches %s could send usage; add tokens: {env: NAME}, or listen on 127.0.0.1", l.Address)
	}
	return nil
}

// Listen implements [agent.Listener].
func (l *listener) Listen(ctx context.Context, intake agent.Intake) error {
	tokens, err := l.Tokens.Read()
	if err != nil {
		return err
	}
	h := &handler{intake: intake, open: l.Tokens == connect.Secret{}, tokens: map[[sha256.Size]byte]bool{}}
	for token := range strings.FieldsSeq(tokens) {
		h.tokens[sha256.Sum256([]byte(token))] = true
	}
	socket, err := connect.Listen(ctx, l.Address, maxConnections, connect.ServerTLS{Cert: l.Cert, Key: l.Key})
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: http.NewCrossOriginProtection().Handler(h), ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(socket) }()
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	if server.Shutdown(closing) != nil { // those who are cut off send again
		err = cmp.Or(err, server.Close())
	}
	return err
}
