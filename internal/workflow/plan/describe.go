package plan

import (
	"slices"
	"strings"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// description implements [agent.Workflow].
type description struct{ plan *Plan }

// Describe returns the plan as its agents see it.
func (p *Plan) Describe() agent.Workflow { return description{p} }

func (d description) Name() string         { return d.plan.workflow }
func (d description) IsRealtime() bool     { return d.plan.realtime }
func (d description) IsStandalone() bool   { return d.plan.standalone }
func (d description) Hosts() []string      { return slices.Clone(d.plan.hosts) }
func (d description) Folders() []string    { return d.plan.Folders() }
func (d description) Collectors() []string { return d.those(true) }
func (d description) Processors() []string { return d.those(false) }

func (d description) those(starting bool) []string {
	return names(slices.DeleteFunc(slices.Clone(d.plan.Nodes), func(n *Node) bool { return starts(n.First) != starting }))
}

func (d description) Agent(name string) agent.Step {
	n := d.plan.Find(name)
	if n == nil || n.Factory == nil {
		return agent.Step{}
	}
	step := agent.Step{Kind: n.Factory.Kind(), Before: names(n.From), Input: n.Input, Partitions: max(n.Partitions, len(n.Logs)), Outputs: map[string]*udr.Type{}}
	step.Billed = slices.Clone(d.plan.Amounts)
	if adjuster, adjusts := n.First.(Adjuster); adjusts {
		step.Amounts = append([]string{}, adjuster.Amounts()...)
	}
	if reader, reads := n.First.(LocalTimeReader); reads {
		step.LocalZones = reader.LocalZones()
	}
	for _, link := range n.Links {
		step.Routes = appendNew(step.Routes, link.Route)
		step.After = appendNew(step.After, link.To)
	}
	for _, out := range n.Outputs {
		if out.Carries != nil {
			step.Outputs[out.Name] = out.Carries
		}
	}
	return step
}

func appendNew(list []string, name string) []string {
	if slices.Contains(list, name) {
		return list
	}
	return append(list, name)
}

func (d description) Metrics() map[string]map[string]*udr.Type {
	tree := map[string]map[string]*udr.Type{}
	for _, m := range d.plan.Metrics {
		owner, name, _ := strings.Cut(m.Name, ".")
		if tree[owner] == nil {
			tree[owner] = map[string]*udr.Type{}
		}
		tree[owner][name] = m.Type
	}
	return tree
}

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
