package cli

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

func (a *app) sourcesCommand() *cobra.Command {
	command := &cobra.Command{Use: "sources", Short: "Show how far each source has come, and what it waits for", Args: cobra.NoArgs}
	var query client.SourceQuery
	command.Flags().StringVar(&query.Workflow, "workflow", "", "only those of the workflow with this `name`")
	command.Flags().BoolVar(&query.All, "all", false, "also those that are done")
	sources := newListing(a, command, "WORKFLOW SOURCE POSITION STEP TXN HOLDER AGE WAITING-FOR", "No source is under way or waiting.", func(s client.Source) []any {
		return []any{s.Workflow, nearby(s.Name), s.Position, s.Step, orDash(s.TxnID), orDash(s.Holder), time.Since(s.Since).Round(time.Second), s.WaitingFor}
	})
	return a.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		return sources.print(c.Sources(ctx, query))
	})
}

func (a *app) cancelCommand() *cobra.Command {
	command := &cobra.Command{Use: "cancel TXN", Short: "Send a batch that has not committed to ECS, whole", Args: oneArgument("the batch's TxnID")}
	return a.onEither(command).locking().do(withID("a batch", func(ctx context.Context, c *client.Client, txnID int64) error {
		return a.say(c.Cancel(ctx, txnID), "Batch %d goes to ECS as soon as a run has it.", txnID)
	}))
}

func (a *app) resolveCommand() *cobra.Command {
	command := &cobra.Command{Use: "resolve TXN", Short: "Say whether an output that weir cannot find was received", Args: oneArgument("the batch's TxnID")}
	var how client.Resolution
	command.Flags().BoolVar(&how.Received, "received", false, "the receiver has had it")
	command.Flags().Bool("lost", false, "the receiver has not had it, so deliver it again")
	command.MarkFlagsOneRequired("received", "lost")
	command.MarkFlagsMutuallyExclusive("received", "lost")
	return a.onFolder(command).locking().do(withID("a batch", func(ctx context.Context, c *client.Client, txnID int64) error {
		return a.say(c.Resolve(ctx, txnID, how), "Batch %d goes on as soon as a run has it.", txnID)
	}))
}

func (a *app) dismissCommand() *cobra.Command {
	command := &cobra.Command{Use: "dismiss SOURCE...", Short: "Say that unread sources need not be read, so that the audit can close", Args: cobra.MinimumNArgs(1)}
	var d client.Dismissal
	command.Flags().StringVar(&d.Workflow, "workflow", "", "only those of the workflow with this `name`")
	contextFlag(command, &d.Context)
	command.Flags().StringVar(&d.Reason, "reason", "", "`why`, for the events")
	_ = command.MarkFlagRequired("reason") // it has just been made
	return a.onFolder(command).do(func(ctx context.Context, c *client.Client, sources []string) error {
		for _, source := range sources {
			d.Source = sourceName(source)
			if err := a.say(c.Dismiss(ctx, d), "%s is dismissed.", printable(source)); err != nil {
				return err
			}
		}
		return nil
	})
}

// sourceName returns a source as weir names it: a path is absolute, and a URL or a bare name stays as it is.
func sourceName(given string) string {
	if !strings.Contains(given, "/") || strings.Contains(given, "://") {
		return given
	}
	path, _ := filepath.Abs(given) // or else it matches nothing, which is refused
	return path
}
