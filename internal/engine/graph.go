// Package engine runs batches through a graph of agents: it carries types from agent
// to agent, calls the lifecycle, moves records in blocks and keeps the balance. It
// knows no agent, format or driver by name, and nothing of commits.
package engine

import (
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Graph is a workflow's agents before they are checked.
type Graph struct {
	Workflow  string
	System    Installation
	Nodes     []Node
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

// Node is one agent.
type Node struct {
	Name string
	// Factory is nil if the kind is unknown, which has been reported.
	Factory  *agent.Factory
	Settings any
	// Links is nil for an agent whose main route leads to the next in the list.
	Links []Link
	// Totals names the fields of its input whose control totals are kept.
	Totals []string
	// Roll is set if its records are gathered over batches, and handed over file by file.
	Roll *Roll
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
