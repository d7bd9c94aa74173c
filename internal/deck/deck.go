// Package deck says what a carrier's new notice changes in a table, and what it would have cost on
// traffic that has been rated. It stores nothing, and knows nothing of how its report is shown.
package deck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/workflow"
)

// Report is what a notice does to a table.
type Report struct {
	Table  string `json:"table"`
	Notice string `json:"notice"`
	// Columns names the values of each change, in the table's order.
	Columns  []string                 `json:"columns"`
	Counts   map[table.ChangeKind]int `json:"counts"`
	Changes  []table.Change           `json:"changes"`
	Warnings []string                 `json:"warnings,omitempty"`
	// Cost is nil if the traffic cannot be read, and NoCost then says why.
	Cost   *Cost  `json:"cost,omitempty"`
	NoCost string `json:"no_cost,omitempty"`

	proposal *table.Proposal
}

// Kinds is the kinds of change, in the order in which a report counts them.
var Kinds = []table.ChangeKind{table.Raised, table.Lowered, table.Changed, table.Added, table.Removed}

// Diff compares a table of a workflow with what it becomes by the notice at a path. The
// name may be empty if only one table can be meant.
func Diff(ctx context.Context, w *workflow.Workflow, name, path string) (*Report, error) {
	t, err := chooseTable(w.Tables, name)
	if err != nil {
		return nil, err
	}
	arrived, err := writers.ReadFile(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("read the notice: %w", err)
	}
	content, err := t.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name(), err)
	}
	proposal, err := t.Propose(content, path, arrived)
	if err != nil {
		return nil, err
	}
	r := &Report{
		Table: t.Name(), Notice: path, Columns: t.ValueColumns(), Counts: map[table.ChangeKind]int{},
		Changes: proposal.Changes(), Warnings: proposal.Warnings, proposal: proposal,
	}
	for _, kind := range Kinds {
		r.Counts[kind] = 0
	}
	for _, change := range r.Changes {
		r.Counts[change.Kind]++
	}
	return r, nil
}

// chooseTable takes the only table, or else the only one with prefixes.
func chooseTable(tables []workflow.Table, name string) (workflow.Table, error) {
	var names []string
	for _, t := range tables {
		if t.Name() == name {
			return t, nil
		}
		names = append(names, t.Name())
	}
	decks := slices.DeleteFunc(slices.Clone(tables), func(t workflow.Table) bool { return len(tables) > 1 && !t.HasPrefix() })
	switch {
	case len(tables) == 0:
		return workflow.Table{}, refusal.Invalid("the workflow has no table")
	case name != "":
		return workflow.Table{}, refusal.Invalid("the workflow has no table %q%s", name, suggest.Hint(name, names))
	case len(decks) != 1:
		return workflow.Table{}, refusal.Invalid("the workflow has the tables %s; say which the notice is for with --table", strings.Join(names, ", "))
	}
	return decks[0], nil
}
