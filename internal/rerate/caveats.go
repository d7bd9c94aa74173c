package rerate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
)

// Caveat is something that a correction would leave as it is, though it may be wrong.
type Caveat struct {
	Agent, Message string
	// InECS means that it is about the records that the agent has sent there.
	InECS bool
}

// Event returns the warning of a caveat.
func (d Caveat) Event() batch.Event {
	return batch.Event{Type: batch.TypeFailure, Level: batch.Warning, Agent: d.Agent, Message: d.Message}
}

func (r Rating) isForced() bool { return r.Run.Rerate != nil && r.Run.Rerate.Force }

// changedTables names those that are not as the batch last saw them.
func (r Rating) changedTables() (names []string) {
	for name, checksum := range r.Run.Tables {
		if r.Latest().Tables[name] != checksum {
			names = append(names, r.Run.Workflow.NamesOfTable(name)...)
		}
	}
	return names
}

// relevant returns the caveats that matter. One of those refuses a correction that is not forced.
func (r Rating) relevant(ctx context.Context, caveats []Caveat) (left []Caveat, _ error) {
	for _, caveat := range caveats {
		if caveat.InECS {
			if discarded, err := r.areDiscarded(ctx, caveat.Agent); err != nil {
				return nil, err
			} else if discarded {
				continue
			}
		}
		if err := Refusal(&r.Run.Run, caveat); err != nil {
			return nil, err
		}
		left = append(left, caveat)
	}
	return left, nil
}

// areDiscarded reports whether all of the batch's entries from an agent have been discarded.
func (r Rating) areDiscarded(ctx context.Context, agent string) (bool, error) {
	var discarded, others int
	for _, audit := range r.History {
		for tally, states := range map[*int][]batch.EntryState{&discarded: {batch.EntryDiscarded}, &others: {batch.EntryOpen, batch.EntryReplayed}} {
			counts, err := r.Store.CountEntries(ctx, store.Filter{TxnID: audit.TxnID, Agent: agent, States: states})
			*tally += len(counts)
			if err != nil {
				return false, err
			}
		}
	}
	return discarded > 0 && others == 0, nil
}

// CaveatOnResults returns a caveat if an agent after an aggregate has read another table than the run's, at any
// time since the first of the chosen batches. It returns nil if none has.
func CaveatOnResults(ctx context.Context, from store.Store, r *run.Run) (*Caveat, error) {
	readers := map[string]string{}
	for table := range r.Tables {
		if reader := readerAfterAggregates(r.Workflow.Plan, r.Workflow.NamesOfTable(table)); reader != "" {
			readers[table] = reader
		}
	}
	if len(readers) == 0 {
		return nil, nil
	}
	for first, err := range Chosen(ctx, from, r.Scope, r.Rerate) {
		if err != nil {
			return nil, err
		}
		for audit, err := range from.Audits(ctx, store.AuditFilter{Place: store.PlaceOf(r.Scope), Page: store.Page{After: first.First().TxnID}}) {
			if err != nil {
				return nil, err
			}
			for table, reader := range readers {
				if audit.Kind == batch.KindFlush && audit.Balance.Total.Created > 0 && audit.Tables[table] != r.Tables[table] {
					return &Caveat{Agent: reader, Message: fmt.Sprintf(
						"it was given results by batch %d, when the table %s was another, and cannot be given them again", audit.TxnID, table)}, nil
				}
			}
		}
		break
	}
	return nil, nil
}

// Refusal returns the error of a caveat, unless the run is forced or only a preview.
func Refusal(r *store.Run, caveat Caveat) error {
	if r.Rerate != nil && (r.Rerate.Force || r.Rerate.Preview) {
		return nil
	}
	return fmt.Errorf("%s: %s; to correct all else, and see to those yourself, add --force", caveat.Agent, caveat.Message)
}

// CheckOtherRuns refuses to correct an allowance beside a run that has another plan, since that run might be the one to flush it.
func CheckOtherRuns(ctx context.Context, from store.Store, r *store.Run, p *plan.Plan) error {
	i := slices.IndexFunc(p.Nodes, func(n *plan.Node) bool { return n.Releases })
	if i < 0 || r.IsPreview() {
		return nil
	}
	active, err := from.ActiveRuns(ctx)
	if err != nil {
		return fmt.Errorf("list the active runs: %w", err)
	}
	for _, other := range active {
		if other.Scope == r.Scope && other.Rerate == nil && (!other.RatesAs(r) || !maps.Equal(other.LatestTables(), r.Tables)) {
			return fmt.Errorf("%s: run %d has other files, variables or tables, and would apply the corrections by those; stop it, or restart it with the right ones",
				p.Nodes[i].Name, other.ID)
		}
	}
	return nil
}
