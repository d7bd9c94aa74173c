package owner

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/pkg/agent"
)

// Applicant is a run that is about to start.
type Applicant struct {
	// Owner is as the run would make it, with only the run's flows. Before is as the store has it.
	Owner
	Before Owner
	// IsLive reports whether another owner's ledger is still there.
	IsLive func(Owner) bool
	// IsEmpty reports whether a destination on a server is known to hold no output.
	IsEmpty func(context.Context, agent.Location) (bool, error)
	// NameIn returns the name of the workflow in a folder, or "".
	NameIn func(dir string) string
}

// command returns one that works on the applicant's state.
func (a Applicant) command(words string) string {
	if a.Data != "" {
		words += " --data " + a.Data
	}
	return "weir " + words
}

func (a Applicant) startOver() string {
	words := "reset " + a.Scope.Workflow()
	if context := a.Scope.Context(); context != batch.DefaultContext {
		words += " --context " + context
	}
	return "To deliver everything again all the same, run " + a.command(words)
}

// hasCopyOfData reports whether the applicant's data folder is a copy of one that is still there.
func (a Applicant) hasCopyOfData() bool {
	return a.Before.Data != "" && !SamePlace(a.Before.Data, a.Data) && a.IsLive(a.Before)
}

// EarlierFlows returns those of the applicant's state that its run does not have.
func (a Applicant) EarlierFlows() []Flow {
	if a.hasCopyOfData() { // they are the original's
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Before.Flows), func(earlier Flow) bool {
		return slices.ContainsFunc(a.Flows, func(now Flow) bool { return now.Is(earlier) && now.From.Pattern == earlier.From.Pattern })
	})
}

// CheckCopy refuses the original's workflow with a data folder that was copied together with that.
func (a Applicant) CheckCopy() error {
	within, err := filepath.Rel(filepath.Dir(a.Before.Data), a.Dir)
	own := filepath.Join(filepath.Dir(a.Data), within)
	if err != nil || !filepath.IsLocal(within) || SamePlace(own, a.Dir) || !a.hasCopyOfData() || a.NameIn(own) != a.Scope.Workflow() {
		return nil //nolint:nilerr // a cluster has no data folder
	}
	return refusal.Conflict("the data folder %s is a copy of %s, and this would deliver to the output of %s. Name the copy's own workflow with --dir %s",
		a.Data, a.Before.Data, a.Dir, own)
}

// repeats reports whether a flow delivers what another owner has. In one workflow's folder, a
// source that is gone is taken for one that has moved.
func (a Applicant) repeats(flow Flow, other Owner) bool {
	return other.Has(flow) || SamePlace(other.Dir, a.Dir) && slices.ContainsFunc(other.Flows, func(was Flow) bool {
		return was.deliversAs(flow) && isGone(was.From.Place)
	})
}

// CheckFolder refuses a copy of a workflow's folder that would use the original's state: for other output
// or, if strict, at all.
func (a Applicant) CheckFolder(strict bool) error {
	original := a.Before
	if original.Dir == "" || SamePlace(original.Dir, a.Dir) || a.hasCopyOfData() || a.NameIn(original.Dir) != a.Scope.Workflow() {
		return nil
	}
	for _, flow := range a.Flows {
		if !original.DeliversAs(flow) {
			return refusal.Conflict("%s and %s both hold the workflow %s. Its state belongs to the first, whose records this run would deliver to %s. "+
				"To try a copy, use --try, or give it another name or --data folder. If the workflow has moved, remove the first folder",
				original.Dir, a.Dir, a.Scope.Workflow(), flow.To.Place)
		}
	}
	if strict {
		return refusal.Conflict("%s and %s both hold the workflow %s. Its state belongs to the first, whose records this run would rate and deliver. "+
			"To try a copy, use --try. If it is to take the first one's place, run it once with --allow-state-change", original.Dir, a.Dir, a.Scope.Workflow())
	}
	return nil
}

