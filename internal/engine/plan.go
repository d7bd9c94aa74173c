package engine

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/record/resend"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Plan is a checked graph, from which any number of pipelines are made.
type Plan struct {
	workflow                      string
	system                        Installation
	runner                        Runner
	hosts                         []string
	trace                         string
	amounts                       []string
	onCancel                      agent.OnCancel
	nodes                         []*node // upstream first
	types                         *udr.Registry
	tables                        []agent.Table
	functions                     []agent.Function
	metrics                       []metric
	hints                         bool
	realtime, listens, standalone bool
	tasks                         int
	queue                         Queue

	// connects means that some agent has asked for a connection, and readsCounts for another's counts.
	connects, readsCounts atomic.Bool

	// configuring lets one agent be configured at a time.
	configuring sync.Mutex
	problems    []Problem
	standIn     func(name string) any
	clock       time.Time
}

// node is what all the values that play one agent have in common.
type node struct {
	Node
	index int
	// first is the value that was configured first. A collector's is the one that runs.
	first   any
	implied bool // the link to the next agent was not written

	from     []*node
	upstream map[*node]bool
	input    *udr.Type
	outputs  []output // by agent.Route
	// unsure means that mistakes here or upstream hide what the outputs are.
	unsure bool

	totals []udr.Path
	keys   *keyDeclaration
	// resends is that of a [Stamper].
	resends resend.Policy
	// aggregates is the meaning of an aggregator's state.
	aggregates string
	shared     func() (any, error)

	// joined means that the records of several routes reach it, here or upstream.
	joined bool
	side   side
	edge   edge
	// sinks names the forwarders that it is, or that its bytes reach.
	sinks []string
}

type output struct {
	name    string
	carries *udr.Type // nil if the main route is not used
	to      []*node
	// traceKey may be set for a route of a decoder.
	traceKey *udr.Path
}

type keyDeclaration struct {
	meaning string
	window  time.Duration
}

// NewPlan configures each agent and checks the routes between them. The plan can
// run only if every problem is a warning.
func NewPlan(graph Graph) (*Plan, []Problem) {
	p := &Plan{
		workflow: graph.Workflow, system: graph.System, types: graph.Types, tables: graph.Tables, hosts: graph.Hosts, onCancel: graph.OnCancel,
		trace: graph.Trace, amounts: graph.Amounts, metrics: []metric{{name: sourceNameMetric, typ: udr.StringType}},
	}
	p.functions = graph.Functions
	nodes := construct(graph.Nodes)
	p.chooseKind(nodes, graph.Pace)
	p.connect(nodes)
	p.sort(nodes)
	for _, n := range p.nodes {
		p.declareCounters(n)
		if p.inferInput(n) {
			p.configureFirst(n)
			p.resolveTotals(n)
			p.checkRoll(n)
			p.findTraceKeys(n)
		}
		p.checkOutputs(n)
	}
	p.findEdge()
	p.warnOfChargedDuplicates()
	p.checkResends()
	p.warnOfOwnOutput()
	p.tellGoals()
	return p, p.problems
}

func construct(specs []Node) []*node {
	nodes := make([]*node, len(specs))
	for i, spec := range specs {
		nodes[i] = &node{Node: spec, upstream: map[*node]bool{}, outputs: []output{{name: agent.MainRoute}}}
		if spec.Factory != nil {
			nodes[i].first = spec.Factory.New(spec.Settings)
		}
	}
	for i, n := range nodes[:max(len(nodes)-1, 0)] {
		if next := nodes[i+1]; n.Links == nil && !delivers(n.first) && !starts(next.first) {
			n.Links, n.implied = []Link{{agent.MainRoute, next.Name}}, true
		}
	}
	return nodes
}

func (p *Plan) report(n *node, link *Link, format string, args ...any) {
	if n.implied {
		link = nil
	}
	p.problems = append(p.problems, Problem{Agent: n.Name, Link: link, Mistake: agent.Mistake{Message: fmt.Sprintf(format, args...)}})
}

func find(nodes []*node, name string) *node {
	if i := slices.IndexFunc(nodes, func(n *node) bool { return n.Name == name }); i >= 0 {
		return nodes[i]
	}
	return nil
}

func names(nodes []*node) []string {
	all := make([]string, len(nodes))
	for i, n := range nodes {
		all[i] = n.Name
	}
	return all
}

func (p *Plan) configureFirst(n *node) {
	err := p.configure(n, n.first, nil)
	if is[Inlet](n.first) {
		n.input = n.outputs[agent.Main].carries
		if slices.ContainsFunc(p.nodes[:n.index], func(other *node) bool { return is[Inlet](other.first) }) {
			p.report(n, nil, "a workflow has one inbox, and another agent receives it already")
		}
	}
	for _, mistake := range config.Mistakes(err) {
		p.problems = append(p.problems, Problem{Agent: n.Name, Mistake: mistake})
	}
	n.unsure = n.unsure || err != nil
}

// Close closes the first value of each agent.
func (p *Plan) Close() (err error) {
	for _, n := range p.nodes {
		if closer, closes := n.first.(io.Closer); closes {
			err = errors.Join(err, closer.Close())
		}
	}
	return err
}

// Folders returns those that the plan's forwarders fill.
func (p *Plan) Folders() (folders []string) {
	for _, n := range p.nodes {
		if user, fills := n.first.(agent.DiskUser); fills && is[agent.Forwarder](user) && p.standIn == nil {
			folders = append(folders, string(user.Folder()))
		}
	}
	return folders
}

// KeepsToDisk reports whether the workflow reads and writes only files, so that no server
// minds how many batches are at work.
func (p *Plan) KeepsToDisk() bool {
	return !p.realtime && !p.connects.Load() && !slices.ContainsFunc(p.nodes, func(n *node) bool {
		return (collects(n.first) || is[agent.Forwarder](n.first) || is[agent.Sender](n.first)) && !is[agent.DiskUser](n.first)
	})
}

func (p *Plan) warnOfOwnOutput() {
	for _, c := range p.Collectors() {
		if reader, reads := c.Collector.(agent.DiskUser); reads && reader.Folder() != "" && slices.Contains(p.Folders(), string(reader.Folder())) {
			p.problems = append(p.problems, Problem{Agent: c.Name, Warning: true, Mistake: agent.Mistake{
				Message: "the workflow delivers to this folder too, so it will collect whatever of its own output matches",
			}})
		}
	}
}

// StateMeanings says what each agent that keeps state remembers.
func (p *Plan) StateMeanings() map[string]string {
	meanings := map[string]string{}
	for _, n := range p.nodes {
		switch {
		case n.keys != nil:
			meanings[n.Name] = n.keys.meaning
		case n.aggregates != "":
			meanings[n.Name] = n.aggregates
		case n.Roll != nil:
			meanings[n.Name] = "records that wait for their file"
		case is[agent.Collector](n.first):
			meanings[n.Name] = "the sources of a " + n.Factory.Kind() + " collector"
		}
	}
	return meanings
}

// ReplaceForwarders makes later pipelines use standIn's agents instead of the real forwarders.
func (p *Plan) ReplaceForwarders(standIn func(name string) any) { p.standIn = standIn }
