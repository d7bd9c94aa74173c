package script

import (
	"fmt"
	"go/ast"
	"go/types"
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
	c.program.unfit = map[string]error{}
	for _, f := range c.compileFunctions(tree) {
		if slices.Contains(hookNames, f.decl.Name.Name) {
			c.mistakef(f.decl.Name, "%s is a hook of the script agent, and an aggregate never calls it", f.decl.Name.Name)
		} else if err := c.checkSummary(f); err != nil {
			c.program.unfit[f.decl.Name.Name] = err
		} else {
			c.connectSummary(f)
		}
	}
	return c.program
}

// checkSummary returns why a function cannot stand in an aggregate's fields.
func (c *compiler) checkSummary(f *function) error {
	name := f.decl.Name.Name
	if !f.sound {
		return fmt.Errorf("the script's %s has a mistake in its parameters or its result", name)
	}
	if len(f.params) != 1 || !c.isInputList(c.descriptor(f.params[0].Type())) {
		return fmt.Errorf("the script's %s must take the records and nothing else, as in func %[1]s(records []%s)", name, c.input)
	}
	if len(f.results) != 1 {
		return fmt.Errorf("the script's %s must return one value, not %d", name, len(f.results))
	}
	if gives := c.descriptor(f.results[0].Type()); isComposite(gives) && !isMapOfAmounts(gives) {
		return fmt.Errorf("the script's %s returns %s, but a field holds a single value, or a map of ints, decimals or durations",
			name, types.ExprString(f.decl.Type.Results.List[0].Type))
	}
	return nil
}

func (c *compiler) isInputList(t *udr.Type) bool {
	return t.Kind() != udr.KindMap && t.Elem() == c.input
}

func isMapOfAmounts(t *udr.Type) bool {
	return t.Kind() == udr.KindMap && slices.Contains([]udr.Kind{udr.KindInt, udr.KindDecimal, udr.KindDuration}, t.Elem().Kind())
}

func (c *compiler) connectSummary(f *function) {
	gives := c.descriptor(f.results[0].Type())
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

// WhyNoSummary returns what keeps a name from being such a function, or nil if it is one or the script lacks it.
func (p *Program) WhyNoSummary(name string) error {
	if p.summaries == nil {
		return fmt.Errorf("the script cannot be read, so %s is not known; fix its syntax first", name)
	}
	return p.unfit[name]
}

// Summarise calls such a function, with the globals as they were at first. After a fault,
// of which it tells b, the value is absent.
func (m *Machine) Summarise(b agent.Batch, name string, records []udr.Value) udr.Value {
	if !m.reset(b) {
		return udr.Value{}
	}
	m.vars[argumentSlot] = udr.ListValue(records)
	if !m.call(b, nil, m.program.summaries[name].run) {
		return udr.Value{}
	}
	return m.vars[argumentSlot]
}
