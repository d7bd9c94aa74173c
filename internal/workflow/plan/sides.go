package plan

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// sideNames are those of a [Matcher]'s settings, and of its input's fields.
var sideNames = [2]string{"left", "right"}

// linkSides leads the main route of each side to its [Matcher], unless a route leads there already.
func linkSides(nodes []*Node) {
	for _, n := range nodes {
		matcher, matches := n.First.(Matcher)
		if !matches {
			continue
		}
		agents, _ := matcher.Sides()
		for _, name := range agents {
			side := find(nodes, name)
			if side == nil || side == n || side.leadsTo(n.Name) {
				continue
			}
			// The next in the list follows a side only if it would have no input otherwise.
			if side.implied && hasOtherInput(nodes, side) {
				side.Links = nil
			}
			side.Links = append(side.Links, Link{agent.MainRoute, n.Name})
			side.implied = false
		}
	}
}

func (n *Node) leadsTo(name string) bool {
	return slices.ContainsFunc(n.Links, func(link Link) bool { return link.To == name })
}

// hasOtherInput reports whether the agent after a side in the list gets records from elsewhere.
func hasOtherInput(nodes []*Node, side *Node) bool {
	next := nodes[slices.Index(nodes, side)+1]
	return is[Matcher](next.First) || slices.ContainsFunc(nodes, func(other *Node) bool { return other != side && other.leadsTo(next.Name) })
}

// inferSides makes the input of a [Matcher], and reports whether it could.
func (p *Plan) inferSides(n *Node) bool {
	agents, typeName := n.First.(Matcher).Sides()
	if slices.Contains(agents[:], "") { // the missing setting has been reported
		return false
	}
	if agents[0] == agents[1] {
		p.reportSetting(n, "right", "left and right must be two agents; to match records of one source, part them with two filters")
		return false
	}
	var fields []udr.Field
	for i, name := range agents {
		if t := p.typeOfSide(n, sideNames[i], name); t != nil {
			fields = append(fields, udr.Field{Name: sideNames[i], Type: t, Optional: true})
		}
	}
	if len(fields) < len(agents) {
		return false
	}
	for _, before := range n.From {
		if !slices.Contains(agents[:], before.Name) {
			p.report(n, nil, "%s leads to this agent, but is neither its left nor its right; name it as one, or give it other routes", before.Name)
		}
	}
	input, err := udr.RecordType(typeName, fields...)
	if err == nil {
		err = p.types.Add(input)
	}
	if err != nil {
		p.reportSetting(n, "type", "%v; give this agent's results a name of their own with type: NAME", err)
		return false
	}
	n.Input = input
	n.Left = p.Find(agents[0])
	return true
}

// typeOfSide returns that of the records which an agent routes to n, or nil if there is a mistake.
func (p *Plan) typeOfSide(n *Node, setting, name string) (t *udr.Type) {
	side := find(n.From, name)
	if side == nil {
		p.reportSetting(n, setting, "no agent before this one is named %q%s", name, suggest.Hint(name, names(p.Nodes)))
		return nil
	}
	for _, link := range side.Links {
		switch out := side.output(link.Route); {
		case link.To != n.Name || out == nil:
		case out.Carries == udr.BytesType:
			p.reportSetting(n, setting, "%s sends raw bytes; name the agent that decodes them", name)
			return nil
		case t != nil && t != out.Carries:
			p.reportSetting(n, setting, "%s sends both %s and %s, but a side has one type", name, describe(t), describe(out.Carries))
			return nil
		default:
			t = out.Carries
		}
	}
	return t
}

func (p *Plan) reportSetting(n *Node, setting, format string, args ...any) {
	p.problems = append(p.problems, Problem{Agent: n.Name, Mistake: agent.Mistake{Setting: setting, Message: fmt.Sprintf(format, args...)}})
}
