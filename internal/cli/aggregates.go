package cli

import (
	"context"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/pkg/client"
)

func (p *program) aggregatesCommand() *cobra.Command {
	return group("aggregates", "See and close the aggregates that are open", p.aggregatesListCommand(), p.flushCommand())
}

func (p *program) aggregatesListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "Print one line for each open aggregate", Args: cobra.NoArgs}
	var place client.Place
	command.Flags().StringVar(&place.Workflow, "workflow", "", "only those of the workflow with this `name`")
	contextFlag(command, &place.Context)
	open := newListing(p, command, "WORKFLOW CONTEXT AGENT RECORDS DUE KEY", "No aggregate is open.", func(g client.Aggregate) []any {
		return []any{g.Workflow, g.Context, g.Agent, g.Records, g.Due, orDash(g.Key)}
	})
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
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

func (p *program) flushCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "flush NAME", Short: "Close all of a workflow's aggregates and files now, due or not", Args: oneArgument("the workflow's name"),
	}
	r := newResult(p.onFolder(command))
	r.title, r.idle = "flush", "flush: nothing is open\n"
	var request client.Flush
	contextFlag(command, &request.Context)
	dir := command.Flags().String("dir", "", "the workflow's `folder`, if that has moved")
	command.RunE = action(func(ctx context.Context, args []string) error {
		request.Workflow = args[0]
		onServer := func(c *client.Client) error {
			if *dir != "" {
				return misuse{errors.New("a server flushes through the version of the latest run; leave out --dir")}
			}
			started, err := c.Flush(ctx, request)
			if err != nil {
				return err
			}
			return r.await(ctx, c, started)
		}
		err := r.either(ctx, onServer, func() error {
			return r.of(ctx, func(m *app.Machine) error { return m.Flush(ctx, request, p.folder(*dir)) })
		})
		if err == nil && r.State == client.DoneWithWarnings && r.Held > 0 { // it could not close everything
			return errReported
		}
		return err
	})
	return command
}
