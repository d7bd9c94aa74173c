package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

const defaultServer = "http://127.0.0.1:8080"

// history is what a server and a data folder can both tell.
type history interface {
	Entries(context.Context, client.EntryQuery) iter.Seq2[client.Entry, error]
	CountEntries(context.Context, client.EntryQuery) (map[string]int64, error)
	Audits(context.Context) iter.Seq2[client.Audit, error]
	Batches(context.Context) ([]client.Batch, error)
	Events(context.Context) iter.Seq2[client.Event, error]
}

// target is the server or the data folder that a command is about.
type target struct {
	command      *cobra.Command
	server, data string
}

func serverFlag(command *cobra.Command) *target {
	t := &target{command: command}
	command.Flags().StringVar(&t.server, "server", "", "the `URL` of the control service (default $WEIR_SERVER or "+defaultServer+")")
	return t
}

func targetFlags(command *cobra.Command) *target {
	t := serverFlag(command)
	dataFlag(command, &t.data)
	command.Flag("server").Usage = "the `URL` of a control service, in place of a data folder (default $WEIR_SERVER)"
	command.MarkFlagsMutuallyExclusive("server", "data")
	return t
}

// connect returns nil if the target is a data folder.
func (t *target) connect() (*client.Client, error) {
	if t.command.Flags().Changed("data") {
		return nil, nil
	}
	settings, err := readSettings[clientSettings]()
	server := cmp.Or(t.server, settings.Server)
	if err != nil || server == "" && t.data != "" {
		return nil, err
	}
	server = cmp.Or(server, defaultServer)
	if address, err := url.Parse(server); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, misuse{fmt.Errorf("the server must be a URL such as %s", defaultServer)}
	}
	return &client.Client{Server: server, Token: settings.Token.value()}, nil
}

// flag returns what another command needs to reach the same target.
func (t *target) flag() string {
	switch {
	case t.server != "":
		return " --server " + shellWord(t.server)
	case t.command.Flags().Changed("data"):
		return " --data " + shellWord(t.data)
	}
	return ""
}

// remotely is [action] for a command that needs a server.
func (t *target) remotely(work func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		c, err := t.connect()
		if err != nil {
			return err
		}
		return work(ctx, c, args)
	})
}

// reading is [action] for a command that only reads.
func (a *app) reading(t *target, read func(context.Context, history) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, _ []string) error {
		c, err := t.connect()
		if err != nil {
			return err
		} else if c != nil {
			return read(ctx, c)
		}
		d, err := readFolder(ctx, t.data)
		if err != nil {
			return err
		}
		return errors.Join(read(ctx, a.newServices(d, 0).control), d.Close())
	})
}

// explainUnreachable says what to do about a server that does not answer.
func explainUnreachable(err error) error {
	request, isRequest := errors.AsType[*url.Error](err)
	if dial, isDial := errors.AsType[*net.OpError](err); isRequest && isDial && dial.Op == "dial" {
		return fmt.Errorf("cannot reach the server: %w; start one with weir serve, or name another with --server", request.Err)
	}
	return err
}
