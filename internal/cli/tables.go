package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// tablePatience is how long a command waits for the writers of its tables.
const tablePatience = time.Minute

func (a *app) tablesCommand() *cobra.Command {
	return group("tables", "See and accept the lookup tables that seem cut short", a.refusedTablesCommand(), a.acceptTableCommand())
}

func (a *app) refusedTablesCommand() *cobra.Command {
	command := &cobra.Command{Use: "refused", Short: "List the tables that are refused, and what each has lost", Args: cobra.NoArgs}
	refused := newListing(a, command, "ID WORKFLOW CONTEXT SINCE REASON", "No table is refused.", func(r client.RefusedTable) []any {
		return []any{r.ID, r.Workflow, r.Context, r.Time, r.Reason}
	})
	return a.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		return refused.print(c.RefusedTables(ctx))
	})
}

func (a *app) acceptTableCommand() *cobra.Command {
	command := &cobra.Command{Use: "accept ID", Short: "Let runs use a table as it was refused", Args: oneArgument("the ID in the refusal")}
	return a.onFolder(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		accepted, err := c.AcceptTable(ctx, args[0])
		return a.say(err, "Accepted the table %s of %s. A run that watches goes on by itself; give any other command again.", accepted.Table, accepted.Workflow)
	})
}

// awaitTables waits longer for a table's writer than a request to a server may, and ends at
// Ctrl-C. It leaves any other fault of a file to whoever reads that.
func awaitTables(ctx context.Context, w *workflow.Workflow) error {
	deadline := time.Now().Add(tablePatience)
	for _, t := range w.Tables {
		if t.Queried || t.Copied {
			continue
		}
		err := writers.Await(ctx, t.Path)
		for errors.Is(err, writers.ErrUnfinished) && time.Now().Before(deadline) {
			err = writers.Await(ctx, t.Path)
		}
		if errors.Is(err, writers.ErrUnfinished) {
			return fmt.Errorf("table %s: %w", t.Name(), err)
		}
		if err != nil && ctx.Err() != nil {
			return context.Canceled
		}
	}
	return nil
}
