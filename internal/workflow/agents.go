package workflow

import (
	"slices"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pkg/agent"
)

const maxAgents = 500

// written remembers where the parts of one agent stand.
type written struct {
	head     *value
	settings places
	links    map[engine.Link]*value
}

func (l *loader) loadAgents(root, section *value) {
	if section == nil || section.kind == empty || section.kind == list && len(section.items) == 0 {
		l.errorf(root, "the workflow has no agents; list them under agents, from a collector to a forwarder")
		return
	}
	if !l.expect(section, list) {
		return
	}
	if len(section.items) > maxAgents {
		l.errorf(section, "there are more agents than the limit of %d", maxAgents)
		return
	}
	graph := engine.Graph{Types: l.types}
	for _, t := range l.workflow.tables {
		graph.Tables = append(graph.Tables, t.Table)
	}
	spots := map[string]written{}
	for _, item := range section.items {
		node, spot := l.loadAgent(item)
		if first, taken := spots[node.Name]; taken {
			l.errorf(spot.head, "the agent on line %d is named %q too; add a line name: NAME to one of them", first.head.line, node.Name)
			for ; taken; _, taken = spots[node.Name] {
				node.Name += "'"
			}
		}
		graph.Nodes, spots[node.Name] = append(graph.Nodes, node), spot
	}
	var problems []engine.Problem
	l.workflow.Plan, problems = engine.NewPlan(graph)
	for _, problem := range problems {
		spot := spots[problem.Agent]
		if problem.Link != nil {
			spot.head = spot.links[*problem.Link]
		}
		l.place(problem.Agent, spot.head, spot.settings, problem.Mistake)
		if problem.Warning {
			l.report[len(l.report)-1].Warning = true
		}
	}
}

// loadAgent reads "KIND: SETTINGS", with name and routes beside it.
func (l *loader) loadAgent(item *value) (node engine.Node, spot written) {
	if item.kind == scalar {
		item = &value{kind: mapping, keys: []*value{item}, items: []*value{{kind: empty}}}
	}
	var settings *value
	keys, items := l.pairs(item)
	for i, key := range keys {
		switch {
		case key.text == "name":
			node.Name = l.name(items[i], plainName)
		case key.text == "routes":
			node.Links, spot.links = l.loadRoutes(items[i])
		case spot.head == nil:
			spot.head, settings = key, items[i]
		default:
			hint := "; indent a setting further, or start another agent with a dash"
			if _, misspelt := suggest.Closest(key.text, []string{"name", "routes"}); misspelt {
				hint = suggest.Hint(key.text, []string{"name", "routes"})
			}
			l.errorf(key, "%s: only name and routes can stand beside an agent, not %q%s", spot.head.text, key.text, hint)
		}
	}
	if spot.head == nil {
		spot.head = item
		l.errorf(item, "expected an agent%s", suggest.Hint("", l.kinds()))
		return node, spot
	}
	kind := spot.head.text
	if node.Factory = l.factory(spot.head); node.Factory != nil {
		kind = node.Factory.Kind()
	}
	if node.Name == "" {
		node.Name = kind
	}
	if node.Factory != nil {
		node.Settings = node.Factory.NewSettings()
		spot.settings = l.loadSettings(node.Name, spot.head, settings, node.Settings)
	}
	return node, spot
}

func (l *loader) kinds() []string {
	kinds := make([]string, len(l.catalog.Agents))
	for i, factory := range l.catalog.Agents {
		kinds[i] = factory.Kind()
	}
	return kinds
}

// factory returns the kind of agent that is named or, after reporting a misspelling, meant.
func (l *loader) factory(kind *value) *agent.Factory {
	kinds, name := l.kinds(), kind.text
	if !slices.Contains(kinds, name) {
		l.errorf(kind, "unknown agent %q%s", name, suggest.Hint(name, kinds))
		name, _ = suggest.Closest(name, kinds)
	}
	if i := slices.Index(kinds, name); i >= 0 {
		return &l.catalog.Agents[i]
	}
	return nil
}

// loadRoutes reads {ROUTE: TARGETS}, or the TARGETS of the main route alone. TARGETS
// is an agent's name or a list of them.
func (l *loader) loadRoutes(v *value) ([]engine.Link, map[engine.Link]*value) {
	links, spots := []engine.Link{}, map[engine.Link]*value{}
	routes, targets := v.keys, v.items
	if v.kind != mapping {
		routes, targets = []*value{{text: agent.MainRoute}}, []*value{v}
	}
	for i, route := range routes {
		names := targets[i].items
		if targets[i].kind != list {
			names = targets[i : i+1]
		}
		for _, name := range names {
			if l.expect(name, scalar) {
				link := engine.Link{Route: route.text, To: name.text}
				links, spots[link] = append(links, link), name
			}
		}
	}
	return links, spots
}
