// Package connect reaches the servers that a system's connections name. No error of it
// holds a secret, or the path of a URL.
package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/system"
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
	if err != nil && secret != "" { // a server may quote what it was sent
		return errors.New(strings.ReplaceAll(err.Error(), secret, "…"))
	}
	return err
}

// Test reaches a server and signs in, and changes nothing there.
func Test(ctx context.Context, c agent.Connection) error {
	return with(ctx, c, func(ctx context.Context, secret string) error {
		switch system.KindOf(c) {
		case system.Mail:
			return testMail(ctx, c, secret)
		case system.Postgres:
			return testPostgres(ctx, c, secret)
		}
		status, err := request(ctx, c, secret, http.MethodHead, "test", nil)
		// A receiver need not know HEAD.
		if err == nil && status >= http.StatusMultipleChoices && status != http.StatusMethodNotAllowed && status != http.StatusNotImplemented {
			return fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
		}
		return err
	})
}

func testPostgres(ctx context.Context, c agent.Connection, secret string) error {
	config, err := pgx.ParseConfig(c.URL)
	if err != nil {
		return err
	}
	config.User, config.Password = cmp.Or(c.User, config.User), secret
	connection, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	return connection.Close(ctx)
}
