// Package plan checks a graph of agents: it orders them, configures each, carries types from
// one to the next and finds the output boundary. It knows no agent by name, and runs no batch.
package plan

import (
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Graph is a workflow's agents before they are checked.
type Graph struct {
	Workflow  string
	System    Installation
	Nodes     []Spec
	Types     *udr.Registry
	Tables    []agent.Table
	Functions []agent.Function
	Pace      Pace
	Hosts     []string
	OnCancel  agent.OnCancel
	// Trace is the field by which decoded records are traced, unless their format is to say, or [NoTrail].
	Trace string
	// Amounts names the fields that a reversal negates.
	Amounts []string
}

// Spec is one agent, as its workflow gives it.
type Spec struct {
	Name string
	// Factory is nil if the kind is unknown, which has been reported.
	Factory  *agent.Factory
	Settings any
	// Links is nil for an agent whose main route leads to the next in the list.
	Links []Link
	// Totals names the fields of its input whose control totals are kept.
	Totals []string
	// Roll is set if its records are gathered over batches, and handed over file by file.
	Roll *keyed.Roll
	// Partitions is how many parts of an aggregator's keys can be flushed at once, or 0 for one.
	Partitions int
}

// Link leads a route to an agent. A route may have several.
type Link struct {
	Route, To string
}

// Problem is a mistake in a graph, or a warning.
type Problem struct {
	agent.Mistake
	Agent string
	// Link is set if the problem lies in one of the agent's links.
	Link    *Link
	Warning bool
}
