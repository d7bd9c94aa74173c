package script

import (
	"go/ast"
	"slices"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// maxColumnNodes bounds the expressions and statements that a block goes through, with those of a function counted for
// each call. It keeps a block's memory small, and any row far from maxSteps.
const maxColumnNodes = 2000

// columnCompiler compiles what has been compiled to closures, and so has no mistakes.
type columnCompiler struct {
	*compiler
	nodes int
	// unfit means that the statement at hand has a part which only the closures can run.
	unfit    bool
	function *function
}

// consumeOnColumns gives the program its second form, if it can have one.
func (c *compiler) consumeOnColumns(consume *function) {
	if len(c.program.routes) >= column.MaxRoutes || !c.isStraight(consume) {
		return
	}
	cc := &columnCompiler{compiler: c}
	body, param := cc.functionBody(consume), c.slot(consume.params[0])
	cc.finish(func(x *columnRun, rows column.Rows) column.Rows {
		x.columns[param] = x.columns[argumentSlot]
		return body(x, rows)
	})
}

// filterOnColumns is consumeOnColumns for a condition.
func (c *compiler) filterOnColumns(condition ast.Expr) {
	cc := &columnCompiler{compiler: c}
	holds := cc.expr(condition)
	if cc.unfit {
		return
	}
	cc.finish(func(x *columnRun, rows column.Rows) column.Rows {
		kept, _ := x.split(holds(x, rows), rows)
		x.route(0, x.columns[argumentSlot], kept)
		return nil
	})
}

func (c *columnCompiler) finish(consume columnExec) {
	if c.nodes <= maxColumnNodes {
		c.program.onColumns = consume
	}
}

// isStraight reports whether no call of a function depends on an earlier one, or can run for long.
func (c *compiler) isStraight(f *function) bool {
	reached := map[*function]bool{f: true}
	c.walkCalls(f.decl.Body, reached, func(*ast.CallExpr) {})
	for f := range reached {
		for node := range ast.Preorder(f.decl.Body) {
			if _, loops := node.(*ast.RangeStmt); loops || c.changesGlobal(node) {
				return false
			}
		}
	}
	return true
}

func (c *compiler) changesGlobal(node ast.Node) bool {
	return slices.ContainsFunc(c.targets(node), func(e ast.Expr) bool { return c.isGlobal(c.root(e)) })
}

// giveUp marks the statement at hand as one for the closures. Its result is never run.
func (c *columnCompiler) giveUp() columnEval {
	c.unfit = true
	return nil
}

// isSpent counts a node, and reports whether there have been too many.
func (c *columnCompiler) isSpent() bool {
	c.nodes++
	return c.nodes > maxColumnNodes
}

func (c *columnCompiler) functionBody(f *function) columnExec {
	caller := c.function
	c.function = f
	body := c.block(f.decl.Body.List)
	c.function = caller
	return body
}

// callFunction compiles a call of one of the script's own.
func (c *columnCompiler) callFunction(f *function, call *ast.CallExpr) columnResults {
	args := make([]columnEval, len(call.Args))
	params := make([]int, len(call.Args))
	for i, arg := range call.Args {
		args[i], params[i] = c.expr(arg), c.slot(f.params[i])
	}
	zeros := make([]columnEval, len(f.results))
	results := make([]int, len(f.results))
	for i, result := range f.results {
		zeros[i], results[i] = c.zero(c.descriptor(result.Type())), c.slot(result)
	}
	body := c.functionBody(f)
	// The arguments wait in slots of their own, since one of them may call f too.
	first := c.newSlots(len(args))
	return func(x *columnRun, rows column.Rows, into []*column.Vector) {
		for i, arg := range args {
			x.columns[first+i] = arg(x, rows)
		}
		for i, param := range params {
			x.columns[param] = x.columns[first+i]
		}
		for i, result := range results {
			x.columns[result] = zeros[i](x, rows)
		}
		body(x, rows)
		for i, result := range results {
			into[i] = x.columns[result]
		}
	}
}

// columnResults computes an expression of any number of values.
type columnResults func(x *columnRun, rows column.Rows, into []*column.Vector)

func (c *columnCompiler) single(compute columnResults) columnEval {
	slot := c.newSlots(1)
	return func(x *columnRun, rows column.Rows) *column.Vector {
		compute(x, rows, x.columns[slot:slot+1])
		return x.columns[slot]
	}
}

func repeated(t *udr.Type, value udr.Value) columnEval {
	return func(x *columnRun, _ column.Rows) *column.Vector { return x.pool.Repeat(t, x.size, value) }
}

func (c *columnCompiler) zero(t *udr.Type) columnEval {
	if column.IsComputed(t) {
		return c.giveUp()
	}
	return repeated(t, sharedZero(t))
}
