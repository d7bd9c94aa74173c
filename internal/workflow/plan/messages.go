package plan

import (
	"slices"

	"github.com/weir/weir/internal/record/message"
)

// findMessages notes the collectors whose bytes are framed messages.
func (p *Plan) findMessages() {
	for _, n := range p.Nodes {
		n.demandMessages()
	}
	for _, n := range p.Nodes {
		sender, may := n.First.(message.Sender)
		n.Messages = may && sender.SendsMessages()
	}
}

// demandMessages tells the collectors before a decoder that it needs frames.
func (n *Node) demandMessages() {
	if demander, may := n.First.(message.Demander); !may || !demander.NeedsMessages() {
		return
	}
	for _, before := range n.From {
		if framer, can := before.First.(message.Framer); can {
			framer.FrameMessages()
		}
	}
}

func (n *Node) isGivenMessages() bool {
	return slices.ContainsFunc(n.From, func(before *Node) bool { return before.Messages })
}

// checkMessages refuses a way on which their bounds would be misread.
func (p *Plan) checkMessages() {
	for _, n := range p.Nodes {
		if !n.Messages || n.unsure {
			continue
		}
		switch decoder := n.decoder(); {
		case decoder == nil || !is[message.Receiver](decoder.First):
			p.report(n, nil, "its records must go to a decode agent")
		case slices.ContainsFunc(decoder.From, func(other *Node) bool { return !other.Messages }):
			p.report(n, nil, "%s also decodes another kind of collector; give each its own decode agent", decoder.Name)
		}
	}
}
