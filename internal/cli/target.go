package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

const defaultServer = "http://127.0.0.1:8080"

// target is the server or the data folder that a command is about.
type target struct {
	*app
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
func (a *app) onServer(command *cobra.Command) *target {
	t := &target{app: a, command: command}
	command.Flags().StringVar(&t.server, "server", "", "the `URL` of the control service (default $WEIR_SERVER or "+defaultServer+")")
	return t
}

// onEither is onServer for a command that can also work on a data folder.
func (a *app) onEither(command *cobra.Command) *target {
	t := a.onServer(command)
	command.Flags().StringVar(&t.data, "data", "", "a data `folder`, in place of a server")
	command.MarkFlagsMutuallyExclusive("server", "data")
	return t
}

// onFolder is onEither for a command that is about the data folder unless a server is named.
func (a *app) onFolder(command *cobra.Command) *target {
	t := a.onServer(command)
	t.local, command.Flag("server").Usage = true, "the `URL` of a control service, in place of a data folder (default $WEIR_SERVER)"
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
	settings, err := readSettings[clientSettings]()
	server := cmp.Or(t.server, settings.Server)
	if err != nil || server == "" && t.local {
		return nil, err
	}
	server = cmp.Or(server, defaultServer)
	if address, err := url.Parse(server); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, misuse{fmt.Errorf("the server must be a URL such as %s", defaultServer)}
	}
	return &client.Client{Server: server, Token: settings.Token.value(), User: settings.User, Password: settings.Password.value()}, nil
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

// do sets the command's work. A data folder is reached through the same API as a server.
func (t *target) do(work func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	t.command.RunE = action(func(ctx context.Context, args []string) error {
		c, err := t.connect()
		if err != nil {
			return err
		} else if c != nil {
			return work(ctx, c, args)
		}
		open := readFolder
		if err := t.requireData(ctx); err != nil {
			return err
		} else if t.locks {
			open = openFolder
		}
		d, err := open(ctx, t.data)
		if err != nil {
			return err
		}
		c, hangUp := callInProcess(ctx, t.newServices(d, 0).control.OpenHandler())
		err = work(ctx, c, args)
		return errors.Join(err, hangUp(), d.Close())
	})
	return t.command
}

// explainUnreachable says what to do about a server that does not answer.
func explainUnreachable(err error) error {
	request, isRequest := errors.AsType[*url.Error](err)
	if dial, isDial := errors.AsType[*net.OpError](err); isRequest && isDial && dial.Op == "dial" {
		return fmt.Errorf("cannot reach the server: %w; start one with weir serve, or name another with --server", request.Err)
	}
	return err
}
