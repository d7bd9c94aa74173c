package script

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/weir/weir/pkg/udr"
)

// findOwners finds the variables that are changed in part. Only they pay for copies.
func (c *compiler) findOwners(tree *ast.File) {
	for node := range ast.Preorder(tree) {
		_, inPlace := node.(*ast.CallExpr)
		if assignment, ok := node.(*ast.AssignStmt); ok {
			inPlace = c.appendsInPlace(assignment)
		}
		for _, target := range c.targets(node) {
			if variable := c.root(target); variable != nil && (inPlace || c.object(target) == nil) {
				c.owners[variable] = true
			}
		}
	}
}

// targets returns what node itself writes to.
func (c *compiler) targets(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.AssignStmt:
		return node.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{node.X}
	case *ast.RangeStmt:
		return []ast.Expr{node.Key, node.Value}
	case *ast.CallExpr:
		if b, _ := c.builtinOf(node.Fun); len(node.Args) > 0 && (b.changes || c.calls(node, "delete") || c.calls(node, "clear")) {
			return node.Args[:1]
		}
	}
	return nil
}

// root returns the variable that e is a part of, or nil.
func (c *compiler) root(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return c.root(e.X)
	case *ast.IndexExpr:
		return c.root(e.X)
	case *ast.SliceExpr:
		return c.root(e.X)
	case *ast.CallExpr:
		if c.info.Types[e.Fun].IsType() && len(e.Args) == 1 {
			return c.root(e.Args[0])
		}
	}
	return c.object(e)
}

// appendsInPlace tells x = append(x, …), which need not copy x.
func (c *compiler) appendsInPlace(s *ast.AssignStmt) bool {
	call, ok := s.Rhs[0].(*ast.CallExpr)
	if !ok || s.Tok != token.ASSIGN || len(s.Lhs) != 1 || !c.calls(call, "append") || len(call.Args) == 0 {
		return false
	}
	for node := range ast.Preorder(s.Lhs[0]) {
		switch node := node.(type) {
		case *ast.CompositeLit:
			return false // ExprString would leave out its items
		case *ast.CallExpr:
			if c.functions[c.object(node.Fun)] != nil {
				return false // a second call may give another result
			}
		}
	}
	return types.ExprString(s.Lhs[0]) == types.ExprString(call.Args[0])
}

// detached compiles an expression whose value is kept, so that no later change reaches it.
func (c *compiler) detached(e ast.Expr) eval[udr.Value] { return c.detach(e, c.expr(e).asValue()) }

func (c *compiler) detach(e ast.Expr, value eval[udr.Value]) eval[udr.Value] {
	if c.kindOf(e) < udr.KindRecord || !c.owners[c.root(e)] {
		return value
	}
	at := c.site(e)
	return func(m *Machine) udr.Value { return m.copy(at, value(m)) }
}

// item compiles a value that becomes a part of another, which the row of a failed lookup cannot.
func (c *compiler) item(e ast.Expr) eval[udr.Value] {
	if c.kindOf(e) == udr.KindRecord {
		return apply(c.detached(e), c.site(e).found)
	}
	return c.detached(e)
}
