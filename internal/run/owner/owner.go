// Package owner knows which state a workflow's sources and destinations belong to, so that no slip
// gives them a second one. The store has the owners within one ledger. Files beside the workflow and
// its folders have those of all ledgers. It must not know how a run is started, and moves no state.
package owner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/agent"
)

// All holds the owners of one ledger, by scope.
const All = store.Catalog[Owner]("owners")

// Owner is a workflow's state, and what it has been used for.
type Owner struct {
	Scope  batch.Scope `json:"scope"`
	Ledger string      `json:"ledger"`
	// Data is the data folder, or empty for a cluster. Named means that it was given with --data.
	Data  string `json:"data,omitempty"`
	Named bool   `json:"named,omitempty"`
	// Dir is the workflow's folder.
	Dir   string `json:"dir"`
	Flows []Flow `json:"flows,omitempty"`
	// LastTxnID is the ledger's as of the latest run that had batches.
	LastTxnID int64 `json:"last_txn,omitempty"`
	// Births tells each output folder from one that has been deleted and made again, by path.
	Births map[string]string `json:"births,omitempty"`
	// TakesOver means that its next run is to take its flows from any other owner.
	TakesOver bool `json:"takes_over,omitempty"`
}

// Flow is a source whose records go to a destination.
type Flow struct {
	From agent.Location `json:"from"`
	To   agent.Location `json:"to"`
}

// FlowsOf returns each source of a workflow with each of its destinations.
func FlowsOf(w *workflow.Workflow) (flows []Flow) {
	for _, from := range w.Plan.Sources() {
		for _, to := range w.Plan.Destinations() {
			flows = append(flows, Flow{from, to})
		}
	}
	return flows
}

func (f Flow) String() string { return f.From.Place + " to " + f.To.Place }

func (f Flow) readsAs(other Flow) bool {
	a, b := f.From.Pattern, other.From.Pattern
	return (a == b || a == "*" || b == "*") && SamePlace(f.From.Place, other.From.Place)
}

func (f Flow) deliversAs(other Flow) bool {
	return f.To.Pattern == other.To.Pattern && SamePlace(f.To.Place, other.To.Place)
}

// Is reports whether two flows deliver the same records to the same place.
func (f Flow) Is(other Flow) bool { return f.readsAs(other) && f.deliversAs(other) }

// SamePlace reports whether two places are one, also by way of a link or a mount.
func SamePlace(a, b string) bool {
	if a == b || !filepath.IsAbs(a) || !filepath.IsAbs(b) {
		return a == b
	}
	x, xErr := os.Stat(a)
	y, yErr := os.Stat(b)
	if xErr == nil && yErr == nil {
		return os.SameFile(x, y)
	}
	return filepath.Base(a) == filepath.Base(b) && SamePlace(filepath.Dir(a), filepath.Dir(b))
}

// Has reports whether the owner has had a flow.
func (o Owner) Has(flow Flow) bool { return slices.ContainsFunc(o.Flows, flow.Is) }

// DeliversAs reports whether the owner has delivered where a flow does.
func (o Owner) DeliversAs(flow Flow) bool {
	return slices.ContainsFunc(o.Flows, func(own Flow) bool { return SamePlace(own.To.Place, flow.To.Place) })
}

func (f Flow) competes(other Flow) bool {
	return (f.From.Removes || other.From.Removes) && f.readsAs(other)
}

// Competes reports whether a flow and the owner read the same sources, which one of them takes away.
func (o Owner) Competes(flow Flow) bool { return slices.ContainsFunc(o.Flows, flow.competes) }

// Yield returns the owner without what others have taken over.
func (o Owner) Yield(taken []Flow) Owner {
	o.Flows = slices.DeleteFunc(slices.Clone(o.Flows), func(own Flow) bool {
		return slices.ContainsFunc(taken, func(f Flow) bool { return f.Is(own) || f.competes(own) })
	})
	return o
}

func (o Owner) String() string {
	name := o.Scope.Workflow()
	if context := o.Scope.Context(); context != batch.DefaultContext {
		name += " in the context " + context
	}
	if o.Data == "" {
		return name + " on a cluster"
	}
	return fmt.Sprintf("%s with the data folder %s", name, o.Data)
}
