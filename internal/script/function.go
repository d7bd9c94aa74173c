package script

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/weir/weir/pkg/udr"
)

// function is one that the script declares.
type function struct {
	decl            *ast.FuncDecl
	params, results []*types.Var
	// sound is set if the signature has no mistake.
	sound bool
	body  exec
}

func (c *compiler) declareFunctions(tree *ast.File) []*function {
	var functions []*function
	for _, decl := range tree.Decls {
		decl, ok := decl.(*ast.FuncDecl)
		if !ok || functionRefusal(decl) != "" {
			continue
		}
		object, ok := c.info.Defs[decl.Name].(*types.Func)
		if !ok || object.Type() == nil {
			continue // declared twice
		}
		f := &function{
			decl:    decl,
			params:  slices.Collect(object.Signature().Params().Variables()),
			results: slices.Collect(object.Signature().Results().Variables()),
		}
		unknown := func(v *types.Var) bool { return c.descriptor(v.Type()) == nil }
		f.sound = !c.source.hasMistakeIn(decl.Type) && !slices.ContainsFunc(slices.Concat(f.params, f.results), unknown)
		c.functions[object] = f
		functions = append(functions, f)
	}
	return functions
}

func (c *compiler) body(f *function) {
	if !f.sound {
		c.requireCompiled(f.decl)
		return
	}
	c.current = f
	at := c.site(f.decl)
	var steps []exec
	for _, param := range f.params {
		if !c.owners[param] {
			continue
		}
		if len(f.results) == 0 && !slices.Contains(hookNames, f.decl.Name.Name) && c.descriptor(param.Type()).Kind() != udr.KindRecord {
			c.source.mistakef(param.Pos(), "%s is a copy, so the caller never sees the changes to it; return it", param.Name())
		}
		steps = append(steps, c.variable(param, at).assign(slotOperand(c.slot(param)).asValue()))
	}
	for _, result := range f.results {
		if result.Name() != "" {
			steps = append(steps, c.variable(result, at).assign(zeroOf(c.descriptor(result.Type()))))
		}
	}
	f.body = sequence(append(steps, c.block(f.decl.Body.List)))
}

func (c *compiler) returnStatement(s *ast.ReturnStmt) exec {
	if len(s.Results) == 0 {
		return func(*Machine) flow { return returned }
	}
	targets := make([]place, len(c.current.results))
	for i, result := range c.current.results {
		targets[i] = c.variable(result, c.site(s))
	}
	assign := c.assignAll(targets, s.Results)
	return func(m *Machine) flow {
		assign(m)
		return returned
	}
}

// callFunction returns the call, and the slots in which it leaves its results.
func (c *compiler) callFunction(f *function, call *ast.CallExpr) (exec, []int) {
	// The arguments wait in slots of their own, since one of them may call f too.
	first := c.newSlots(len(call.Args))
	args := make([]eval[udr.Value], len(call.Args))
	params := make([]int, len(call.Args))
	for i, arg := range call.Args {
		args[i], params[i] = c.detached(arg), c.slot(f.params[i])
	}
	results := make([]int, len(f.results))
	for i, result := range f.results {
		results[i] = c.slot(result)
	}
	at := c.site(call)
	return func(m *Machine) flow {
		m.spend(at, 1)
		for i, arg := range args {
			m.vars[first+i] = arg(m)
		}
		for i, param := range params {
			m.vars[param] = m.vars[first+i]
		}
		f.body(m)
		return next
	}, results
}
