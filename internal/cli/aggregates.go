package cli

import (
	"context"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

func (a *app) aggregatesCommand() *cobra.Command {
	return group("aggregates", "See and close the aggregates that are open", a.aggregatesListCommand(), a.flushCommand())
}

func (a *app) aggregatesListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Print one line for each open aggregate", Args: cobra.NoArgs}
	var place client.Place
	command.Flags().StringVar(&place.Workflow, "workflow", "", "only those of the workflow with this `name`")
	contextFlag(command, &place.Context)
	open := newListing(a, command, "WORKFLOW CONTEXT AGENT RECORDS DUE KEY", "No aggregate is open.", func(g client.Aggregate) []any {
		return []any{g.Workflow, g.Context, g.Agent, g.Records, g.Due, orDash(g.Key)}
	})
	return a.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		return open.print(openAggregates(ctx, c, place))
	})
}

// openAggregates ends each holder's with one that has no key, for the records that are in none.
func openAggregates(ctx context.Context, c *client.Client, place client.Place) iter.Seq2[client.Aggregate, error] {
	return func(yield func(client.Aggregate, error) bool) {
		for holding, err := range c.Holdings(ctx, place) {
			if err != nil {
				yield(client.Aggregate{}, err)
				return
			}
			for open, err := range c.Aggregates(ctx, holding.Holder) {
				holding.Records -= open.Records
				if !yield(open, err) {
					return
				}
			}
			if holding.Records > 0 && !yield(client.Aggregate{Holder: holding.Holder, Records: holding.Records}, nil) {
				return
			}
		}
	}
}

func (a *app) flushCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "flush NAME", Short: "Close all of a workflow's aggregates and files now, due or not", Args: oneArgument("the workflow's name"),
	}
	r := &replayer{result: newResult(a.onFolder(command))}
	request := client.Flush{}
	r.title, r.idle = "flush", "flush: nothing is open\n"
	contextFlag(command, &request.Context)
	command.Flags().StringVar(&r.folder, "dir", "", "the workflow's `folder`, if that has moved")
	command.RunE = action(func(ctx context.Context, args []string) error {
		request.Workflow = args[0]
		switch c, err := r.connect(); {
		case err != nil:
			return err
		case c != nil && r.folder != "":
			return misuse{errors.New("a server flushes through the version of the latest run; leave out --dir")}
		case c != nil:
			started, err := c.Flush(ctx, request)
			if err != nil {
				return err
			}
			return r.unlessStuck(r.await(ctx, c, started))
		}
		if err := r.requireData(ctx); err != nil {
			return err
		}
		return r.unlessStuck(r.of(ctx, r.data, func(m *machine) error {
			plan, err := m.control.PlanFlush(ctx, request)
			if err != nil {
				return err
			}
			return r.carryOut(ctx, m, plan)
		}))
	})
	return command
}

// unlessStuck fails a flush that could not close everything.
func (r *result) unlessStuck(err error) error {
	if err == nil && r.State == client.DoneWithWarnings && r.Held > 0 {
		return errReported
	}
	return err
}
