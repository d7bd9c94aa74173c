package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

func (a *app) runListing(command *cobra.Command, ifNone string) *listing[client.Run] {
	return newListing(a, command, "ID NAME WORKFLOW CONTEXT STATE STARTED ENDED IN OUT ERRORS MESSAGE", ifNone, func(r client.Run) []any {
		return []any{r.ID, r.Name, strings.TrimSuffix(fmt.Sprint(r.Workflow, "@", r.Version), "@0"), r.Context, r.State, r.Started, r.Ended, r.In, r.Out, r.Errors, oneLine(r.Message)}
	})
}

func (a *app) runsCommand() *cobra.Command {
	command := &cobra.Command{Use: "runs", Short: "List runs", Args: cobra.NoArgs}
	var query client.RunQuery
	placeFlags(command, &query.Place)
	command.Flags().StringVar((*string)(&query.State), "state", "", "only those in this `state`")
	command.Flags().StringVar(&query.Keyword, "keyword", "", "only those with this `keyword`")
	runs := a.runListing(command, "There are no such runs.")
	return a.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error { return runs.print(c.Runs(ctx, query)) })
}

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status ID...", Short: "Print the state and the balance of runs", Args: cobra.MinimumNArgs(1)}
	t := a.onEither(command)
	result := newResult(t)
	return t.do(func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseIDs("a run", args)
		for i, id := range ids {
			if i > 0 && !result.json {
				fmt.Fprintln(a.stdout)
			}
			if result.Run, err = c.Status(ctx, id); err == nil {
				err = result.print(ctx, c)
			}
			if err != nil {
				return err
			}
		}
		return err
	})
}

func (a *app) stopCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "stop ID", Short: "Have a run take no more sources, and wait for its batches to end", Args: oneArgument("the run's ID"),
	}
	t, how := a.onServer(command), client.Stop{}
	result := newResult(t)
	command.Flags().BoolVar(&how.Now, "now", false, "roll back the batches under way, rather than finish them")
	return t.do(withID("a run", func(ctx context.Context, c *client.Client, id int64) error {
		stopping, err := c.Stop(ctx, id, how)
		result.endless = true
		if err != nil {
			return err
		}
		return result.await(ctx, c, stopping)
	}))
}

func (a *app) restartCommand() *cobra.Command {
	command := &cobra.Command{Use: "restart ID", Short: "Have a run that is in error or waiting go on", Args: oneArgument("the run's ID")}
	t, how := a.onServer(command), client.Restart{Vars: varFlag(command)}
	result, wait := newResult(t), waitFlag(command)
	command.Flags().BoolVar(&how.ResetParams, "reset-params", false, "return the variables that are not given to their defaults")
	return t.do(withID("a run", func(ctx context.Context, c *client.Client, id int64) error {
		restarted, err := c.Restart(ctx, id, how)
		if err != nil {
			return err
		}
		return result.follow(ctx, c, restarted, *wait)
	}))
}

func (a *app) cleanStaleCommand() *cobra.Command {
	command := &cobra.Command{Use: "clean-stale", Short: "Make errors of the runs whose process is gone", Args: cobra.NoArgs}
	t := a.onEither(command)
	cleaned := newListing(a, command, "", "No run is stale.", func(r client.Run) []any {
		return []any{fmt.Sprintf("Run %d of %s was stale, and is now an error.", r.ID, r.Workflow)}
	})
	onServer := t.do(func(ctx context.Context, c *client.Client, _ []string) error {
		return cleaned.printAll(c.CleanStale(ctx))
	}).RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if t.data == "" {
			return onServer(command, args)
		}
		return action(func(ctx context.Context, _ []string) error {
			if err := requireData(t.data); err != nil {
				return err
			}
			return a.onMachine(ctx, t.data, func(m *machine) error { return cleaned.printAll(m.abandoned, nil) })
		})(command, args)
	}
	return command
}

func orDash[T comparable](value T) any {
	if value == *new(T) {
		return "-"
	}
	return value
}
