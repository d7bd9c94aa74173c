package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/pkg/client"
)

// auditor prints the audit, and verifies each row on its way.
type auditor struct {
	*program
	*audit.Verification
	query     client.AuditGroupQuery
	json, csv bool
}

func (p *program) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "audit", Short: "Print the balance, and fail if a record is unaccounted for", Args: cobra.NoArgs,
		Example: "  weir audit --by day --workflow rate-calls --csv",
	}
	au := &auditor{program: p, Verification: audit.NewVerification()}
	placeFlags(command, &au.query.Place)
	command.Flags().StringVar(&au.query.By, "by", "batch", "a row for each batch, source, day or workflow")
	command.Flags().BoolVar(&au.query.Verify, "verify", false, "read the outputs again, and fail if one has been changed")
	command.Flags().BoolVar(&au.json, "json", false, "print each row as a JSON object")
	command.Flags().BoolVar(&au.csv, "csv", false, "print the rows as CSV")
	command.MarkFlagsMutuallyExclusive("json", "csv")
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) (err error) {
		if au.query.By == "batch" {
			err = au.printBatches(watchEach(c.Audits(ctx, au.query.AuditQuery), au.AddBatch))
		} else {
			err = au.printGroups(watchEach(c.AuditGroups(ctx, au.query), au.AddGroup))
		}
		if err != nil {
			return err
		}
		for thing, err := range c.Unsettled(ctx, au.query.Place) {
			if err != nil {
				return err
			}
			au.AddFault(thing)
		}
		for h, err := range c.Holdings(ctx, au.query.Place) {
			if err != nil {
				return err
			}
			fmt.Fprintf(p.stderr, "Still open: %s with %s of %s.\n", count(h.Records, "record", "records"), printable(h.Agent), printable(h.Workflow))
		}
		if au.query.Verify {
			fmt.Fprintf(p.stderr, "Outputs: %d unchanged, %d changed, %d no longer there.\n", au.Verdicts[audit.Same], au.Verdicts[audit.Changed], au.Verdicts[audit.Gone])
		}
		return au.Err()
	})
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
		return printCSV(au.program, groups, strings.Fields(header), cells)
	}
	return (&listing[client.AuditGroup]{au.program, au.json, strings.ToUpper(header), "No batch has been published.", cells}).print(groups)
}

func (au *auditor) printBatches(audits iter.Seq2[client.Audit, error]) error {
	if !au.csv {
		return (&listing[client.Audit]{au.program, au.json, "", "No batch has been published.", func(a client.Audit) []any { return []any{describeAudit(a)} }}).print(audits)
	}
	return printCSV(au.program, audits, strings.Fields("txn committed workflow context version run source from to xxh64 "+countColumns+" outputs cancelled fault corrects corrected_by reason"), func(a client.Audit) []any {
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

// csvCells keeps users' text from being run as a spreadsheet's formula.
func csvCells(cells []any) []string {
	texts := formatCells(cells)
	for i, text := range texts {
		if _, isNumber := cells[i].(json.Number); !isNumber && strings.IndexAny(text, "=+-@") == 0 {
			texts[i] = "'" + text
		}
	}
	return texts
}

func printCSV[T any](p *program, rows iter.Seq2[T, error], header []string, cells func(T) []any) error {
	out := csv.NewWriter(p.stdout)
	defer out.Flush()
	var names []any
	for _, name := range header {
		names = append(names, name)
	}
	err := out.Write(csvCells(names))
	for row, failure := range rows {
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
		err = out.Write(csvCells(cells(row)))
	}
	out.Flush()
	return cmp.Or(err, out.Error())
}

func describeAudit(a client.Audit) string {
	b := a.Balance.Total
	text := fmt.Sprintf("%d  %s  %s  in %d", a.TxnID, a.Committed.Format(time.RFC3339), nearby(a.Source), b.In)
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
	if a.Cancelled != "" {
		text += "; cancelled by " + a.Cancelled
	}
	text += describeCorrection(a.Correction)
	term("; %d since replayed", a.ECS.Replayed)
	term("; %d since discarded", a.ECS.Discarded)
	for _, more := range []string{pairs(a.Totals), a.Fault} {
		if more != "" {
			text += "; " + more
		}
	}
	return text
}

func (p *program) traceCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "trace KEY", Short: "Show where each record with a key came from, and where it went", Args: oneArgument("the value of the trace key"),
		Example: "  weir trace 1774519200.17",
	}
	var query client.TraceQuery
	placeFlags(command, &query.Place)
	const none = "No record has that key. It must be the whole value of the field that the format or the workflow names with trace."
	endings := newListing(p, command, "SOURCE TXN WORKFLOW END", none, func(e client.Ending) []any {
		workflow := fmt.Sprintf("%s@%d, run %d", e.Workflow, e.Version, e.Run)
		return []any{describePosition(e.Position), e.TxnID, strings.Replace(workflow, "@0,", ",", 1), describeEnding(e)}
	})
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, args []string) error {
		query.Key = args[0]
		return endings.printAll(c.Trace(ctx, query))
	})
}

func describePosition(p client.Position) string {
	if p.Line == 0 {
		return fmt.Sprint(nearby(p.Source), ", byte ", p.Offset)
	}
	return fmt.Sprint(nearby(p.Source), ":", p.Line)
}

func describeEnding(e client.Ending) string {
	text := fmt.Sprint(e.End, " by ", e.Agent)
	switch {
	case e.DuplicateOf != nil:
		text = fmt.Sprintf("a duplicate, at %s, of %s in batch %d", e.Agent, describePosition(*e.DuplicateOf), e.DuplicateOf.TxnID)
	case e.End == client.EndDuplicate:
		text = fmt.Sprintf("a duplicate, at %s, of a record that has another key or is outside this trace", e.Agent)
	case e.End == client.EndWaiting:
		text = "held by " + e.Agent + " for a later file"
	case e.Aggregate != "":
		text += " in " + e.Aggregate
	}
	for _, output := range e.Outputs {
		text += " to " + nearby(output)
	}
	if e.Entry != nil && e.End != client.EndRejected {
		text += ", but the receiver has refused a record of this line"
	}
	if e.Entry != nil {
		text += fmt.Sprintf(": ECS entry %d, %s, now %s", e.Entry.ID, e.Entry.Code, e.Entry.State)
	}
	text += describeCorrection(e.Correction)
	if e.Fields != nil {
		text += ": " + valueWords(&e.Fields)
	}
	return text
}

func describeCorrection(c *client.Correction) string {
	if c == nil {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("; corrects batch %d for %s: %s", c.Of, c.User, c.Reason), ": ")
}
