package script

import (
	"go/ast"
	"go/types"

	"github.com/weir/weir/pkg/udr"
)

// call compiles a call that has one result, or a built-in that has none.
func (c *compiler) call(call *ast.CallExpr) operand {
	if !c.passesSingleValues(call) {
		return operand{}
	}
	if c.info.Types[call.Fun].IsType() {
		return c.conversion(call)
	}
	if b, found := c.builtinOf(call.Fun); found {
		return b.compile(c, call)
	}
	if f := c.functions[c.object(call.Fun)]; f != nil && len(f.results) == 1 {
		run, results := c.callFunction(f, call)
		result := results[0]
		return operand{value: func(m *Machine) udr.Value {
			run(m)
			return m.vars[result]
		}}
	}
	if method, found := c.methodOf(call); found && len(method.results) == 1 {
		run, results := method.compile(c, call)
		result := results[0]
		return operand{value: func(m *Machine) udr.Value {
			run(m)
			return m.vars[result]
		}}
	}
	return c.goBuiltin(call)
}

func (c *compiler) callStatement(e ast.Expr) exec {
	call, ok := ast.Unparen(e).(*ast.CallExpr)
	if !ok {
		c.requireCompiled(e)
		return nil
	}
	if c.functions[c.object(call.Fun)] != nil {
		run, _ := c.results(call)
		return run
	}
	if c.valueCount(call) > 0 {
		c.mistakef(call, "the result of %s is not used, and it changes nothing", types.ExprString(call.Fun))
		return nil
	}
	run := c.call(call).asValue()
	return func(m *Machine) flow {
		run(m)
		return next
	}
}

// action is the operand of a built-in that has no result.
func action(do func(*Machine)) operand {
	return operand{value: func(m *Machine) udr.Value {
		do(m)
		return udr.Value{}
	}}
}

func (c *compiler) valueCount(e ast.Expr) int {
	if c.info.Types[e].IsVoid() {
		return 0
	}
	if results, ok := c.info.TypeOf(e).(*types.Tuple); ok {
		return results.Len()
	}
	return 1
}

// passesSingleValues refuses f(g()) where g has several results, and f(list...).
func (c *compiler) passesSingleValues(call *ast.CallExpr) bool {
	for _, arg := range call.Args {
		if c.valueCount(arg) != 1 {
			c.mistakef(arg, "%s has several results; put them in variables first", types.ExprString(arg))
			return false
		}
	}
	if call.Ellipsis.IsValid() && !c.calls(call, "append") {
		c.mistakef(call, "only append takes a list with ...")
		return false
	}
	return true
}

// calls reports whether call is one of the named function of Go's own.
func (c *compiler) calls(call *ast.CallExpr, name string) bool {
	return c.object(call.Fun) == types.Universe.Lookup(name)
}
