package cli

import (
	"maps"
	"slices"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/client"
)

// auditSums adds up the rows that are printed, so that their total is theirs also while batches commit.
// It holds a total for each context, since records of a test must not be added to those that are billed.
type auditSums map[string]*client.AuditGroup

func (all auditSums) add(row client.AuditGroup) {
	total := all[row.Context]
	if total == nil {
		total = &client.AuditGroup{Key: "total", Context: row.Context, Closed: true, Totals: map[string]string{}}
		total.Amounts = map[string]string{}
		if row.Context != batch.DefaultContext {
			total.Key += "@" + row.Context
		}
		all[row.Context] = total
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
	addNumbers(total.Totals, row.Totals)
	addNumbers(total.Amounts, row.Amounts)
}

func (all auditSums) addBatch(a client.Audit) {
	all.add(client.AuditGroup{Context: a.Context, Balance: a.Balance.Total, Totals: a.Totals, ECS: a.ECS, Delivered: a.Delivered})
}

func addNumbers(sums, terms map[string]string) {
	for name, term := range terms {
		sum, _ := udecimal.Parse(sums[name]) // none is zero
		more, _ := udecimal.Parse(term)      // the server has written it
		sums[name] = sum.Add(more).String()
	}
}

func (all auditSums) rows() (rows []client.AuditGroup) {
	for _, context := range slices.Sorted(maps.Keys(all)) {
		rows = append(rows, *all[context])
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

// open returns how many entries wait in ECS, and whether the amounts lack a batch.
func (all auditSums) open() (entries int64, unsummed bool) {
	for _, total := range all {
		entries += total.ECS.Open
		unsummed = unsummed || total.Unsummed > 0
	}
	return entries, unsummed
}
