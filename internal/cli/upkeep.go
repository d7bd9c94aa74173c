package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/pkg/client"
)

func (p *program) renameCommand() *cobra.Command {
	command := &cobra.Command{Use: "rename OLD NEW", Short: "Move a workflow's state and history to its new name", Args: cobra.ExactArgs(2)}
	return p.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, args []string) error {
		return p.say(c.Rename(ctx, client.Rename{From: args[0], To: args[1]}),
			"%s is now %s. Its workflow.yaml must say name: %[2]s and, for a server, be deployed again.", args[0], args[1])
	})
}

func (p *program) resetCommand() *cobra.Command {
	command := &cobra.Command{Use: "reset NAME", Short: "Have a workflow start over, and deliver everything again", Args: oneArgument("the workflow's name")}
	var request client.Reset
	contextFlag(command, &request.Context)
	command.Flags().BoolVar(&request.Force, "force", false, "give up the records that it holds in aggregates, for its files or in its inbox")
	return p.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, args []string) error {
		request.Workflow = args[0]
		done, err := c.Reset(ctx, request)
		kept := "It had no state here."
		if done.SetAsideAs != "" {
			kept = fmt.Sprintf("Its state and history are kept under the name %s.", done.SetAsideAs)
		}
		return p.say(err, "The next run of %s reads and delivers everything. %s", args[0], kept)
	})
}

func (p *program) pruneCommand() *cobra.Command {
	command := &cobra.Command{Use: "prune", Short: "Remove what is past its retention, and show the space", Args: cobra.NoArgs}
	var how client.Prune
	command.Flags().BoolVar(&how.Preview, "preview", false, "only show what would be removed")
	asJSON := command.Flags().Bool("json", false, "print the result as one JSON object")
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		gone, err := c.Prune(ctx, how)
		if err == nil && *asJSON {
			return printJSON(p.stdout, gone)
		}
		verb := "Removed"
		if how.Preview {
			verb = "Would remove"
		}
		return p.say(err, "%s %s, %s, %s, %s, %s, %s and %s.\nThe store took %s, and takes %s.", verb,
			count(gone.Events, "event", ""), count(gone.Entries, "closed entry", "closed entries"), count(gone.Audits, "audit", ""), count(gone.Trails, "trail", ""),
			count(gone.Runs, "run", ""), count(gone.Versions, "version", ""), count(gone.Files, "file", ""), humanize.Bytes(uint64(gone.SizeBefore)), humanize.Bytes(uint64(gone.SizeAfter)))
	})
}

func backupFlags(command *cobra.Command) (data *string, cluster *bool) {
	data = new(string)
	cluster = command.Flags().Bool("cluster", false, "the Redis and PostgreSQL that the WEIR_* variables name, in place of a data folder")
	dataFlag(command, data)
	command.MarkFlagsMutuallyExclusive("data", "cluster")
	return data, cluster
}

func (p *program) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup DIR", Short: "Copy the ledger and the store into a new folder, while no service runs", Args: oneArgument("the backup's folder"),
	}
	data, cluster := backupFlags(command)
	command.RunE = action(func(ctx context.Context, args []string) error {
		const done = "The backup is in %s."
		if *cluster {
			return p.say(app.BackUpCluster(ctx, args[0]), done, args[0])
		}
		return p.say(app.BackUpFolder(ctx, *data, args[0]), done, args[0])
	})
	return command
}

func (p *program) restoreCommand() *cobra.Command {
	command := &cobra.Command{Use: "restore DIR", Short: "Bring back a backup, while no service runs", Args: cobra.MaximumNArgs(1)}
	data, cluster := backupFlags(command)
	replace := command.Flags().Bool("replace", false, "overwrite what a cluster's servers hold")
	emptyLedger := command.Flags().Bool("empty-ledger", false, "with no backup: keep a cluster's store, and go on with a ledger that remembers nothing")
	command.RunE = action(func(ctx context.Context, args []string) error {
		if *emptyLedger != (len(args) == 0) || !*cluster && (*emptyLedger || *replace) {
			return misuse{errors.New("name a backup's folder, or give --empty-ledger; that and --replace go with --cluster")}
		}
		if *emptyLedger {
			return p.say(app.EmptyLedger(ctx), "The ledger is empty. Every source that is still there will be read again, and no earlier duplicate is known.")
		}
		err := app.Restore(ctx, args[0], app.RestoreOptions{Data: *data, Cluster: *cluster, Replace: *replace})
		return p.say(err, "Restored. What was delivered after the backup will be delivered again if its source is still there.")
	})
	return command
}
