package workflow

import (
	"slices"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/suggest"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
)

const maxAgents = 500

var besideAgent = []string{"name", "routes", "totals", "roll", "partitions"}

// written remembers where the parts of one agent stand.
type written struct {
	head     *config.Value
	settings config.Places
	links    map[plan.Link]*config.Value
}

func (l *loader) loadAgents(root, section *config.Value) {
	if section == nil || section.Kind == config.Empty || section.Kind == config.List && len(section.Items) == 0 {
		l.Errorf(root, "the workflow has no agents; list them under agents, from a collector to a forwarder")
		return
	}
	if !l.Expect(section, config.List) {
		return
	}
	if len(section.Items) > maxAgents {
		l.Errorf(section, "there are more agents than the limit of %d", maxAgents)
		return
	}
	graph := plan.Graph{
		Workflow: l.workflow.Name, System: l.catalog.System, Types: l.types, Pace: l.workflow.Pace, Hosts: l.workflow.Hosts, OnCancel: l.workflow.OnCancel,
		Trace: l.workflow.Trace, Usage: l.workflow.Usage, Amounts: l.workflow.Amounts,
	}
	graph.Functions = l.catalog.Functions
	for _, t := range l.workflow.Tables {
		graph.Tables = append(graph.Tables, t.Table)
	}
	var spots map[string]written
	graph.Nodes, spots = l.loadNodes(section.Items)
	var problems []plan.Problem
	l.workflow.Plan, problems = plan.New(graph)
	for _, problem := range problems {
		spot := spots[problem.Agent]
		if problem.Link != nil && spot.links[*problem.Link] != nil {
			spot.head = spot.links[*problem.Link]
		}
		l.place(problem.Agent, spot.head, spot.settings, problem.Mistake)
		if problem.Warning {
			l.Report[len(l.Report)-1].Warning = true
		}
	}
}

// loadNodes returns the agents that are listed, and the decoders of typed listeners, with their places by name.
func (l *loader) loadNodes(items []*config.Value) (nodes []plan.Spec, spots map[string]written) {
	listed, places := make([]plan.Spec, len(items)), make([]written, len(items))
	for i, item := range items {
		listed[i], places[i] = l.loadAgent(item)
	}
	spots = map[string]written{}
	add := func(node plan.Spec, spot written) {
		if first, taken := spots[node.Name]; taken {
			l.Errorf(spot.head, "the agent on line %d is named %q too; add a line name: NAME to one of them", first.head.Line, node.Name)
			for ; taken; _, taken = spots[node.Name] {
				node.Name += "'"
			}
		}
		nodes = append(nodes, node)
		spots[node.Name] = spot
	}
	for i, node := range listed {
		if typed, may := node.Settings.(resend.Typed); !may || typed.RecordType() == "" {
			add(node, places[i])
			continue
		}
		decoder, spot := l.decoderOf(node, places[i])
		// Under its usual name, it takes back the ECS entries of a decode that it has replaced.
		isNamesake := func(other plan.Spec) bool { return other.Name == decoder.Name }
		if slices.ContainsFunc(listed, isNamesake) || slices.ContainsFunc(nodes, isNamesake) {
			decoder.Name = node.Name + "-" + decoder.Name
		}
		node.Links = nil
		add(node, places[i])
		add(decoder, spot)
	}
	return nodes, spots
}

