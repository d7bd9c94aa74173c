package cli

import (
	"maps"
	"slices"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/client"
)

// auditSums adds up the rows that are printed, so that their total is theirs also while batches commit.
// Rows that are apart from what is billed have totals of their own.
type auditSums map[string]*client.AuditGroup

func (all auditSums) add(row client.AuditGroup) {
	total := all[row.Apart]
	if total == nil {
		total = &client.AuditGroup{Key: "total" + row.Apart, Closed: true, Totals: map[string]string{}}
		total.Amounts = map[string]string{}
		all[row.Apart] = total
	}
	total.Batches += row.Batches
	total.Cancelled += row.Cancelled
	(*batch.Balance)(&total.Balance).Add(batch.Balance(row.Balance))
	total.ECS.Open += row.ECS.Open
	total.ECS.Replayed += row.ECS.Replayed
	total.ECS.Discarded += row.ECS.Discarded
	total.Records += row.Records
	total.Unsummed += row.Unsummed
	total.Closed = total.Closed && row.Closed
	total.MixedTotals = slices.Compact(slices.Sorted(slices.Values(slices.Concat(total.MixedTotals, row.MixedTotals))))
	addNumbers(total.Totals, row.Totals)
	addNumbers(total.Amounts, row.Amounts)
}

func (all auditSums) addBatch(a client.Audit) {
	all.add(client.AuditGroup{Apart: audit.ApartMark(a.Workflow, a.Context), Balance: a.Balance.Total, Totals: a.Totals, ECS: a.ECS, Delivered: a.Delivered})
}

func addNumbers(sums, terms map[string]string) {
	for name, term := range terms {
		sum, _ := udecimal.Parse(sums[name]) // none is zero
		more, _ := udecimal.Parse(term)      // the server has written it
		sums[name] = sum.Add(more).String()
	}
}

func (all auditSums) rows() (rows []client.AuditGroup) {
	for _, apart := range slices.Sorted(maps.Keys(all)) {
		rows = append(rows, *all[apart])
	}
	return rows
}

// amounts returns the names of all, in order.
func (all auditSums) amounts() (names []string) {
	for _, total := range all {
		names = slices.AppendSeq(names, maps.Keys(total.Amounts))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
