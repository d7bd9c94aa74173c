package script

import (
	"go/ast"
	"go/types"
)

// findIgnoredFounds returns the calls whose second result nothing reads. A row that is not found faults
// when it is used, but a price of 0 or a list of no pieces would pass for free usage.
func (c *compiler) findIgnoredFounds(tree *ast.File) map[*ast.CallExpr]bool {
	read := c.variablesRead(tree)
	ignored := map[*ast.CallExpr]bool{}
	note := func(found, value ast.Expr) {
		call, isCall := ast.Unparen(value).(*ast.CallExpr)
		if variable := c.object(found); isCall && (isBlank(found) || variable != nil && !read[variable]) {
			ignored[call] = true
		}
	}
	for node := range ast.Preorder(tree) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			if len(node.Lhs) == 2 && len(node.Rhs) == 1 {
				note(node.Lhs[1], node.Rhs[0])
			}
		case *ast.ValueSpec:
			if len(node.Names) == 2 && len(node.Values) == 1 {
				note(node.Names[1], node.Values[0])
			}
		}
	}
	return ignored
}

// variablesRead leaves out those that are only assigned to.
func (c *compiler) variablesRead(tree *ast.File) map[types.Object]bool {
	assigned := map[ast.Expr]bool{}
	read := map[types.Object]bool{}
	for node := range ast.Preorder(tree) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			for _, target := range node.Lhs {
				assigned[target] = true
			}
		case *ast.Field: // a named result is read by the caller
			for _, name := range node.Names {
				read[c.object(name)] = true
			}
		case *ast.Ident:
			if !assigned[node] {
				read[c.info.Uses[node]] = true
			}
		}
	}
	return read
}
