package script

import (
	"go/ast"
	"slices"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// summary is a function that makes one value of a list of records.
type summary struct {
	result *udr.Type
	// run leaves the value in place of the argument.
	run exec
}

// CompileSummaries is [Compile] for a script that has no hooks. Its functions that take a
// list of input records and return one value are for [Machine.Summarise].
func CompileSummaries(file, text string, config agent.Config) *Program {
	src := newSource(agent.Mistake{File: file}, text)
	tree := src.parseScript()
	if len(src.mistakes) > 0 {
		return &Program{source: src}
	}
	c := newCompiler(src, config, tree)
	c.check(tree)
	c.program.summaries = map[string]summary{}
	for _, f := range c.compileFunctions(tree) {
		if slices.Contains(hookNames, f.decl.Name.Name) {
			c.mistakef(f.decl.Name, "%s is a hook of the script agent, and an aggregate never calls it", f.decl.Name.Name)
		} else if f.sound && len(f.params) == 1 && len(f.results) == 1 {
			c.connectSummary(f)
		}
	}
	return c.program
}

func (c *compiler) connectSummary(f *function) {
	takes, gives := c.descriptor(f.params[0].Type()), c.descriptor(f.results[0].Type())
	if takes.Kind() == udr.KindMap || takes.Elem() != c.input || isComposite(gives) {
		return
	}
	c.walkCalls(f.decl.Body, map[*function]bool{}, func(call *ast.CallExpr) {
		if b, _ := c.builtinOf(call.Fun); b.needs == aRecord || b.needs == aBatch {
			c.mistakef(call, "a function of an aggregate only computes its value, and cannot call %s", b.name())
		}
	})
	param, result := c.slot(f.params[0]), c.slot(f.results[0])
	c.program.summaries[f.decl.Name.Name] = summary{gives, func(m *Machine) flow {
		m.vars[param] = m.vars[argumentSlot]
		f.body(m)
		m.vars[argumentSlot] = m.vars[result]
		return next
	}}
}

// Summaries returns the type that each such function returns, by name.
func (p *Program) Summaries() map[string]*udr.Type {
	all := map[string]*udr.Type{}
	for name, s := range p.summaries {
		all[name] = s.result
	}
	return all
}

// Summarise calls such a function, with the globals as they were at first. After a fault,
// of which it tells b, the value is absent.
func (m *Machine) Summarise(b agent.Batch, name string, records []udr.Value) udr.Value {
	if !m.reset(b) {
		return udr.Value{}
	}
	if m.vars[argumentSlot] = udr.ListValue(records); !m.call(b, nil, m.program.summaries[name].run) {
		return udr.Value{}
	}
	return m.vars[argumentSlot]
}
