package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// inferInput finds the type that reaches n, and reports whether n can be configured with it.
func (p *Plan) inferInput(n *Node) bool {
	if is[Matcher](n.First) {
		n.unsure = !p.inferSides(n)
		return !n.unsure
	}
	fits := n.First != nil
	for _, before := range n.From {
		n.unsure = n.unsure || before.unsure
		for _, link := range before.Links {
			if out := before.output(link.Route); link.To == n.Name && out != nil {
				fits = p.admit(n, before, link, out.Carries) && fits
			}
		}
	}
	switch {
	case starts(n.First):
		return true
	case n.Input == nil && len(n.From) == 0 && !n.unsure && n.First != nil:
		p.report(n, nil, "no route leads to this agent; put it after a collector, or name it in an agent's routes")
	}
	// An agent that takes one sort of input is checked whatever reaches it.
	if n.Input == nil && !takesRecords(n.First) && n.First != nil {
		n.Input, fits = udr.BytesType, true
	}
	n.unsure = n.Input == nil || !fits
	return n.Input != nil && n.First != nil
}

// admit checks one link into n.
func (p *Plan) admit(n, before *Node, link Link, t *udr.Type) bool {
	var mismatch string
	switch raw := t == udr.BytesType; {
	case n.First == nil:
		return false
	case raw && is[agent.Decoder](n.First) && !Collects(before.First):
		mismatch = "decodes only what comes straight from a collector"
	case raw && !is[agent.Decoder](n.First) && !is[agent.ByteConsumer](n.First):
		mismatch = "takes records; decode the bytes first"
	case !raw && is[agent.Decoder](n.First):
		mismatch = "takes the raw bytes of a collector"
	case !raw && !takesRecords(n.First):
		mismatch = "takes raw bytes; encode the records first"
	case n.Input != nil && n.Input != t:
		mismatch = fmt.Sprintf("is already given %s, and routes that join must carry one type", describe(n.Input))
	case n.Input != nil && raw && slices.ContainsFunc(n.From, func(sender *Node) bool { return !Collects(sender.First) }):
		mismatch = "is already given bytes, and the two would be mixed; join the records, and encode them once"
	default:
		n.Input = t
		return true
	}
	if before.implied {
		p.report(n, nil, "%s sends %s, but this agent %s", before.Name, describe(t), mismatch)
	} else {
		p.report(before, &link, "route %q carries %s, but %s %s", link.Route, describe(t), n.Name, mismatch)
	}
	return false
}

func describe(t *udr.Type) string {
	if t == udr.BytesType {
		return "raw bytes"
	}
	return t.String() + " records"
}

// output returns the declared route of that name, or nil.
func (n *Node) output(route string) *Output {
	for i, out := range n.Outputs {
		if out.Name == route && out.Carries != nil {
			return &n.Outputs[i]
		}
	}
	return nil
}

// checkOutputs matches the routes that n declared with the links that it was given.
func (p *Plan) checkOutputs(n *Node) {
	var declared []string
	for _, out := range n.Outputs {
		if out.Carries != nil {
			declared = append(declared, out.Name)
		}
	}
	for _, link := range n.Links {
		out, target := n.output(link.Route), p.Find(link.To)
		switch {
		case out != nil && slices.Contains(out.To, target):
			p.report(n, &link, "route %q leads to %s twice", link.Route, link.To)
		case out != nil && target != nil:
			out.To = append(out.To, target)
		case out != nil || n.unsure:
		case n.implied:
			p.report(n, nil, "this agent sends nothing on to %s", link.To)
		default:
			p.report(n, &link, "this agent has no route %q%s", link.Route, suggest.Hint(link.Route, declared))
		}
	}
	for _, route := range declared {
		if !slices.ContainsFunc(n.Links, func(link Link) bool { return link.Route == route }) {
			p.report(n, nil, "route %q leads nowhere, so its %s would be lost; %s",
				route, describe(n.output(route).Carries), n.howToLead(route))
		}
	}
	if decoders := slices.DeleteFunc(slices.Clone(n.Outputs[agent.Main].To), func(to *Node) bool {
		return !is[agent.Decoder](to.First)
	}); len(decoders) > 1 {
		p.report(n, nil, "both %s and %s decode this collector's bytes; decode once, and branch after that",
			decoders[0].Name, decoders[1].Name)
	}
}

func (n *Node) howToLead(route string) string {
	if n.Links == nil && route == agent.MainRoute {
		return "add an agent after this one, and end with a forwarder"
	}
	return fmt.Sprintf("add %s: AGENT to this agent's routes", route)
}

// warnOfChargedDuplicates finds forwarders that records reach without passing any of
// the workflow's keepers of duplicate keys.
func (p *Plan) warnOfChargedDuplicates() {
	p.configureStranded()
	keeper := slices.IndexFunc(p.Nodes, (*Node).dropsDuplicates)
	if keeper < 0 {
		return
	}
	unchecked := map[*Node]bool{}
	for _, n := range p.Nodes {
		unchecked[n] = is[agent.Decoder](n.First) ||
			n.Keys == nil && slices.ContainsFunc(n.From, func(before *Node) bool { return unchecked[before] })
		if unchecked[n] && Delivers(n.First) {
			p.warn(n, "records reach this forwarder without passing %s, so their duplicates are delivered too", p.Nodes[keeper].Name)
		} else if unchecked[n] && n.Aggregates != "" {
			p.warn(n, "records reach this agent without passing %s, so their duplicates are added up too", p.Nodes[keeper].Name)
		}
	}
}

func (p *Plan) warn(n *Node, format string, args ...any) {
	p.report(n, nil, format, args...)
	p.problems[len(p.problems)-1].Warning = true
}

// configureStranded tries the decoded records on each agent that no route leads to,
// since only Configure tells a keeper of keys that stands after its forwarder. The plan
// is invalid already, and the input is a guess, so what the agent says of it is dropped.
func (p *Plan) configureStranded() {
	decoder := slices.IndexFunc(p.Nodes, func(n *Node) bool {
		return is[agent.Decoder](n.First) && n.output(agent.MainRoute) != nil
	})
	for _, n := range p.Nodes {
		if decoder >= 0 && len(n.From) == 0 && n.Input == nil && takesRecords(n.First) {
			n.Input = p.Nodes[decoder].output(agent.MainRoute).Carries
			_ = p.configure(n, n.First, n.Input, nil)
		}
	}
}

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
