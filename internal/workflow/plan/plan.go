// Package plan checks a graph of agents: it orders them, configures each, carries types from
// one to the next and finds the output boundary. It knows no agent by name, and runs no batch.
package plan

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Plan is a checked graph, from which any number of pipelines are made. Nobody changes its fields.
type Plan struct {
	// Nodes holds the agents, upstream first.
	Nodes []*Node
	// Metrics is indexed by [agent.Metric].
	Metrics []Metric
	// Amounts names the fields that a reversal negates.
	Amounts []string
	// Hints means that an agent may end a batch after any record.
	Hints bool

	workflow  string
	system    Installation
	runner    Runner
	hosts     []string
	trace     string
	usage     Usage
	onCancel  agent.OnCancel
	types     *udr.Registry
	tables    []agent.Table
	functions []agent.Function

	realtime, listens, standalone bool
	tasks                         int
	queue                         Queue

	// connects means that some agent has asked for a connection, and the others for another's counts or metrics.
	connects, readsCounts, readsMetrics atomic.Bool

	// configuring lets one agent be configured at a time.
	configuring sync.Mutex
	problems    []Problem
	standIn     func(name string) any
	clock       time.Time
}

// New configures each agent and checks the routes between them. The plan can
// run only if every problem is a warning.
func New(graph Graph) (*Plan, []Problem) {
	p := &Plan{
		workflow: graph.Workflow, system: graph.System, types: graph.Types, tables: graph.Tables, hosts: graph.Hosts, onCancel: graph.OnCancel,
		trace: graph.Trace, Amounts: graph.Amounts, Metrics: []Metric{{Name: sourceNameMetric, Type: udr.StringType}},
	}
	p.functions = graph.Functions
	p.usage = graph.Usage
	nodes := construct(graph.Nodes)
	p.chooseKind(nodes, graph.Pace)
	linkSides(nodes)
	p.connect(nodes)
	p.sort(nodes)
	p.findMessages()
	p.findSplits()
	for _, n := range p.Nodes {
		p.declareCounters(n)
		if p.inferInput(n) {
			p.lendTypes(n)
			p.configureFirst(n)
			p.resolveTotals(n)
			p.checkRoll(n)
			p.findLogs(n)
			p.findTraceKeys(n)
		}
		p.checkOutputs(n)
	}
	p.findBoundary()
	p.findOutputs()
	p.warnOfChargedDuplicates()
	p.checkResends()
	p.checkMessages()
	p.warnOfOwnOutput()
	p.tellGoals()
	return p, p.problems
}

func construct(specs []Spec) []*Node {
	nodes := make([]*Node, len(specs))
	for i, spec := range specs {
		nodes[i] = &Node{Spec: spec, upstream: map[*Node]bool{}, shared: map[*udr.Type]func() (any, error){}, Outputs: []Output{{Name: agent.MainRoute}}}
		if spec.Factory != nil {
			nodes[i].First = spec.Factory.New(spec.Settings)
			nodes[i].loneItems = is[LoneItemSender](nodes[i].First)
		}
	}
	for i, n := range nodes[:max(len(nodes)-1, 0)] {
		if next := nodes[i+1]; n.Links == nil && !Delivers(n.First) && !starts(next.First) {
			n.Links, n.implied = []Link{{agent.MainRoute, next.Name}}, true
		}
	}
	return nodes
}

func (p *Plan) report(n *Node, link *Link, format string, args ...any) {
	if n.implied {
		link = nil
	}
	p.problems = append(p.problems, Problem{Agent: n.Name, Link: link, Mistake: agent.Mistake{Message: fmt.Sprintf(format, args...)}})
}

func (p *Plan) configureFirst(n *Node) {
	err := p.configure(n, n.First, n.Input, nil)
	if is[Inlet](n.First) {
		n.Input = n.Outputs[agent.Main].Carries
		if slices.ContainsFunc(p.Nodes[:n.Index], func(other *Node) bool { return is[Inlet](other.First) }) {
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
	for _, n := range p.Nodes {
		if closer, closes := n.First.(io.Closer); closes {
			err = errors.Join(err, closer.Close())
		}
	}
	return err
}

// Folders returns those that the plan's forwarders fill.
func (p *Plan) Folders() (folders []string) {
	for _, n := range p.Nodes {
		if user, fills := n.First.(DiskUser); fills && is[agent.Forwarder](user) && p.standIn == nil {
			folders = append(folders, string(user.Folder()))
		}
	}
	return folders
}

// KeepsToDisk reports whether the workflow reads and writes only files, so that no server
// minds how many batches are at work.
func (p *Plan) KeepsToDisk() bool {
	return !p.realtime && !p.connects.Load() && !slices.ContainsFunc(p.Nodes, func(n *Node) bool {
		return (Collects(n.First) || is[agent.Forwarder](n.First) || is[agent.Sender](n.First)) && !is[DiskUser](n.First)
	})
}

func (p *Plan) warnOfOwnOutput() {
	for _, c := range p.Collectors() {
		if reader, reads := c.Collector.(DiskUser); reads && reader.Folder() != "" && slices.Contains(p.Folders(), string(reader.Folder())) {
			p.problems = append(p.problems, Problem{Agent: c.Name, Warning: true, Mistake: agent.Mistake{
				Message: "the workflow delivers to this folder too, so it will collect whatever of its own output matches",
			}})
		}
	}
}

// StateMeanings says what each agent that keeps state remembers.
func (p *Plan) StateMeanings() map[string]string {
	meanings := map[string]string{}
	for _, n := range p.Nodes {
		switch {
		case n.Keys != nil:
			meanings[n.Name] = n.Keys.Meaning
		case n.Aggregates != "":
			for _, log := range n.Logs {
				meanings[log.Name] = n.Aggregates
			}
		case n.Roll != nil:
			meanings[n.Name] = "records that wait for their file"
		case is[Splitter](n.First):
			meanings[n.Name] = n.First.(Splitter).SeriesMeaning()
		case is[agent.Collector](n.First):
			meanings[n.Name] = "the sources of a " + n.Factory.Kind() + " collector"
		}
	}
	return meanings
}

// Graph is a workflow's agents before they are checked.
type Graph struct {
	Workflow  string
	System    Installation
	Nodes     []Spec
	Types     *udr.Registry
	Tables    []agent.Table
	Functions []agent.Function
	Pace      Pace
	Hosts     []string
	OnCancel  agent.OnCancel
	// Trace is the field by which decoded records are traced, unless their format is to say, or [NoTrail].
	Trace string
	Usage Usage
	// Amounts names the fields that a reversal negates.
	Amounts []string
}

// Spec is one agent, as its workflow gives it.
type Spec struct {
	Name string
	// Factory is nil if the kind is unknown, which has been reported.
	Factory  *agent.Factory
	Settings any
	// Links is nil for an agent whose main route leads to the next in the list.
	Links []Link
	// Totals names the fields of its input whose control totals are kept.
	Totals []string
	// Roll is set if its records are gathered over batches, and handed over file by file.
	Roll *keyed.Roll
	// Partitions is how many parts of an aggregator's keys can be flushed at once, or 0 for one.
	Partitions int
}

// Link leads a route to an agent. A route may have several.
type Link struct {
	Route, To string
}

// Problem is a mistake in a graph, or a warning.
type Problem struct {
	agent.Mistake
	Agent string
	// Link is set if the problem lies in one of the agent's links.
	Link    *Link
	Warning bool
}
