package agenttest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// rig puts the agent between stand-ins.
type rig struct {
	Case
	ctx      context.Context
	settings any
	attempts int

	// What lasts until the end of the test.
	goroutines errgroup.Group
	stop       func()
	closers    []func() error
}

func newRig(ctx context.Context, c Case) (*rig, error) {
	if slices.ContainsFunc(c.Records, func(r *udr.Record) bool { return r.Type() != c.Records[0].Type() }) || len(c.Records) > 0 && c.Bytes != nil {
		return nil, errors.New("the input must be bytes, or else records of one type")
	}
	document := &config.Document{Name: "settings", Resolve: func(path, _ string) string {
		absolute, _ := filepath.Abs(path) // without a working folder, the agent finds no file
		return absolute
	}}
	r := &rig{Case: c, settings: c.Factory.NewSettings()}
	root := &config.Value{Kind: config.Empty}
	if strings.TrimSpace(c.Settings) != "" {
		root = document.Parse([]byte(c.Settings))
	}
	if root != nil {
		document.Fill(c.Factory.Kind(), root, root, r.settings)
	}
	if len(document.Report) > 0 {
		return nil, document.Report
	}
	r.ctx, r.stop = context.WithCancel(ctx)
	return r, nil
}

func (r *rig) construct() any { return r.Factory.New(r.settings) }

func (r *rig) close() error {
	r.stop()
	err := r.goroutines.Wait()
	for _, closer := range r.closers {
		err = errors.Join(err, closer())
	}
	return err
}

// Dispatch implements [plan.Runner].
func (*rig) Dispatch(context.Context, batch.Event) error { return nil }

// Go implements [plan.Runner].
func (r *rig) Go(_ context.Context, _ string, work func(context.Context) error) error {
	r.goroutines.Go(func() error {
		if err := work(r.ctx); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
	return nil
}

// process is one processor's pipeline, and the value in it that plays the agent.
type process struct {
	*rig
	pipeline *engine.Pipeline
	value    any
	// The rest is shared with the stand-ins.
	mishap mishap
	result Result
}

// start configures a value, once or several times. Only a first plan can tell the routes.
func (r *rig) start(reconfigure bool) (*process, error) {
	p := &process{rig: r}
	probe, _ := p.plan(r.construct, nil)
	routes := slices.Sorted(maps.Keys(probe.Describe().Agent(r.Factory.Kind()).Outputs))
	checked, err := p.plan(func() any {
		if p.value == nil || !reconfigure {
			p.value = r.construct()
		}
		return p.value
	}, routes)
	r.closers = append(r.closers, probe.Close)
	if !reconfigure {
		r.closers = append(r.closers, checked.Close)
	}
	if err != nil {
		return nil, err
	}
	checked.RunBy(r)
	if p.pipeline, err = engine.New(checked); err != nil {
		return nil, fmt.Errorf("a later Configure failed: %w", err)
	}
	r.closers = append(r.closers, p.pipeline.Close)
	return p, nil
}

func (p *process) plan(construct func() any, routes []string) (*plan.Plan, error) {
	node := func(name string, build func() any) plan.Spec {
		return plan.Spec{Name: name, Factory: new(agent.Define(name, func(struct{}) any { return build() })), Settings: new(struct{})}
	}
	graph := plan.Graph{Workflow: "test", System: installation{&p.Case}, Types: new(udr.Registry)}
	var err error
	for _, t := range p.Types {
		err = errors.Join(err, graph.Types.Add(t))
	}
	if _, collects := p.construct().(agent.Collector); !collects {
		graph.Nodes = append(graph.Nodes, node(sourceName, p.newSource))
	}
	if len(p.Records) > 0 {
		graph.Nodes = append(graph.Nodes, node("test-decoder", func() any { return decoder(p.Records) }))
	}
	tested := node(p.Factory.Kind(), construct)
	tested.Links = []plan.Link{}
	for _, route := range routes {
		tested.Links = append(tested.Links, plan.Link{Route: route, To: "after-" + route})
	}
	graph.Nodes = append(graph.Nodes, tested)
	for _, link := range tested.Links {
		graph.Nodes = append(graph.Nodes, node(link.To, func() any { return catcher{link.Route, &p.result} }))
	}
	checked, problems := plan.New(graph)
	for _, problem := range problems {
		if !problem.Warning {
			err = errors.Join(err, &problem.Mistake)
		}
	}
	return checked, err
}

// installation implements [plan.Installation].
type installation struct{ c *Case }

func (installation) Name() string                      { return "test" }
func (installation) Context() string                   { return "default" }
func (i installation) Connections() []agent.Connection { return i.c.Connections }

func (i installation) Property(name string) (string, bool) {
	value, found := i.c.Properties[name]
	return value, found
}

func (i installation) Connection(name string) (agent.Connection, error) {
	for _, connection := range i.c.Connections {
		if connection.Name == name {
			return connection, nil
		}
	}
	return agent.Connection{}, fmt.Errorf("the case has no connection %q", name)
}

func (*rig) PrivateFolder() string { return "" }
