package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/pkg/client"
)

const (
	byUseDay  = "use_day"
	noBatches = "No batch has been published."

	countColumns = "in created resumed out filtered duplicates errors aggregated deferred ecs_open ecs_replayed ecs_discarded totals"
)

func countCells(b client.Balance, ecs client.Fates, totals map[string]string) []any {
	return []any{b.In, b.Created, b.Resumed, b.Out, b.Filtered, b.Duplicates, b.Errors, b.Aggregated, b.Deferred, ecs.Open, ecs.Replayed, ecs.Discarded, pairs(totals)}
}

// withAmounts returns the names of some columns, and then of those for what was delivered.
func withAmounts(columns string, amounts []string) []string {
	own := strings.Fields(columns + " delivered")
	header := slices.Clone(own)
	for _, name := range amounts {
		if slices.Contains(own, name) {
			name = "amount_" + name
		}
		header = append(header, name)
	}
	return header
}

func amountCells(d client.Delivered, amounts []string) []any {
	cells := []any{json.Number(strconv.FormatInt(d.Records, 10))}
	for _, name := range amounts {
		cells = append(cells, json.Number(cmp.Or(d.Amounts[name], "0")))
	}
	return cells
}

// print is given the names of the amounts, since there may be too many batches to hold until their header is known.
func (au *auditor) print(ctx context.Context, c *client.Client, amounts []string) error {
	if au.query.By != "batch" {
		return au.printGroups(watchEach(c.AuditGroups(ctx, au.query), au.AddGroup))
	}
	audits := watchEach(watchEach(c.Audits(ctx, au.query.AuditQuery), au.AddBatch), au.sums.addBatch)
	if !au.csv {
		return (&listing[client.Audit]{au.program, au.json, "", noBatches, func(a client.Audit) []any { return []any{describeAudit(a)} }}).print(audits)
	}
	return au.printBatchesAsCSV(audits, amounts)
}

func (au *auditor) printGroups(groups iter.Seq2[client.AuditGroup, error]) error {
	var rows []client.AuditGroup
	for g, err := range groups {
		if err != nil {
			return err
		}
		au.sums.add(g)
		rows = append(rows, g)
	}
	for _, total := range au.sums.rows() {
		total.Closed = total.Closed && len(au.unsettled) == 0 // what is missing has no row
		if !au.json {
			rows = append(rows, total)
		}
	}
	amounts, columns := au.sums.amounts(), " batches cancelled "+countColumns
	if au.query.By == byUseDay {
		columns = ""
	}
	header := withAmounts(au.query.By+columns+" closed", amounts)
	cells := func(g client.AuditGroup) []any {
		own := []any{g.Key}
		if columns != "" {
			own = slices.Concat(own, []any{g.Batches, g.Cancelled}, countCells(g.Balance, g.ECS, g.Totals))
		}
		return slices.Concat(own, []any{g.Closed}, amountCells(g.Delivered, amounts))
	}
	if au.csv {
		return printCSV(au.program, each(rows), header, cells)
	}
	return (&listing[client.AuditGroup]{au.program, au.json, strings.ToUpper(strings.Join(header, " ")), noBatches, cells}).print(each(rows))
}

func (au *auditor) printBatchesAsCSV(audits iter.Seq2[client.Audit, error], amounts []string) error {
	header := withAmounts("txn committed workflow context version run source from to xxh64 "+countColumns+" outputs cancelled fault corrects corrected_by reason", amounts)
	rows := func(yield func([]any, error) bool) {
		for a, err := range audits {
			if !yield(append(batchCells(a), amountCells(a.Delivered, amounts)...), err) {
				return
			}
		}
		for _, total := range au.sums.rows() {
			cells := slices.Concat([]any{total.Key}, blanks(9), countCells(total.Balance, total.ECS, total.Totals), blanks(6), amountCells(total.Delivered, amounts))
			if !yield(cells, nil) {
				return
			}
		}
	}
	if err := printCSV(au.program, rows, header, func(cells []any) []any { return cells }); err != nil {
		return err
	}
	if !slices.Equal(au.sums.amounts(), amounts) {
		return errors.New("a batch with a new amount has committed meanwhile, so a column is missing; print the audit again")
	}
	return nil
}

func batchCells(a client.Audit) []any {
	var outputs []string
	for _, output := range a.Outputs {
		outputs = append(outputs, strings.TrimSpace(output.SHA256+" "+output.Location))
	}
	cells := []any{a.TxnID, a.Committed, a.Workflow, a.Context, a.Version, a.Run, a.Source, a.From, a.To, a.XXH64}
	cells = append(cells, countCells(a.Balance.Total, a.ECS, a.Totals)...)
	cells = append(cells, strings.Join(outputs, "; "), a.Cancelled, a.Fault)
	if c := a.Correction; c != nil {
		return append(cells, c.Of, c.User, c.Reason)
	}
	return append(cells, blanks(3)...)
}

func blanks(n int) []any { return slices.Repeat([]any{""}, n) }
