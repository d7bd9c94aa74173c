package cli

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/app"
	"github.com/weir/weir/pkg/client"
)

func (p *program) sourcesCommand() *cobra.Command {
	command := &cobra.Command{Use: "sources", Short: "Show how far each source has come, and what it waits for", Args: cobra.NoArgs}
	var query client.SourceQuery
	command.Flags().StringVar(&query.Workflow, "workflow", "", "only those of the workflow with this `name`")
	command.Flags().BoolVar(&query.All, "all", false, "also those that are done")
	sources := newListing(p, command, "WORKFLOW SOURCE POSITION STEP TXN HOLDER AGE WAITING-FOR", "No source is under way or waiting.", func(s client.Source) []any {
		return []any{s.Workflow, nearby(s.Name), s.Position, s.Step, orDash(s.TxnID), orDash(s.Holder), time.Since(s.Since).Round(time.Second), s.WaitingFor}
	})
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		return sources.print(c.Sources(ctx, query))
	})
}

func (p *program) cancelCommand() *cobra.Command {
	command := &cobra.Command{Use: "cancel TXN", Short: "Send a batch that has not committed to ECS, whole", Args: oneArgument("the batch's TxnID")}
	return p.onEither(command).locking().do(withID("a batch", func(ctx context.Context, c *client.Client, txnID int64) error {
		return p.say(c.Cancel(ctx, txnID), "Batch %d goes to ECS as soon as a run has it.", txnID)
	}))
}

func (p *program) resolveCommand() *cobra.Command {
	command := &cobra.Command{Use: "resolve TXN", Short: "Say whether an output that weir cannot find was received", Args: oneArgument("the batch's TxnID")}
	var how client.Resolution
	command.Flags().BoolVar(&how.Received, "received", false, "the receiver has had it")
	command.Flags().Bool("lost", false, "the receiver has not had it, so deliver it again")
	command.MarkFlagsOneRequired("received", "lost")
	command.MarkFlagsMutuallyExclusive("received", "lost")
	return p.onFolder(command).locking().do(withID("a batch", func(ctx context.Context, c *client.Client, txnID int64) error {
		return p.say(c.Resolve(ctx, txnID, how), "Batch %d goes on as soon as a run has it.", txnID)
	}))
}

func (p *program) dismissCommand() *cobra.Command {
	command := &cobra.Command{Use: "dismiss SOURCE...", Short: "Say that unread sources need not be read, so that the audit can close", Args: cobra.MinimumNArgs(1)}
	var d client.Dismissal
	command.Flags().StringVar(&d.Workflow, "workflow", "", "only those of the workflow with this `name`")
	contextFlag(command, &d.Context)
	command.Flags().StringVar(&d.Reason, "reason", "", "`why`, for the events")
	_ = command.MarkFlagRequired("reason") // it has just been made
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, sources []string) error {
		for _, source := range sources {
			d.Source = sourceName(source)
			if err := p.say(c.Dismiss(ctx, d), "%s is dismissed.", printable(source)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *program) tablesCommand() *cobra.Command {
	return group("tables", "See and accept the lookup tables that seem cut short", p.refusedTablesCommand(), p.acceptTableCommand())
}

func (p *program) refusedTablesCommand() *cobra.Command {
	command := &cobra.Command{Use: "refused", Short: "List the tables that are refused, and what each has lost", Args: cobra.NoArgs}
	refused := newListing(p, command, "ID WORKFLOW CONTEXT SINCE REASON", "No table is refused.", func(r client.RefusedTable) []any {
		return []any{r.ID, r.Workflow, r.Context, r.Time, r.Reason}
	})
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		return refused.print(c.RefusedTables(ctx))
	})
}

func (p *program) acceptTableCommand() *cobra.Command {
	command := &cobra.Command{Use: "accept ID", Short: "Let runs use a table as it was refused", Args: oneArgument("the ID in the refusal")}
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		accepted, err := c.AcceptTable(ctx, args[0])
		return p.say(err, "Accepted the table %s of %s. A run that watches goes on by itself; give any other command again.", accepted.Table, accepted.Workflow)
	})
}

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
	return withWork(command, func(ctx context.Context, args []string) error {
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
}
