package plan

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
)

// maxPartitions is more than a cluster has cores for one agent.
const maxPartitions = 256

// releaserPartitions is the default for an agent through whose flushes every record passes.
// Stored state depends on it, so it must never change.
const releaserPartitions = 32

// Logs returns those from which the plan's flushes take, upstream first.
func (p *Plan) Logs() (all []keyed.Log) {
	for _, n := range p.Nodes {
		all = append(all, n.Logs...)
	}
	return all
}

// ReaderOf returns the agent that is given what a log holds, or nil.
func (p *Plan) ReaderOf(log string) *Node {
	for _, n := range p.Nodes {
		if slices.ContainsFunc(n.Logs, func(own keyed.Log) bool { return own.Name == log }) {
			return n
		}
	}
	return nil
}

func (p *Plan) findLogs(n *Node) {
	switch {
	case n.Partitions != 0 && n.Aggregates == "":
		p.report(n, nil, "partitions divides the keys of an aggregate, and this agent keeps none")
	case n.Partitions < 0 || n.Partitions > maxPartitions:
		p.report(n, nil, "partitions is a number from 1 to %d", maxPartitions)
	case is[Inlet](n.First):
		n.Logs = []keyed.Log{{Name: batch.Inbox, Source: batch.InboxSource, Kind: batch.KindInbox}}
	case n.Aggregates != "" && is[Releaser](n.First):
		n.Releases = true
		p.checkReleasersBefore(n)
		n.Logs = keyed.Partitions(n.Name, cmp.Or(n.Partitions, releaserPartitions), true)
	case n.Aggregates != "":
		n.Logs = keyed.Partitions(n.Name, max(n.Partitions, 1), false)
		folder, tells := n.First.(UnorderedFolder)
		for i := range n.Logs {
			n.Logs[i].Copies = is[Matcher](n.First)
			n.Logs[i].Unordered = tells && folder.FoldsInAnyOrder()
		}
	case n.Roll != nil:
		n.Logs = []keyed.Log{{Name: n.Name, Source: n.Name, Kind: batch.KindFlush, Roll: n.Roll}}
	}
}

// Targets returns the workflows to whose inboxes the plan sends.
func (p *Plan) Targets() (workflows []string) {
	for _, n := range p.Nodes {
		if outlet, sends := n.First.(Outlet); sends {
			workflows = append(workflows, outlet.Target())
		}
	}
	return workflows
}

func (p *Plan) checkRoll(n *Node) {
	switch roll := n.Roll; {
	case roll == nil:
	case roll.Records < 0 || roll.Bytes < 0 || *roll == keyed.Roll{}:
		p.report(n, nil, "roll needs records or bytes above zero, or every")
	case !takesRecords(n.First) || starts(n.First) || n.Aggregates != "":
		p.report(n, nil, "roll gathers the records of a file; put it beside the encode agent")
	}
}

func (p *Plan) checkReleasersBefore(n *Node) {
	for _, earlier := range p.Nodes {
		if !earlier.Releases || !n.Follows(earlier) {
			continue
		}
		if why := n.First.(Releaser).WhyNotAfter(earlier.First); why != "" {
			p.report(n, nil, "it follows the allowance %s, whose adjustments are for a whole window, but %s", earlier.Name, why)
		}
	}
}
