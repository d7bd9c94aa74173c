package script

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Signature is that of a function which an agent calls for one value.
type Signature struct {
	Params []*udr.Type
	Result *udr.Type
}

// TakesList reports whether the function takes a list and nothing else.
func (s Signature) TakesList() bool { return len(s.Params) == 1 && s.Params[0].Kind() > udr.KindRecord }

// summary is such a function.
type summary struct {
	Signature
	// params and result are slots.
	params []int
	result int
	run    exec
}

// CompileSummaries is [Compile] for a script that has no hooks. Its functions that take a
// list of input records and return one value are for [Machine.Evaluate].
// So are those that are named, whatever they take.
func CompileSummaries(file, text string, config agent.Config, names ...string) *Program {
	return compileValues(file, text, config, func(c *compiler, f *function) error {
		if slices.Contains(names, f.decl.Name.Name) {
			return checkValue(f)
		}
		return c.checkSummary(f)
	})
}

// CompileFunctions is [Compile] for a script that has no hooks. Those of its functions that are named are for [Machine.Evaluate].
func CompileFunctions(file, text string, config agent.Config, names ...string) *Program {
	return compileValues(file, text, config, func(_ *compiler, f *function) error {
		if !slices.Contains(names, f.decl.Name.Name) {
			return fmt.Errorf("no setting names the script's %s", f.decl.Name.Name)
		}
		return checkValue(f)
	})
}

func checkValue(f *function) error {
	if !f.sound || len(f.results) != 1 {
		return fmt.Errorf("the script's %s must return one value", f.decl.Name.Name)
	}
	return nil
}

// compileValues connects the functions in which check finds no fault.
func compileValues(file, text string, config agent.Config, check func(*compiler, *function) error) *Program {
	src, tree := parseScript(file, text)
	if len(src.mistakes) > 0 {
		return &Program{source: src}
	}
	c := newCompiler(src, config, tree)
	c.check(tree)
	c.program.summaries = map[string]summary{}
	c.program.unfit = map[string]error{}
	for _, f := range c.compileFunctions(tree) {
		if slices.Contains(hookNames, f.decl.Name.Name) {
			c.mistakef(f.decl.Name, "%s is a hook of the script agent, and this agent never calls it", f.decl.Name.Name)
		} else if err := check(c, f); err != nil {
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
			c.mistakef(call, "this function only computes a value, and cannot call %s", b.name())
		}
	})
	s := summary{Signature: Signature{Result: gives}, result: c.slot(f.results[0])}
	s.run = func(m *Machine) flow {
		f.body(m)
		return next
	}
	for _, param := range f.params {
		s.Params = append(s.Params, c.descriptor(param.Type()))
		s.params = append(s.params, c.slot(param))
	}
	c.program.summaries[f.decl.Name.Name] = s
}

// Summaries returns the signature of each such function, by name.
func (p *Program) Summaries() map[string]Signature {
	all := map[string]Signature{}
	for name, s := range p.summaries {
		all[name] = s.Signature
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

// Evaluate calls such a function, with the globals as they were at first, and with as many
// of the arguments as it takes. After a fault, of which it tells b, the value is absent.
func (m *Machine) Evaluate(b agent.Batch, name string, arguments ...udr.Value) udr.Value {
	if !m.reset(b) {
		return udr.Value{}
	}
	s := m.program.summaries[name]
	for i, slot := range s.params {
		m.vars[slot] = arguments[i]
	}
	if !m.call(b, nil, s.run) {
		return udr.Value{}
	}
	return m.vars[s.result]
}
