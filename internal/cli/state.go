package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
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
	command := &cobra.Command{Use: "list", Short: "Print one line for each open aggregate or allowance", Args: cobra.NoArgs}
	var query client.AggregateQuery
	command.Flags().StringVar(&query.Workflow, "workflow", "", "only those of the workflow with this `name`")
	command.Flags().StringVar(&query.Key, "key", "", "only those whose key has this `value`, such as a customer's, with their present values")
	contextFlag(command, &query.Context)
	open := newListing(p, command, "WORKFLOW CONTEXT AGENT RECORDS DUE KEY", "No aggregate is open.", func(g client.Aggregate) []any {
		cells := []any{g.Workflow, g.Context, g.Agent, g.Records, g.Due, orDash(g.Key)}
		if query.Key == "" {
			return cells
		}
		return append(cells, cmp.Or(g.Unknown, valueWords(g.Values)))
	})
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		if query.Key != "" {
			open.header += " VALUES"
			return open.print(c.FindAggregates(ctx, query))
		} else if command.Flags().Changed("key") {
			return misuse{errors.New("--key needs a value")}
		}
		return open.print(openAggregates(ctx, c, query))
	})
}

// openAggregates ends with one that has no key for each holder, for the records that are in none.
func openAggregates(ctx context.Context, c *client.Client, query client.AggregateQuery) iter.Seq2[client.Aggregate, error] {
	return func(yield func(client.Aggregate, error) bool) {
		listed := map[client.Holder]int64{}
		for open, err := range c.FindAggregates(ctx, query) {
			listed[open.Holder] += open.Records
			if !yield(open, err) || err != nil {
				return
			}
		}
		for holding, err := range c.Holdings(ctx, client.Place{Workflow: query.Workflow, Context: query.Context}) {
			rest := client.Aggregate{Holder: holding.Holder, Records: holding.Records - listed[holding.Holder]}
			if (err != nil || rest.Records > 0) && !yield(rest, err) {
				return
			}
		}
	}
}

// valueWords formats a JSON object as NAME=VALUE words, in its own order.
func valueWords(object *json.RawMessage) string {
	if object == nil {
		return ""
	}
	var words []string
	fields := json.NewDecoder(bytes.NewReader(*object))
	for _, err := fields.Token(); err == nil && fields.More(); {
		var name json.Token
		var value json.RawMessage
		if name, err = fields.Token(); err == nil {
			err = fields.Decode(&value)
		}
		words = append(words, fmt.Sprintf("%s=%s", name, bytes.Trim(value, `"`)))
	}
	return strings.Join(words, " ")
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