// loadAgent reads "KIND: SETTINGS", with the keys that may stand beside it.
func (l *loader) loadAgent(item *config.Value) (node plan.Spec, spot written) {
	if item.Kind == config.Scalar {
		item = &config.Value{Kind: config.Mapping, Keys: []*config.Value{item}, Items: []*config.Value{{Kind: config.Empty}}}
	}
	var given *config.Value
	keys, items := l.Pairs(item)
	for i, key := range keys {
		switch {
		case key.Text == "name":
			node.Name = l.name(items[i], plainName)
		case key.Text == "routes":
			node.Links, spot.links = l.loadRoutes(items[i])
		case key.Text == "totals":
			var chosen struct {
				Fields []string `yaml:"totals" shorthand:"true"`
			}
			l.Fill("", key, items[i], &chosen)
			node.Totals = chosen.Fields
		case key.Text == "roll":
			node.Roll = new(keyed.Roll)
			l.Fill("roll", key, items[i], node.Roll)
		case key.Text == "partitions":
			var chosen struct {
				Count int `yaml:"partitions" shorthand:"true"`
			}
			l.Fill("", key, items[i], &chosen)
			node.Partitions = chosen.Count
		case spot.head == nil:
			spot.head, given = key, items[i]
		default:
			hint := "; indent a setting further, or start another agent with a dash"
			if _, misspelt := suggest.Closest(key.Text, besideAgent); misspelt {
				hint = suggest.Hint(key.Text, besideAgent)
			}
			l.Errorf(key, "%s: only name, routes, totals, roll and partitions can stand beside an agent, not %q%s", spot.head.Text, key.Text, hint)
		}
	}
	if spot.head == nil {
		spot.head = item
		l.Errorf(item, "expected an agent%s", suggest.Hint("", l.kinds()))
		return node, spot
	}
	kind := spot.head.Text
	node.Factory = l.factory(spot.head)
	if node.Factory != nil {
		kind = node.Factory.Kind()
	}
	if node.Name == "" {
		node.Name = kind
	}
	if node.Factory != nil {
		node.Settings = node.Factory.NewSettings()
		spot.settings = l.Fill(node.Name, spot.head, given, node.Settings)
	}
	return node, spot
}

// decoderOf returns the agent that makes records of a typed listener's requests, and takes over its routes.
// It is one of its own, so that a request which does not fit waits in ECS as a line that can be edited.
func (l *loader) decoderOf(listener plan.Spec, spot written) (plan.Spec, written) {
	typeName := spot.settings.Value("type")
	text := func(text string) *config.Value {
		return &config.Value{Kind: config.Scalar, Text: text, Line: typeName.Line, Column: typeName.Column}
	}
	settings := &config.Value{Kind: config.Mapping, Keys: []*config.Value{text("format"), text("type")}, Items: []*config.Value{text("jsonl"), typeName}}
	decoder, decoderSpot := l.loadAgent(&config.Value{Kind: config.Mapping, Keys: []*config.Value{text("decode")}, Items: []*config.Value{settings}})
	decoder.Links = listener.Links
	decoderSpot.links = spot.links
	return decoder, decoderSpot
}

func (l *loader) kinds() []string {
	kinds := make([]string, len(l.catalog.Agents))
	for i, factory := range l.catalog.Agents {
		kinds[i] = factory.Kind()
	}
	return kinds
}

// factory returns the kind of agent that is named or, after reporting a misspelling, meant.
func (l *loader) factory(kind *config.Value) *agent.Factory {
	kinds, name := l.kinds(), kind.Text
	if !slices.Contains(kinds, name) {
		l.Errorf(kind, "unknown agent %q%s", name, suggest.Hint(name, kinds))
		name, _ = suggest.Closest(name, kinds)
	}
	if i := slices.Index(kinds, name); i >= 0 {
		return &l.catalog.Agents[i]
	}
	return nil
}

// loadRoutes reads {ROUTE: TARGETS}, or the TARGETS of the main route alone. TARGETS
// is an agent's name or a list of them.
func (l *loader) loadRoutes(v *config.Value) ([]plan.Link, map[plan.Link]*config.Value) {
	links, spots := []plan.Link{}, map[plan.Link]*config.Value{}
	routes, targets := v.Keys, v.Items
	if v.Kind != config.Mapping {
		routes, targets = []*config.Value{{Text: agent.MainRoute}}, []*config.Value{v}
	}
	for i, route := range routes {
		names := targets[i].Items
		if targets[i].Kind != config.List {
			names = targets[i : i+1]
		}
		for _, name := range names {
			if l.Expect(name, config.Scalar) {
				link := plan.Link{Route: route.Text, To: name.Text}
				links, spots[link] = append(links, link), name
			}
		}
	}
	return links, spots
}
