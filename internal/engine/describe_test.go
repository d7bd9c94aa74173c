package engine_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// spied returns what the agent "split" sees of a graph with a branch.
func spied(t *testing.T, graph plan.Graph, source any, work consume) (config agent.Config, checked *plan.Plan) {
	graph.Types = new(udr.Registry)
	graph.Nodes = []plan.Spec{
		node("collect", source), node("decode", decoder{}), node("dedupe", keeper(pass)),
		node("split", configured{func(c agent.Config) {
			config = c
			c.Output(agent.MainRoute, wordType)
			c.Output("counts", numberType)
			c.DeclareMetric("longest", udr.StringType)
		}, work}, "words", "counts:numbers"),
		node("words", new(sink)), node("numbers", new(sink)),
	}
	checked, problems := plan.New(graph)
	same(t, "problems", problems, "[]")
	return config, checked
}

func TestAnAgentSeesItsWorkflow(t *testing.T) {
	c, _ := spied(t, plan.Graph{Workflow: "words", Hosts: []string{"east"}, OnCancel: agent.OnCancel{AbortAfter: 3}}, collector{}, pass)
	w := c.Workflow()
	same(t, "the whole", []any{w.Name(), w.IsRealtime(), w.IsStandalone(), w.Hosts()}, "[words false false [east]]")
	same(t, "agents", []any{w.Collectors(), w.Processors()}, "[[collect] [decode dedupe split words numbers]]")
	same(t, "its own step", w.Agent("split"), "{split [dedupe] [words numbers] [out counts] Word map[counts:Number out:Word] [] [] 0 []}")
	same(t, "another's input", w.Agent("numbers").Input, "Number")
	same(t, "nobody", w.Agent("other").Kind, "")
	same(t, "its metrics", w.Metrics()["split"], "map[duplicates:int errors:int filtered:int in:int longest:string out:int]")
	same(t, "the source's metrics", w.Metrics()["source"], "map[name:string]")
	same(t, "on cancel", must(c.Batching()).OnCancel(), "{false 3}")
}

func TestARealtimeAgentCannotMakeTheCallsOfABatchWorkflow(t *testing.T) {
	c, _ := spied(t, plan.Graph{Pace: plan.Pace{Standalone: true, Tasks: 7}}, listener{}, pass)
	same(t, "kind", []any{c.Workflow().IsRealtime(), c.Workflow().IsStandalone(), must(c.Realtime()).Tasks()}, "[true true 7]")
	_, err := c.Batching()
	same(t, "batching", err, "a realtime workflow has no batches to cancel or to end")
}

// runner runs goroutines in place, and notes what comes of them.
type runner struct{ told []string }

func (r *runner) Dispatch(_ context.Context, e batch.Event) error {
	r.told = append(r.told, fmt.Sprintf("%s/%s/%s/%s", e.Agent, e.Type, e.Level, e.Message))
	return nil
}

func (r *runner) Go(ctx context.Context, name string, work func(context.Context) error) error {
	r.told = append(r.told, fmt.Sprint(name, ": ", work(ctx)))
	return nil
}

func TestAnAgentSeesItsSystem(t *testing.T) {
	installation := system.System{
		Name: "north", Properties: config.Map[string]{{Key: "currency", Value: "GBP"}},
		Connections: config.Map[system.Profile]{{Key: "billing", Value: system.Profile{URL: "postgres://a"}}, {Key: "crm", Value: system.Profile{URL: "mysql://b"}}},
	}
	c, checked := spied(t, plan.Graph{System: must(installation.In(""))}, collector{}, pass)
	s, run := c.System(), new(runner)
	currency, _ := s.Property("currency")
	number, _ := s.Types().Find("Number")
	same(t, "system", []any{s.Name(), s.Context(), currency}, "[north default GBP]")
	same(t, "connections", []any{len(s.Connections()), s.Connections()[1].Name, must(s.Connection("billing")).URL}, "[2 crm postgres://a]")
	same(t, "types", []any{s.Types().Names(), number.Fields()[0].Name}, "[[Number Word] n]")

	checked.RunBy(run)
	must(0, s.Dispatch(t.Context(), agent.Event{Text: "plain"}))
	must(0, s.Dispatch(t.Context(), agent.Event{Type: "fraud", Text: "odd", Warning: true}))
	same(t, "a reserved type", s.Dispatch(t.Context(), agent.Event{Type: "run"}), `the event type "run" is weir's own`)
	same(t, "dispatched", run.told, "[split/message/info/plain split/fraud/warning/odd]")
}

func TestAPanicInAGoroutineIsItsError(t *testing.T) {
	_, checked := spied(t, plan.Graph{}, collector{}, on("x", func(b agent.Batch) {
		must(0, b.Go(func(context.Context) error { panic("oops") }))
	}))
	run := new(runner)
	checked.RunBy(run)
	r := &rig{Pipeline: must(engine.New(checked)), t: t}
	same(t, "delivered", r.run(r.job("x")).Balance.Total.Out, "1")
	same(t, "told", run.told, "[split: the agent panicked: oops]")
}

func TestAPanicOutsideABatchIsAnError(t *testing.T) {
	// These fakes have no methods of their own, so each call panics.
	_, checked := spied(t, plan.Graph{}, collector{}, pass)
	_, realtime := spied(t, plan.Graph{}, listener{}, pass)
	c := checked.Collectors()[0]
	_, scanErr := c.Scan(t.Context(), nil)
	_, openErr := c.Open(t.Context(), agent.Source{})
	for _, err := range []error{scanErr, openErr, c.Dispose(t.Context(), agent.Source{}), realtime.Listeners()["collect"].Listen(t.Context(), nil)} {
		same(t, "error", err, "the agent panicked: runtime error: invalid memory address or nil pointer dereference")
	}
	_, problems := plan.New(plan.Graph{Types: new(udr.Registry), Nodes: decoded(node("bad", configured{func(agent.Config) { panic("oops") }, pass}))})
	same(t, "in Configure", problems[0].Message, "the agent panicked: oops")
}

type latinKeys struct{ collector }

func (latinKeys) Scan(context.Context, []agent.Mark) (agent.Scan, error) {
	return agent.Scan{Ready: []agent.Source{{Key: "caf\xe9"}}}, nil
}

func TestASourcesKeyMustBeUTF8(t *testing.T) {
	_, checked := spied(t, plan.Graph{}, latinKeys{}, pass)
	scan, err := checked.Collectors()[0].Scan(t.Context(), nil)
	same(t, "ready", len(scan.Ready), "0")
	same(t, "error", err, `the agent gave a source the key "caf\xe9", which is not UTF-8`)
}

type inFolder struct{}

func (inFolder) Folder() agent.Path { return "" }

func TestOnlyAWorkflowOfFilesKeepsToDisk(t *testing.T) {
	type reader struct {
		collector
		inFolder
	}
	type writer struct {
		sink
		inFolder
	}
	for want, ends := range map[string][2]any{"files": {reader{}, new(writer)}, "from a server": {collector{}, new(writer)}, "to a server": {reader{}, new(sink)}} {
		checked, problems := plan.New(plan.Graph{Types: new(udr.Registry), Nodes: []plan.Spec{node("in", ends[0]), node("decode", decoder{}), node("out", ends[1])}})
		same(t, "problems", problems, "[]")
		same(t, want, checked.KeepsToDisk(), fmt.Sprint(want == "files"))
	}
}

func (*runner) PrivateFolder() string { return "" }
