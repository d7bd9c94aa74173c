package engine

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// inferInput finds the type that reaches n, and reports whether n can be configured with it.
func (p *Plan) inferInput(n *node) bool {
	fits := n.first != nil
	for _, before := range n.from {
		n.unsure = n.unsure || before.unsure
		for _, link := range before.Links {
			if out := before.output(link.Route); link.To == n.Name && out != nil {
				fits = p.admit(n, before, link, out.carries) && fits
			}
		}
	}
	switch {
	case starts(n.first):
		return true
	case n.input == nil && len(n.from) == 0 && !n.unsure && n.first != nil:
		p.report(n, nil, "no route leads to this agent; put it after a collector, or name it in an agent's routes")
	}
	// An agent that takes one sort of input is checked whatever reaches it.
	if n.input == nil && !takesRecords(n.first) && n.first != nil {
		n.input, fits = udr.BytesType, true
	}
	n.unsure = n.input == nil || !fits
	return n.input != nil && n.first != nil
}

// admit checks one link into n.
func (p *Plan) admit(n, before *node, link Link, t *udr.Type) bool {
	var mismatch string
	switch raw := t == udr.BytesType; {
	case n.first == nil:
		return false
	case raw && is[agent.Decoder](n.first) && !collects(before.first):
		mismatch = "decodes only what comes straight from a collector"
	case raw && !is[agent.Decoder](n.first) && !is[agent.ByteConsumer](n.first):
		mismatch = "takes records; decode the bytes first"
	case !raw && is[agent.Decoder](n.first):
		mismatch = "takes the raw bytes of a collector"
	case !raw && !takesRecords(n.first):
		mismatch = "takes raw bytes; encode the records first"
	case n.input != nil && n.input != t:
		mismatch = fmt.Sprintf("is already given %s, and routes that join must carry one type", describe(n.input))
	case n.input != nil && raw && slices.ContainsFunc(n.from, func(sender *node) bool { return !collects(sender.first) }):
		mismatch = "is already given bytes, and the two would be mixed; join the records, and encode them once"
	default:
		n.input = t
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
func (n *node) output(route string) *output {
	for i, out := range n.outputs {
		if out.name == route && out.carries != nil {
			return &n.outputs[i]
		}
	}
	return nil
}

// checkOutputs matches the routes that n declared with the links that it was given.
func (p *Plan) checkOutputs(n *node) {
	var declared []string
	for _, out := range n.outputs {
		if out.carries != nil {
			declared = append(declared, out.name)
		}
	}
	for _, link := range n.Links {
		out, target := n.output(link.Route), find(p.nodes, link.To)
		switch {
		case out != nil && slices.Contains(out.to, target):
			p.report(n, &link, "route %q leads to %s twice", link.Route, link.To)
		case out != nil && target != nil:
			out.to = append(out.to, target)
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
				route, describe(n.output(route).carries), n.howToLead(route))
		}
	}
	if decoders := slices.DeleteFunc(slices.Clone(n.outputs[agent.Main].to), func(to *node) bool {
		return !is[agent.Decoder](to.first)
	}); len(decoders) > 1 {
		p.report(n, nil, "both %s and %s decode this collector's bytes; decode once, and branch after that",
			decoders[0].Name, decoders[1].Name)
	}
}

func (n *node) howToLead(route string) string {
	if n.Links == nil && route == agent.MainRoute {
		return "add an agent after this one, and end with a forwarder"
	}
	return fmt.Sprintf("add %s: AGENT to this agent's routes", route)
}

// warnOfChargedDuplicates finds forwarders that records reach without passing any of
// the workflow's keepers of duplicate keys.
func (p *Plan) warnOfChargedDuplicates() {
	p.configureStranded()
	keeper := slices.IndexFunc(p.nodes, (*node).dropsDuplicates)
	if keeper < 0 {
		return
	}
	unchecked := map[*node]bool{}
	for _, n := range p.nodes {
		unchecked[n] = is[agent.Decoder](n.first) ||
			n.keys == nil && slices.ContainsFunc(n.from, func(before *node) bool { return unchecked[before] })
		if unchecked[n] && delivers(n.first) {
			p.warn(n, "records reach this forwarder without passing %s, so their duplicates are delivered too", p.nodes[keeper].Name)
		} else if unchecked[n] && n.aggregates != "" {
			p.warn(n, "records reach this agent without passing %s, so their duplicates are added up too", p.nodes[keeper].Name)
		}
	}
}

func (p *Plan) warn(n *node, format string, args ...any) {
	p.report(n, nil, format, args...)
	p.problems[len(p.problems)-1].Warning = true
}

// configureStranded tries the decoded records on each agent that no route leads to,
// since only Configure tells a keeper of keys that stands after its forwarder. The plan
// is invalid already, and the input is a guess, so what the agent says of it is dropped.
func (p *Plan) configureStranded() {
	decoder := slices.IndexFunc(p.nodes, func(n *node) bool {
		return is[agent.Decoder](n.first) && n.output(agent.MainRoute) != nil
	})
	for _, n := range p.nodes {
		if decoder >= 0 && len(n.from) == 0 && n.input == nil && takesRecords(n.first) {
			n.input = p.nodes[decoder].output(agent.MainRoute).carries
			_ = p.configure(n, n.first, nil)
		}
	}
}
