package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
)

// connect tells each node who leads to it.
func (p *Plan) connect(nodes []*node) {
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
			case starts(target.first):
				p.report(n, &link, "route %q leads to %s, a collector, which takes no input", link.Route, link.To)
			case !slices.Contains(target.from, n):
				target.from = append(target.from, n)
			}
		}
	}
}

// sort puts the nodes upstream first. It reports each cycle and cuts it open.
func (p *Plan) sort(nodes []*node) {
	var path []*node
	var visit func(*node)
	visit = func(n *node) {
		if slices.Contains(p.nodes, n) {
			return
		}
		path = append(path, n)
		for _, before := range slices.Clone(n.from) {
			if start := slices.Index(path, before); start >= 0 {
				p.cutCycle(path[start:], nodes)
			} else {
				visit(before)
			}
		}
		path = path[:len(path)-1]
		p.nodes = append(p.nodes, n)
	}
	for _, n := range nodes {
		visit(n)
	}
	for i, n := range p.nodes {
		n.index = i
		// A cycle may have been cut elsewhere than where it was found.
		if slices.ContainsFunc(n.from, func(before *node) bool { return !slices.Contains(p.nodes[:i], before) }) {
			n.from, n.unsure = nil, true
		}
		for _, before := range n.from {
			n.upstream[before] = true
			maps.Copy(n.upstream, before.upstream)
		}
	}
}

// cutCycle blames the link that leads back up the list. In cycle, each node is led
// to by the next, and the last by the first.
func (p *Plan) cutCycle(cycle, listed []*node) {
	flow := slices.Clone(cycle)
	slices.Reverse(flow)
	top := slices.Index(flow, slices.MinFunc(flow, func(a, b *node) int { return slices.Index(listed, a) - slices.Index(listed, b) }))
	flow = slices.Concat(flow[top:], flow[:top])
	first, last := flow[0], flow[len(flow)-1]
	link := last.Links[slices.IndexFunc(last.Links, func(l Link) bool { return l.To == first.Name })]
	p.report(last, &link, "route %q closes a cycle: %s -> %s; lead it to a later agent",
		link.Route, strings.Join(names(flow), " -> "), first.Name)
	first.from = slices.DeleteFunc(first.from, func(n *node) bool { return n == last })
}
