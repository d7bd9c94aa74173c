// Package script compiles and runs weir's script language, a subset of Go that
// docs/build/scripts.md describes.
//
// go/parser reads a script, and go/types checks it against declarations made from
// the workflow's descriptors. The checked tree compiles to closures, which make up
// a [Program]. A program is shared; each agent value runs it on its own [Machine].
//
// Three rules keep the closures simple. There is no recursion, so every variable
// has one fixed slot. A variable that the script changes in part owns its value,
// which is copied on the way in and out, so all other values are immutable and may
// be shared. And a fault is a panic that never leaves the machine.
//
// The package sees a workflow only through pkg/agent, and knows nothing of formats or
// the engine. It reads no files but those that a script imports.
package script

import (
	"fmt"
	"go/token"
	"time"

	"github.com/weir/weir/internal/format/localtime"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Program is a compiled script or condition. It never changes, so goroutines may share it.
type Program struct {
	source *source

	routes   []port
	publish  []port
	read     []port
	hintsEnd bool
	// zones holds those in which it reads local times, as far as they are constant.
	zones []*time.Location
	// batchOnly holds the calls that a realtime workflow cannot make.
	batchOnly []token.Pos

	slots   int
	globals []global
	// setup gives the globals their first values.
	setup     exec
	hooks     map[string]exec
	summaries map[string]summary
	// unfit says of each other function why it is no summary.
	unfit map[string]error
	// onColumns is consume for a whole block, or nil.
	onColumns columnExec
}

// port is a route or a metric, as a script names it.
type port struct {
	name string
	typ  *udr.Type
	pos  token.Pos
}

// global is the slot of a variable that outlives a call.
type global struct {
	slot int
	// owner is set if the variable is changed in part.
	owner bool
}

// Compile compiles the script that was read from file, for an agent whose input is
// a record type. [Program.Bind] reports the mistakes.
func Compile(file, text string, config agent.Config) *Program {
	src, tree := parseScript(file, text)
	syntaxErrors := len(src.mistakes)

	c := newCompiler(src, config, tree)
	c.check(tree)
	c.findRoutes(tree)
	if syntaxErrors > 0 {
		// A broken tree still tells the routes, but its other mistakes are guesses.
		src.mistakes = src.mistakes[:syntaxErrors]
		return c.program
	}
	functions := c.compileFunctions(tree)
	c.connectHooks(functions)
	for _, f := range functions {
		if f.decl.Name.Name == hookConsume && len(src.mistakes) == 0 {
			c.consumeOnColumns(f)
		}
	}
	return c.program
}

// CompileFilter compiles the value of a setting: a condition on the fields of the
// input, which is a record type. The program routes the records for which it holds.
func CompileFilter(setting, text string, config agent.Config) *Program {
	src, condition, tree := parseCondition(setting, text)
	routes := []port{{name: agent.MainRoute, typ: config.Input()}}
	if len(src.mistakes) > 0 {
		return &Program{source: src, routes: routes}
	}

	c := newCompiler(src, config, tree)
	c.program.routes = routes
	c.exposeFields(condition)
	c.check(tree)
	c.filter(condition)
	if len(src.mistakes) == 0 {
		c.filterOnColumns(condition)
	}
	return c.program
}

// Bind declares the program's routes and metrics for one agent value, and returns
// a machine for it. If there are mistakes it returns them all, as [*agent.Mistake]s
// joined, and still declares what it can.
func (p *Program) Bind(config agent.Config) (*Machine, error) {
	m := &Machine{
		program: p,
		consume: p.hooks[hookConsume],
		zones:   map[string]*localtime.Zone{},
		vars:    make([]udr.Value, p.slots),
	}
	m.columnRun = columnRun{Machine: m, columns: make([]*column.Vector, p.slots)}
	for _, route := range p.routes {
		m.routes = append(m.routes, config.Output(route.name, route.typ))
	}
	for _, metric := range p.publish {
		m.published = append(m.published, config.DeclareMetric(metric.name, metric.typ))
	}
	var mistakes []mistake
	for _, metric := range p.read {
		handle, typ, err := config.FindMetric(metric.name)
		if err == nil && typ.Kind() != metric.typ.Kind() {
			err = fmt.Errorf("the metric %q is of type %s, not %s", metric.name, typ, metric.typ)
		}
		if err != nil {
			mistakes = append(mistakes, mistake{metric.pos, err.Error()})
		}
		m.read = append(m.read, handle)
	}
	var err error
	if m.batching, err = config.Batching(); err == nil && p.hintsEnd {
		m.batching.MayHintEnd()
	}
	for i := 0; err != nil && i < len(p.batchOnly); i++ {
		mistakes = append(mistakes, mistake{p.batchOnly[i], err.Error()})
	}
	if err := p.source.report(mistakes); err != nil {
		return nil, err
	}
	return m, nil
}
