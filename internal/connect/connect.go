// Package connect holds what all connections share: their kinds, secrets and TLS.
// It also reaches webhooks and mail servers. No error of it holds a secret, or the path of a URL.
package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// Timeout is the most time that one exchange with a server may take.
const Timeout = 10 * time.Second

// with lends work the connection's secret.
func with(ctx context.Context, c agent.Connection, work func(ctx context.Context, secret string) error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	secret, err := c.Secret()
	if err == nil {
		err = work(ctx, secret)
	}
	return Redact(err, secret)
}

// TLS returns the settings with which to check a connection's server.
func TLS(c agent.Connection) (*tls.Config, error) {
	config := &tls.Config{ServerName: AddressOf(c).Hostname()}
	if c.CA == "" {
		return config, nil
	}
	var err error
	config.RootCAs, err = readAuthorities(string(c.CA))
	return config, agent.Fatal(err)
}

// IsUntrusted reports whether a server's certificate was refused, which no retry fixes.
func IsUntrusted(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted
}

// Test reaches a web or mail server and signs in, and changes nothing there.
func Test(ctx context.Context, c agent.Connection) error {
	return with(ctx, c, func(ctx context.Context, secret string) error {
		if KindOf(c) == Mail {
			return testMail(ctx, c, secret)
		}
		return testWeb(ctx, c, secret)
	})
}

// Secret says where a secret is. Its file is no [agent.Path], so that it is never deployed
// with a workflow.
type Secret struct {
	Env  string `yaml:"env" doc:"The environment variable that holds it."`
	File string `yaml:"file" doc:"The file that holds it, where the service runs."`
}

// Read returns the secret, or "" if none is named. Its errors are fatal.
func (s Secret) Read() (string, error) {
	if s.File != "" {
		content, err := os.ReadFile(s.File)
		secret := strings.TrimRight(string(content), "\r\n")
		if err == nil && secret == "" {
			err = fmt.Errorf("%s, which should hold the secret, is empty", s.File)
		}
		return secret, agent.Fatal(err)
	}
	value := os.Getenv(s.Env)
	if value == "" && s.Env != "" {
		return "", agent.Fatal(fmt.Errorf("the variable %s, which should hold the secret, is not set", s.Env))
	}
	return value, nil
}

// Redact takes a secret out of an error's text, since a server may quote what it was sent.
func Redact(err error, secret string) error {
	if err == nil || secret == "" {
		return err
	}
	return redacted{strings.ReplaceAll(err.Error(), secret, "…"), err}
}

type redacted struct {
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.cause }
