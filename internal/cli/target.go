package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/pkg/client"
)

const defaultServer = "http://127.0.0.1:8080"

// target is the server or the data folder that a command is about.
type target struct {
	*program
	command      *cobra.Command
	server, data string
	// local means that the command is about the data folder unless a server is named.
	local bool
	// found means that the data folder is not the shell's, though none was named.
	found bool
	// locks means that it cannot share a data folder with a weir that works in it.
	locks bool
}

// onServer gives a command that needs the services its flag.
func (p *program) onServer(command *cobra.Command) *target {
	t := &target{program: p, command: command}
	command.Flags().StringVar(&t.server, "server", "", "the `URL` of the control service (default $WEIR_SERVER or "+defaultServer+")")
	return t
}

// onEither is onServer for a command that can also work on a data folder.
func (p *program) onEither(command *cobra.Command) *target {
	t := p.onServer(command)
	command.Flags().StringVar(&t.data, "data", "", "a data `folder`, in place of a server")
	command.MarkFlagsMutuallyExclusive("server", "data")
	return t
}

// onFolder is onEither for a command that is about the data folder unless a server is named.
func (p *program) onFolder(command *cobra.Command) *target {
	t := p.onServer(command)
	t.local = true
	command.Flag("server").Usage = "the `URL` of a control service, in place of a data folder (default $WEIR_SERVER)"
	dataFlag(command, &t.data)
	command.MarkFlagsMutuallyExclusive("server", "data")
	return t
}

// locking keeps the command out of a data folder in which a weir works.
func (t *target) locking() *target {
	t.locks = true
	return t
}

// connect returns nil if the target is a data folder.
func (t *target) connect() (*client.Client, error) {
	if t.command.Flags().Changed("data") {
		return nil, nil
	}
	c, err := app.NewClient(t.server)
	if err != nil || c.Server == "" && t.local {
		return nil, err
	}
	c.Server = cmp.Or(c.Server, defaultServer)
	if address, err := url.Parse(c.Server); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, misuse{fmt.Errorf("the server must be a URL such as %s", defaultServer)}
	}
	return c, nil
}

// flag returns what another command needs to reach the same target.
func (t *target) flag() string {
	switch {
	case t.server != "":
		return " --server " + shellWord(t.server)
	case t.command.Flags().Changed("data") || t.found:
		return " --data " + shellWord(t.data)
	}
	return ""
}

// do sets the command's work, which is the same for a server and for a data folder.
func (t *target) do(work func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	return withWork(t.command, func(ctx context.Context, args []string) error {
		return t.call(ctx, func(c *client.Client) error { return work(ctx, c, args) })
	})
}

// call lends work a client of the target.
func (t *target) call(ctx context.Context, work func(*client.Client) error) error {
	return t.either(ctx, work, func() error { return t.CallFolder(ctx, t.data, t.locks, work) })
}

// either does one piece of work if the target is a server, and another if it is a data folder in which something has run.
func (t *target) either(ctx context.Context, onServer func(*client.Client) error, onFolder func() error) error {
	c, err := t.connect()
	if err != nil {
		return err
	} else if c != nil {
		return onServer(c)
	}
	if !t.command.Flags().Changed("data") && app.LacksOwnData(ctx) {
		if err := t.findData(ctx, ".", "", nil); err != nil {
			return err
		}
	}
	if err := app.RequireData(t.data); err != nil {
		return err
	}
	return onFolder()
}

// findData has a command that names no data folder use the one that its workflow has had.
func (t *target) findData(ctx context.Context, dir, name string, flows []owner.Flow) error {
	if t.command.Flags().Changed("data") {
		return nil
	}
	found, err := app.FindData(ctx, dir, name, flows)
	if found != "" {
		t.data, t.found = nearby(found), true
	}
	return err
}

// explainUnreachable says what to do about a server that does not answer.
func explainUnreachable(err error) error {
	request, isRequest := errors.AsType[*url.Error](err)
	if dial, isDial := errors.AsType[*net.OpError](err); isRequest && isDial && dial.Op == "dial" {
		return fmt.Errorf("cannot reach the server: %w; start one with weir serve, or name another with --server", request.Err)
	}
	return err
}

// isTransient reports whether a call may succeed once the server is back.
func isTransient(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	problem, refused := errors.AsType[*client.Problem](err)
	return unreachable || refused && problem.Status > http.StatusInternalServerError
}
