package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
)

// connect tells each node who leads to it.
func (p *Plan) connect(nodes []*Node) {
	for _, n := range nodes {
		for _, link := range n.Links {
			target := find(nodes, link.To)
			switch {
			case target == nil:
				p.report(n, &link, "route %q leads to %q, but no agent has that name%s",
					link.Route, link.To, suggest.Hint(link.To, names(nodes)))
				if meant, found := suggest.Closest(link.To, names(nodes)); found {
					find(nodes, meant).unsure = true
				}
			case starts(target.First):
				p.report(n, &link, "route %q leads to %s, a collector, which takes no input", link.Route, link.To)
			case !slices.Contains(target.From, n):
				target.From = append(target.From, n)
			}
		}
	}
}

// sort puts the nodes upstream first. It reports each cycle and cuts it open.
func (p *Plan) sort(nodes []*Node) {
	var path []*Node
	var visit func(*Node)
	visit = func(n *Node) {
		if slices.Contains(p.Nodes, n) {
			return
		}
		path = append(path, n)
		for _, before := range slices.Clone(n.From) {
			if start := slices.Index(path, before); start >= 0 {
				p.cutCycle(path[start:], nodes)
			} else {
				visit(before)
			}
		}
		path = path[:len(path)-1]
		p.Nodes = append(p.Nodes, n)
	}
	for _, n := range nodes {
		visit(n)
	}
	for i, n := range p.Nodes {
		n.Index = i
		// A cycle may have been cut elsewhere than where it was found.
		if slices.ContainsFunc(n.From, func(before *Node) bool { return !slices.Contains(p.Nodes[:i], before) }) {
			n.From, n.unsure = nil, true
		}
		for _, before := range n.From {
			n.upstream[before] = true
			maps.Copy(n.upstream, before.upstream)
		}
	}
}

// cutCycle blames the link that leads back up the list. In cycle, each node is led
// to by the next, and the last by the first.
func (p *Plan) cutCycle(cycle, listed []*Node) {
	flow := slices.Clone(cycle)
	slices.Reverse(flow)
	top := slices.Index(flow, slices.MinFunc(flow, func(a, b *Node) int { return slices.Index(listed, a) - slices.Index(listed, b) }))
	flow = slices.Concat(flow[top:], flow[:top])
	first, last := flow[0], flow[len(flow)-1]
	link := last.Links[slices.IndexFunc(last.Links, func(l Link) bool { return l.To == first.Name })]
	p.report(last, &link, "route %q closes a cycle: %s -> %s; lead it to a later agent",
		link.Route, strings.Join(names(flow), " -> "), first.Name)
	first.From = slices.DeleteFunc(first.From, func(n *Node) bool { return n == last })
}
