package plan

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
	all := make([]Outline, len(p.Nodes))
	for i, n := range p.Nodes {
		all[i] = Outline{Name: n.Name, Kind: n.Factory.Kind(), Collects: Collects(n.First), Input: n.Input}
		for _, out := range n.Outputs {
			if out.Carries != nil {
				all[i].Routes = append(all[i].Routes, RouteOutline{out.Name, out.Carries, names(out.To)})
			}
		}
		for _, m := range p.Metrics {
			if m.Owner == n {
				all[i].Metrics = append(all[i].Metrics, udr.Field{Name: m.Name, Type: m.Type})
			}
		}
	}
	return all
}

// Types returns the workflow's own record types, and those of its agents.
func (p *Plan) Types() *udr.Registry { return p.types }
