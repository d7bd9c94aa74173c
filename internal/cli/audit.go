package cli

import (
	"context"
	"fmt"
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
	sums      auditSums
	unsettled []string
}

func (p *program) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "audit", Short: "Print the balance, and fail if a record is unaccounted for", Args: cobra.NoArgs,
		Example: "  weir audit --by use_day --from 2026-11-01 --to 2026-11-30 --csv",
	}
	au := &auditor{program: p, Verification: audit.NewVerification(), sums: auditSums{}}
	placeFlags(command, &au.query.Place)
	command.Flags().StringVar(&au.query.By, "by", "batch", "a row for each batch, source, day (of the commit), use_day or workflow")
	command.Flags().BoolVar(&au.query.Verify, "verify", false, "read the outputs again, and fail if one has been changed")
	command.Flags().BoolVar(&au.json, "json", false, "print each row as a JSON object")
	command.Flags().BoolVar(&au.csv, "csv", false, "print the rows as CSV")
	command.MarkFlagsMutuallyExclusive("json", "csv")
	return p.onFolder(command).do(func(ctx context.Context, c *client.Client, _ []string) error {
		if au.query.By == byUseDay {
			keepToMonths(&au.query.Place)
		}
		workflows, err := au.survey(ctx, c)
		if err != nil {
			return err
		}
		if err := au.print(ctx, c, workflows.amounts()); err != nil {
			return err
		}
		for _, thing := range au.unsettled {
			au.AddFault(thing)
		}
		au.sayWhatIsLacking(workflows)
		for h, err := range c.Holdings(ctx, au.query.Place) {
			if err != nil {
				return err
			}
			fmt.Fprintf(p.stderr, "Still open: %s with %s of %s.\n", count(h.Records, "record", "records"), printable(h.Agent), printable(h.Workflow))
		}
		if err := p.tellErasures(ctx, c, au.query.Place); err != nil {
			return err
		}
		if au.query.Verify {
			fmt.Fprintf(p.stderr, "Outputs: %d unchanged, %d changed, %d no longer there.\n", au.Verdicts[audit.Same], au.Verdicts[audit.Changed], au.Verdicts[audit.Gone])
		}
		return au.Err()
	})
}

// survey reads what is unsettled, and returns the sums of the workflows. Both bear on how the rows are printed.
func (au *auditor) survey(ctx context.Context, c *client.Client) (auditSums, error) {
	for thing, err := range c.Unsettled(ctx, au.query.Place) {
		if err != nil {
			return nil, err
		}
		au.unsettled = append(au.unsettled, thing)
	}
	query := client.AuditGroupQuery{AuditQuery: client.AuditQuery{Place: au.query.Place}, By: "workflow"}
	if au.query.By == byUseDay {
		query.From, query.To = time.Time{}, time.Time{}
	}
	workflows := auditSums{}
	for g, err := range c.AuditGroups(ctx, query) {
		if err != nil {
			return nil, err
		}
		workflows.add(g)
	}
	return workflows, nil
}

// keepToMonths takes from one first of a month to another for whole months, as weir find does.
func keepToMonths(p *client.Place) {
	last := p.To.UTC().AddDate(0, 0, -1)
	if !p.From.IsZero() && p.From.UTC().Day() == 1 && last.Day() == 1 && last.After(p.From) {
		p.To = last
	}
}

// sayWhatIsLacking tells of what the amounts leave out. A workflow's row has that for any of its others.
func (au *auditor) sayWhatIsLacking(workflows auditSums) {
	for _, total := range workflows.rows() {
		if total.ECS.Open > 0 {
			fmt.Fprintf(au.stderr, "Still open: %s in ECS.\n", count(total.ECS.Open, "entry", "entries"))
		}
		if total.Unsummed > 0 && len(total.Amounts) > 0 {
			fmt.Fprintln(au.stderr, "The amounts lack some batches, which were delivered while their workflow listed none, or before weir added them up.")
		}
		for _, output := range total.MixedTotals {
			fmt.Fprintf(au.stderr, "The outputs have changed while an aggregate was open, so the amounts may lack or repeat some use of %s; see weir find --by output.\n", printable(output))
		}
	}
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
	for _, more := range []string{pairs(a.Amounts), pairs(a.Totals), a.Fault} {
		if more != "" {
			text += "; " + more
		}
	}
	return text
}