// CheckNames refuses a flow that another name or context in the same ledger has.
func (a Applicant) CheckNames(all map[string]Owner) error {
	for _, flow := range a.Flows {
		if slices.Contains(a.Before.Flows, flow) {
			continue
		}
		for _, scope := range slices.Sorted(maps.Keys(all)) {
			if other := all[scope]; other.Scope != a.Scope {
				if err := a.checkName(flow, other); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (a Applicant) checkName(flow Flow, other Owner) error {
	if !a.repeats(flow, other) {
		return a.checkRobbery(flow, other)
	}
	remedy := "Use that context, or give this one an input or an output of its own"
	if was, now := other.Scope.Workflow(), a.Scope.Workflow(); was != now {
		remedy = fmt.Sprintf("If %s is its new name, run %s. If it is another workflow, give it an output folder or a name for files of its own",
			now, a.command("rename "+was+" "+now))
	}
	return refusal.Conflict("%s has delivered from %s, and %s would deliver all of that again. %s. %s", other, flow, a.Owner, remedy, a.startOver())
}

func (a Applicant) checkRobbery(flow Flow, other Owner) error {
	switch {
	case !other.Competes(flow) || slices.Contains(a.Before.Flows, flow):
		return nil
	case flow.From.Removes:
		return refusal.Conflict("%s reads %s, and %s would take those files away from it. Give this one an input of its own, or after: leave. %s",
			other, flow.From.Place, a.Owner, a.startOver())
	}
	return refusal.Conflict("%s takes the files in %s away, so %s would miss some. Give this one an input of its own, or run that one with after: leave. %s",
		other, flow.From.Place, a.Owner, a.startOver())
}

// IsOwn reports whether an owner that a file lists is of the applicant's ledger, or of the one that this has replaced.
func (a Applicant) IsOwn(listed Owner) bool {
	return listed.Ledger == a.Ledger || listed.Ledger == a.Before.Ledger
}

// Revise returns what is left of an owner that a file lists, once the applicant has passed its checks.
func (a Applicant) Revise(listed Owner) Owner {
	switch {
	case a.IsOwn(listed) && listed.Scope == a.Scope:
		return Owner{}
	case a.Before.TakesOver || !a.IsOwn(listed) && !a.IsLive(listed):
		return listed.Yield(a.Flows)
	}
	return listed
}

// CheckAge refuses state that is older than what has been delivered, as a restored backup is.
func (a Applicant) CheckAge(nearby []Owner) error {
	for _, listed := range nearby {
		if a.IsOwn(listed) && listed.Scope == a.Scope && listed.LastTxnID > a.Before.LastTxnID && slices.ContainsFunc(a.Flows, listed.Has) {
			return refusal.Conflict("%s is a backup or an old copy: %s has delivered batch %d, which it does not know, and would deliver again. "+
				"Use the newer state. If that is lost, move away the sources that have been delivered since, and run once with --allow-state-change. "+
				"Ask billing first whether it has had what weir ecs list and weir aggregates list show",
				a.Owner, listed, listed.LastTxnID)
		}
	}
	return nil
}

// CheckLedgers refuses a flow that another ledger has, unless that is gone and so is its output.
func (a Applicant) CheckLedgers(ctx context.Context, nearby []Owner, own map[string]Owner) error {
	for _, flow := range a.Flows {
		for _, other := range nearby {
			if !a.IsOwn(other) && (a.repeats(flow, other) || other.Competes(flow)) {
				if err := a.checkLedger(ctx, flow, other); err != nil {
					return err
				}
			}
		}
		if err := a.checkUnlisted(flow, slices.AppendSeq(slices.Clone(nearby), maps.Values(own))); err != nil {
			return err
		}
	}
	return nil
}

func (a Applicant) checkLedger(ctx context.Context, flow Flow, other Owner) error {
	switch live := a.IsLive(other); {
	case live && !a.repeats(flow, other):
		return a.checkRobbery(flow, other)
	case live:
		remedy := "Use --data " + other.Data
		if other.Data == "" {
			remedy = "Start it there"
		}
		return refusal.Conflict("%s has delivered from %s, and %s would deliver all of that again. %s, or give this run an output of its own. %s",
			other, flow, a.Owner, remedy, a.startOver())
	case !a.repeats(flow, other):
		return nil
	}
	deleted, err := a.isDeleted(ctx, flow.To, other)
	if err != nil || deleted {
		return err
	}
	return refusal.Conflict("%s has delivered from %s, but that state is gone, and %s would deliver all of that again. "+
		"If the data folder has moved, name it with --data; if it is lost, see weir restore. For a fresh start, delete %s too. %s",
		other, flow, a.Owner, flow.To.Place, a.startOver())
}

func (a Applicant) isDeleted(ctx context.Context, output agent.Location, of Owner) (bool, error) {
	if filepath.IsAbs(output.Place) {
		return of.IsDeleted(output.Place)
	}
	return a.IsEmpty(ctx, output)
}

// checkUnlisted refuses a first run into a folder that holds output of which no file lists the owner.
func (a Applicant) checkUnlisted(flow Flow, nearby []Owner) error {
	if a.Before.Dir != "" || !filepath.IsAbs(flow.To.Place) || slices.ContainsFunc(nearby, func(o Owner) bool { return o.DeliversAs(flow) }) {
		return nil
	}
	name, err := FindOutput(flow.To.Place)
	if name == "" {
		return err
	}
	return refusal.Conflict("%s holds output of weir's, such as %s, but %s has never run, and could deliver it again. "+
		"Name the data folder that delivered it with --data, or move that output away. %s", flow.To.Place, name, a.Owner, a.startOver())
}
