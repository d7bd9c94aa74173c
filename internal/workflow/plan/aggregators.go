package plan

import (
	"time"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Built-in aggregators play these beside their role.

// Reviser is an aggregator whose results may change though its records do not.
type Reviser interface {
	// Revises reports whether they depend on a script.
	Revises() bool
	// Revisit is Consume for a record that is in already, to have its result computed again.
	Revisit(b agent.Batch, r *udr.Record) error
}

// Extender is an aggregator that can compute more than the agent of an earlier plan did.
type Extender interface {
	// Added names the fields that it has gained, if nothing else of its state has changed.
	Added(earlier any) []string
	// Lacks reports whether that agent has left out something of the records that it was given.
	Lacks(earlier any) bool
	// Follow comes before a correction of those records. Revisit then adds what was left out.
	Follow(earlier any)
}

// Matcher is an aggregator at which the records of two agents meet. Its input has the optional
// fields left and right, and each record that is routed to it arrives in one of them.
type Matcher interface {
	// Sides names the two agents, and the type of its input. It is called before Configure.
	Sides() (agents [2]string, typeName string)
}

// Trickler is an aggregator in which one Fold may have more results than a block should hold.
type Trickler interface {
	// Release routes the next record that Fold has made ready, and reports whether there was one.
	Release(b agent.Batch) (bool, error)
}

// Releaser is an aggregator whose flushes pass on the records that it was given. What takes its
// main route is kept, so the agents after it can be corrected as if it were their source.
type Releaser interface {
	Trickler
	// Quantities names the fields of those that a reversal negates, beside the workflow's amounts.
	Quantities() []string
	// WhyNotAfter says why its results would depend on the order of arrival if it followed another, or returns "".
	WhyNotAfter(earlier any) string
}

// Linker is an aggregator in which folding one key can change others.
type Linker interface {
	// PartitionKey returns what such keys have in common.
	PartitionKey(key string) string
	// Linked returns those that the last Fold has changed, which sort after its own. They are folded in the same flush.
	// A state that it leaves due at once has a further flush follow.
	Linked() []string
}

// UnorderedFolder is an aggregator that may not mind in which order its partials are folded, and its keys close.
type UnorderedFolder interface {
	FoldsInAnyOrder() bool
}

// Presenter is an aggregator that can show operators what it has open.
type Presenter interface {
	// Present returns the values of a state, or nil if it is not open. It may set the Due that operators see.
	Present(b agent.Batch, state *agent.State) (*udr.Record, error)
	// HasIdleStates reports whether a state can be open though it has no records.
	HasIdleStates() bool
}

// ClockReader is an aggregator that may have results for each window up to the present.
type ClockReader interface {
	NeedsClock() bool
}

// Successor is an aggregator that can judge the states that others of its kind have left.
type Successor interface {
	// Incompatibility says why it cannot go on with the states of an agent of an earlier plan, or returns "".
	Incompatibility(earlier any) string
	// LatestIn returns the time of the latest record that a state stands for, or zero.
	// It returns zero for the state of an agent of another kind.
	LatestIn(agent.State) time.Time
}

// Successors returns the plan's, under the name of each log. To the ledger, another number of
// partitions is thus another agent.
func (p *Plan) Successors() map[string]Successor {
	all := map[string]Successor{}
	for _, n := range p.Nodes {
		if successor, judges := n.First.(Successor); judges {
			for _, log := range n.Logs {
				all[log.Name] = successor
			}
		}
	}
	return all
}
