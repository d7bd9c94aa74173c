package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/udr"
)

// Node is what all the values that play one agent have in common.
type Node struct {
	Spec
	// Index is its place in [Plan.Nodes].
	Index int
	// First is the value that was configured first. A collector's is the one that runs.
	First any

	From  []*Node
	Input *udr.Type
	// Left is set for a [Matcher]. The records of the other agent that leads to it are the right ones.
	Left *Node
	// Outputs is indexed by [agent.Route].
	Outputs []Output
	// Joined means that the records of several routes reach it, here or upstream.
	Joined bool

	TotalPaths []udr.Path
	// Keys is set if it keeps duplicate keys.
	Keys *KeySet
	// Resends is the policy of a [Stamper].
	Resends resend.Policy
	// Messages means that it is a collector whose bytes are the frames of package message.
	Messages bool
	// Aggregates is the meaning of an aggregator's state.
	Aggregates string
	// Releases means that it is a [Releaser].
	Releases bool
	// Logs holds what waits for it between batches: one for each partition.
	Logs []keyed.Log

	Side Side
	// Alerts means that it gets only what a [Releaser] routes beside its records, which is never corrected.
	Alerts bool
	// Boundary is set on the boundary.
	Boundary Boundary
	// Delivery is set for an output.
	Delivery *Delivery
	// Sinks names the forwarders that it is, or that its bytes reach.
	Sinks []string

	// loneItems means that it is a [LoneItemSender], also once a dry run has replaced it.
	loneItems bool
	// types is set for a [TypeBorrower] that sees more than the plan's.
	types *udr.Registry
	// splitBy is set for a [SplitEncoder].
	splitBy []string
	// implied means that the link to the next agent was not written.
	implied  bool
	upstream map[*Node]bool
	// unsure means that mistakes here or upstream hide what the outputs are.
	unsure bool
	// shared holds the result of [agent.Config.Shared] for each input type.
	shared map[*udr.Type]func() (any, error)
}

// Output is one route of an agent.
type Output struct {
	Name string
	// Carries is nil if the main route is not used.
	Carries *udr.Type
	To      []*Node
	// TraceKey may be set for a route of a decoder.
	TraceKey *udr.Path
}

// KeySet is an agent's declaration of its duplicate keys.
type KeySet struct {
	Meaning string
	Window  time.Duration
}

// Follows reports whether records can come to n from another agent, directly or not.
func (n *Node) Follows(other *Node) bool { return n.upstream[other] }

// Displaces says why a record that waits for a duplicate key in an earlier plan cannot go on in p, or returns "".
func (p *Plan) Displaces(earlier *Plan) string {
	for _, was := range earlier.Nodes {
		if was.Keys == nil {
			continue
		}
		n := p.Find(was.Name)
		if n == nil {
			return fmt.Sprintf("the agent %q is no longer in the workflow", was.Name)
		}
		for _, other := range earlier.Nodes {
			moved := p.Find(other.Name)
			if moved != nil && (was.Follows(other) && moved.Follows(n) || other.Follows(was) && n.Follows(moved)) {
				return fmt.Sprintf("the agents %q and %q have changed places", was.Name, other.Name)
			}
		}
	}
	return ""
}

// Find returns the agent of that name, or nil.
func (p *Plan) Find(name string) *Node { return find(p.Nodes, name) }

func find(nodes []*Node, name string) *Node {
	if i := slices.IndexFunc(nodes, func(n *Node) bool { return n.Name == name }); i >= 0 {
		return nodes[i]
	}
	return nil
}

func names(nodes []*Node) []string {
	all := make([]string, len(nodes))
	for i, n := range nodes {
		all[i] = n.Name
	}
	return all
}
