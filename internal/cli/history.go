package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/client"
)

func (a *app) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit",
		Short: "Print the balance of every batch, and fail if a record is unaccounted for",
		Args:  cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "print each batch as a JSON object")
	command.RunE = a.reading(targetFlags(command), func(ctx context.Context, from history) error {
		// The ledger is asked first, so that a batch which moves on meanwhile is in the audit.
		batches, err := from.Batches(ctx)
		if err != nil {
			return err
		}
		unaudited := map[int64]client.Batch{}
		for _, batch := range batches {
			if batch.Step == string(ledger.Committed) {
				unaudited[batch.TxnID] = batch
			}
		}
		var waiting int64
		var fault error
		err = printLines(a, from.Audits(ctx), "No batch has been published.", func(audit client.Audit) any {
			delete(unaudited, audit.TxnID)
			if waiting += audit.Balance.Total.Deferred - audit.Balance.Total.Resumed; audit.Fault != "" && fault == nil {
				fault = fmt.Errorf("batch %d: %s", audit.TxnID, audit.Fault)
			}
			if *asJSON {
				return audit
			}
			return describeAudit(audit)
		})
		const remedy = "unless a run is under way, run the workflow again"
		for _, batch := range batches {
			if _, found := unaudited[batch.TxnID]; found {
				return cmp.Or(err, fault, fmt.Errorf("batch %d, of %s, has committed but is not published yet; %s", batch.TxnID, nearby(batch.Source), remedy))
			}
		}
		if waiting != 0 {
			return cmp.Or(err, fault, fmt.Errorf("%s deferred and not yet followed up; %s", count(waiting, "record is", "records are"), remedy))
		}
		return cmp.Or(err, fault)
	})
	return command
}

func describeAudit(audit client.Audit) string {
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
	if audit.Fault != "" {
		text += "; " + audit.Fault
	}
	return printable(text)
}

func (a *app) eventsCommand() *cobra.Command {
	command := &cobra.Command{Use: "events", Short: "Print the warnings and messages of runs", Args: cobra.NoArgs}
	command.RunE = a.reading(targetFlags(command), func(ctx context.Context, from history) error {
		return printLines(a, from.Events(ctx), "There are no events.", func(e client.Event) any {
			return fmt.Sprintf("%s  %s  %s", e.Time.Format(time.RFC3339), cmp.Or(e.Workflow, "-"), describeEvent(e.Level, e.Agent, e.Message))
		})
	})
	return command
}
