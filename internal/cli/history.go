package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/services/control"
)

func (a *app) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "Print the balance of every batch, and fail if a record is unaccounted for",
		Args:  cobra.NoArgs,
	}
	var data string
	var asJSON bool
	dataFlag(command, &data)
	command.Flags().BoolVar(&asJSON, "json", false, "print each batch as a JSON object")
	command.RunE = action(func(ctx context.Context, _ []string) error {
		var total control.Summary
		var unbalanced error
		err := readStore(ctx, data, func(from store.Store) error {
			return printLines(a, from.Audits(ctx, 0), "No batch has committed.", func(audit store.Audit) (any, error) {
				total.Add(audit)
				if err := audit.Balance.Check(); err != nil && unbalanced == nil {
					unbalanced = fmt.Errorf("batch %d: %w", audit.TxnID, err)
				}
				if asJSON {
					return audit, nil
				}
				return describeAudit(audit), nil
			})
		})
		if waiting := total.Deferred - total.Resumed; waiting != 0 && unbalanced == nil {
			unbalanced = fmt.Errorf("%s deferred and not yet followed up; run the workflow again", count(waiting, "record is", "records are"))
		}
		return cmp.Or(err, unbalanced)
	})
	return command
}

func describeAudit(audit store.Audit) string {
	b := audit.Balance.Total
	text := fmt.Sprintf("%d  %s  %s  in %d", audit.TxnID, audit.Committed.Format(time.RFC3339), nearby(audit.Source), b.In)
	term := func(label string, n int64) {
		if n != 0 {
			text += fmt.Sprintf(" + %s %d", label, n)
		}
	}
	term("created", b.Created)
	term("resumed", b.Resumed)
	text += fmt.Sprint(" = out ", b.Out)
	term("filtered", b.Filtered)
	term("duplicates", b.Duplicates)
	term("errors", b.Errors)
	term("deferred", b.Deferred)
	if audit.Cancelled != "" {
		text += "; cancelled by " + audit.Cancelled
	}
	return printable(text)
}

func (a *app) eventsCommand() *cobra.Command {
	command := &cobra.Command{Use: "events", Short: "Print the warnings and messages of earlier runs", Args: cobra.NoArgs}
	var data string
	dataFlag(command, &data)
	command.RunE = action(func(ctx context.Context, _ []string) error {
		return readStore(ctx, data, func(from store.Store) error {
			return printLines(a, from.Events(ctx), "There are no events.", func(event store.Event) (any, error) {
				return fmt.Sprintf("%s  %s  %s", event.Time.Format(time.RFC3339), event.Scope.Workflow(), describeEvent(event)), nil
			})
		})
	})
	return command
}
