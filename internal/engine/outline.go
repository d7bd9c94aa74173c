package engine

import "github.com/weir/weir/pkg/udr"

// Outline is what checking has found out about one agent.
type Outline struct {
	Name, Kind string
	// Collects means that its route carries the bytes of sources.
	Collects bool
	// Input is nil if nothing reaches it.
	Input   *udr.Type
	Routes  []RouteOutline
	Metrics []udr.Field
}

// RouteOutline is one output of an agent.
type RouteOutline struct {
	Name    string
	Carries *udr.Type
	To      []string
}

// Outline describes the plan's agents, upstream first.
func (p *Plan) Outline() []Outline {
	all := make([]Outline, len(p.nodes))
	for i, n := range p.nodes {
		all[i] = Outline{Name: n.Name, Kind: n.Factory.Kind(), Collects: collects(n.first), Input: n.input}
		for _, out := range n.outputs {
			if out.carries != nil {
				all[i].Routes = append(all[i].Routes, RouteOutline{out.name, out.carries, names(out.to)})
			}
		}
		for _, m := range p.metrics {
			if m.owner == n {
				all[i].Metrics = append(all[i].Metrics, udr.Field{Name: m.name, Type: m.typ})
			}
		}
	}
	return all
}

// Types returns the workflow's own record types, and those of its agents.
func (p *Plan) Types() *udr.Registry { return p.types }
