package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

func (a *app) renameCommand() *cobra.Command {
	command := &cobra.Command{Use: "rename OLD NEW", Short: "Move a workflow's state and history to its new name", Args: cobra.ExactArgs(2)}
	return a.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, args []string) error {
		return a.say(c.Rename(ctx, client.Rename{From: args[0], To: args[1]}),
			"%s is now %s. Its workflow.yaml must say name: %[2]s and, for a server, be deployed again.", args[0], args[1])
	})
}

func (a *app) resetCommand() *cobra.Command {
	command := &cobra.Command{Use: "reset NAME", Short: "Have a workflow start over, and deliver everything again", Args: oneArgument("the workflow's name")}
	var request client.Reset
	contextFlag(command, &request.Context)
	command.Flags().BoolVar(&request.Force, "force", false, "give up the records that it holds in aggregates, for its files or in its inbox")
	return a.onFolder(command).locking().do(func(ctx context.Context, c *client.Client, args []string) error {
		request.Workflow = args[0]
		done, err := c.Reset(ctx, request)
		kept := "It had no state here."
		if done.SetAsideAs != "" {
			kept = fmt.Sprintf("Its state and history are kept under the name %s.", done.SetAsideAs)
		}
		return a.say(err, "The next run of %s reads and delivers everything. %s", args[0], kept)
	})
}
