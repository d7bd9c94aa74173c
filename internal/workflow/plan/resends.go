package plan

import (
	"slices"

	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
)

// Stamper is a listener that gives records a [resend.Identity], and keeps keys for those.
type Stamper interface {
	agent.Listener
	Policy() resend.Policy
}

// checkResends refuses a listener whose senders' repeats would be delivered again.
func (p *Plan) checkResends() {
	dedupes := slices.ContainsFunc(p.Nodes, (*Node).dropsDuplicates)
	for _, n := range p.Nodes {
		stamper, stamps := n.First.(Stamper)
		if stamps {
			n.Resends = stamper.Policy()
		}
		decoder := n.decoder()
		switch {
		case dedupes || n.Resends == resend.Harmless || !is[agent.Listener](n.First):
		case !stamps:
			p.warn(n, "senders resend what they think is lost, and with no dedupe agent that is delivered twice")
		case n.Resends == resend.Identified || slices.ContainsFunc(p.Nodes, func(other *Node) bool { return other.unsure }):
		case decoder != nil && decoder.decodesCloudEvents():
			n.Resends = resend.Identified
		default:
			p.report(n, nil, "senders resend what they think is lost, and plain JSON would then be delivered twice; add a dedupe agent, or "+
				"resends: identified if each event is a CloudEvent or comes with an Idempotency-Key, or resends: harmless")
		}
	}
}

func (n *Node) dropsDuplicates() bool { return n.Keys != nil && !is[agent.Listener](n.First) }

// RoutesDuplicates reports whether all that an agent sends on reaches a keeper of keys that leads its duplicates somewhere.
func (n *Node) RoutesDuplicates() bool {
	if n.dropsDuplicates() {
		return len(n.Outputs) > 1
	}
	var next []*Node
	for _, out := range n.Outputs {
		next = append(next, out.To...)
	}
	return len(next) > 0 && !slices.ContainsFunc(next, func(n *Node) bool { return !n.RoutesDuplicates() })
}

// decoder returns that of a collector's bytes, or nil.
func (n *Node) decoder() *Node {
	to := n.Outputs[agent.Main].To
	if i := slices.IndexFunc(to, func(next *Node) bool { return is[agent.Decoder](next.First) }); i >= 0 {
		return to[i]
	}
	return nil
}

func (n *Node) decodesCloudEvents() bool {
	event := n.Outputs[agent.Main].Carries
	return event != nil && slices.Contains(event.FieldNames(), "id") && slices.Contains(event.FieldNames(), "source")
}

// Holders returns the names of the agents that are [resend.Holder]s.
func (p *Plan) Holders() (names []string) {
	for _, n := range p.Nodes {
		if is[resend.Holder](n.First) {
			names = append(names, n.Name)
		}
	}
	return names
}

// Stamper returns the agent of that name if it is one, or else nil.
func (p *Plan) Stamper(name string) *Node {
	if n := p.Find(name); n != nil && is[Stamper](n.First) {
		return n
	}
	return nil
}
