package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/pkg/client"
)

// auditor prints the audit, and keeps what is wrong in it.
type auditor struct {
	*app
	query     client.AuditGroupQuery
	json, csv bool

	faults   []error
	verdicts map[string]int64
}

// maxFaults is the most that are spelled out at the end.
const maxFaults = 20

func (a *app) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "audit", Short: "Print the balance, and fail if a record is unaccounted for", Args: cobra.NoArgs,
		Example: "  weir audit --by day --workflow rate-calls --csv",
	}
	au := &auditor{app: a, verdicts: map[string]int64{}}
	placeFlags(command, &au.query.Place)
	command.Flags().StringVar(&au.query.By, "by", "batch", "a row for each batch, source, day or workflow")
	command.Flags().BoolVar(&au.query.Verify, "verify", false, "read the outputs again, and fail if one has been changed")
	command.Flags().BoolVar(&au.json, "json", false, "print each row as a JSON object")
	command.Flags().BoolVar(&au.csv, "csv", false, "print the rows as CSV")
	command.MarkFlagsMutuallyExclusive("json", "csv")
	return a.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) (err error) {
		if au.query.By == "batch" {
			err = au.printBatches(watchEach(c.Audits(ctx, au.query.AuditQuery), au.examine))
		} else {
			err = au.printGroups(watchEach(c.AuditGroups(ctx, au.query), au.examineGroup))
		}
		if err != nil {
			return err
		}
		for thing, err := range c.Unsettled(ctx, au.query.Place) {
			if err != nil {
				return err
			}
			au.fault(thing, "%s")
		}
		for h, err := range c.Holdings(ctx, au.query.Place) {
			if err != nil {
				return err
			}
			fmt.Fprintf(a.stderr, "Still open: %s with %s of %s.\n", count(h.Records, "record", "records"), printable(h.Agent), printable(h.Workflow))
		}
		if au.query.Verify {
			fmt.Fprintf(a.stderr, "Outputs: %d unchanged, %d changed, %d no longer there.\n", au.verdicts["same"], au.verdicts["changed"], au.verdicts["gone"])
		}
		return errors.Join(au.faults...)
	})
}

func (au *auditor) fault(text, format string) {
	if text != "" && len(au.faults) < maxFaults {
		au.faults = append(au.faults, fmt.Errorf(format, text))
	}
}

func (au *auditor) examine(audit client.Audit) {
	au.fault(audit.Fault, fmt.Sprint("batch ", audit.TxnID, ": %s"))
	for _, output := range audit.Outputs {
		au.verdicts[output.Verdict]++
	}
}

func (au *auditor) examineGroup(group client.AuditGroup) {
	au.fault(group.Fault, "%s")
	for verdict, outputs := range group.Verdicts {
		au.verdicts[verdict] += outputs
	}
}

const countColumns = "in created resumed out filtered duplicates errors aggregated deferred ecs_open ecs_replayed ecs_discarded totals"

func countCells(b client.Balance, ecs client.Fates, totals map[string]string) []any {
	return []any{b.In, b.Created, b.Resumed, b.Out, b.Filtered, b.Duplicates, b.Errors, b.Aggregated, b.Deferred, ecs.Open, ecs.Replayed, ecs.Discarded, pairs(totals)}
}

func (au *auditor) printGroups(groups iter.Seq2[client.AuditGroup, error]) error {
	header := au.query.By + " batches cancelled " + countColumns
	cells := func(g client.AuditGroup) []any {
		return append([]any{g.Key, g.Batches, g.Cancelled}, countCells(g.Balance, g.ECS, g.Totals)...)
	}
	if au.csv {
		return printCSV(au.app, groups, header, cells)
	}
	return (&listing[client.AuditGroup]{au.app, au.json, strings.ToUpper(header), "No batch has been published.", cells}).print(groups)
}

func (au *auditor) printBatches(audits iter.Seq2[client.Audit, error]) error {
	if !au.csv {
		return (&listing[client.Audit]{au.app, au.json, "", "No batch has been published.", func(a client.Audit) []any { return []any{describeAudit(a)} }}).print(audits)
	}
	return printCSV(au.app, audits, "txn committed workflow context version run source from to xxh64 "+countColumns+" outputs cancelled fault corrects corrected_by reason", func(a client.Audit) []any {
		var outputs []string
		for _, output := range a.Outputs {
			outputs = append(outputs, strings.TrimSpace(output.SHA256+" "+output.Location))
		}
		cells := []any{a.TxnID, a.Committed, a.Workflow, a.Context, a.Version, a.Run, a.Source, a.From, a.To, a.XXH64}
		cells = append(append(cells, countCells(a.Balance.Total, a.ECS, a.Totals)...), strings.Join(outputs, "; "), a.Cancelled, a.Fault)
		if c := a.Correction; c != nil {
			return append(cells, c.Of, c.User, c.Reason)
		}
		return append(cells, "", "", "")
	})
}

// printCSV keeps users' text from being run as a spreadsheet's formula.
func printCSV[T any](a *app, rows iter.Seq2[T, error], header string, cells func(T) []any) error {
	out := csv.NewWriter(a.stdout)
	defer out.Flush()
	err := out.Write(strings.Fields(header))
	for row, failure := range rows {
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
		texts := spell(cells(row))
		for i, text := range texts {
			if strings.IndexAny(text, "=+-@") == 0 {
				texts[i] = "'" + text
			}
		}
		err = out.Write(texts)
	}
	out.Flush()
	return cmp.Or(err, out.Error())
}

func describeAudit(audit client.Audit) string {
	b := audit.Balance.Total
	text := fmt.Sprintf("%d  %s  %s  in %d", audit.TxnID, audit.Committed.Format(time.RFC3339), nearby(audit.Source), b.In)
	term := func(format string, n int64) {
		if n != 0 {
			text += fmt.Sprintf(format, n)
		}
	}
	term(" + created %d", b.Created)
	term(" + resumed %d", b.Resumed)
	text += fmt.Sprint(" = out ", b.Out)
	term(" + filtered %d", b.Filtered)
	term(" + duplicates %d", b.Duplicates)
	term(" + errors %d", b.Errors)
	term(" + aggregated %d", b.Aggregated)
	term(" + deferred %d", b.Deferred)
	if audit.Cancelled != "" {
		text += "; cancelled by " + audit.Cancelled
	}
	text += describeCorrection(audit.Correction)
	term("; %d since replayed", audit.ECS.Replayed)
	term("; %d since discarded", audit.ECS.Discarded)
	for _, more := range []string{pairs(audit.Totals), audit.Fault} {
		if more != "" {
			text += "; " + more
		}
	}
	return text
}
