package script

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/weir/weir/pkg/udr"
)

// goNames are the names that scripts share with Go.
var goNames = []string{
	"append", "bool", "clear", "delete", "false", "int", "iota", "len", "make", "max", "min", "string", "true",
}

// refuseOutsideSubset reports, and returns, the parts of the tree that are Go but no script.
func (c *compiler) refuseOutsideSubset(tree *ast.File) (refused []ast.Node) {
	ast.Inspect(tree, func(node ast.Node) bool {
		reason := c.refusal(node)
		if reason == "" {
			return true
		}
		c.mistakef(node, "%s", reason)
		if _, isLoop := node.(*ast.ForStmt); isLoop {
			return true // its body is worth checking
		}
		refused = append(refused, node)
		return false
	})
	return refused
}

// refusal says why a script may not contain node, or nothing if it may.
func (c *compiler) refusal(node ast.Node) string {
	switch node := node.(type) {
	case *ast.TypeSpec, *ast.StructType, *ast.InterfaceType, *ast.TypeAssertExpr, *ast.TypeSwitchStmt:
		return "scripts define no types: declare a record type under types: in the workflow"
	case *ast.FuncDecl:
		return functionRefusal(node)
	case ast.Stmt:
		return statementRefusal(node)
	case *ast.Ident:
		if object := c.info.Uses[node]; object != nil && object.Parent() == types.Universe {
			return goNameRefusal(node.Name)
		}
	case *ast.MapType:
		if kind := c.kindOf(node.Key); kind != udr.KindString && kind != udr.KindInt && kind != udr.KindAbsent {
			return "a map's key is a string or an int"
		}
	case ast.Expr:
		return expressionRefusal(node)
	}
	return ""
}

func functionRefusal(f *ast.FuncDecl) string {
	switch {
	case f.Recv != nil:
		return "scripts have no methods: write a plain function"
	case f.Type.TypeParams != nil:
		return "scripts have no generic functions"
	case f.Body == nil:
		return "the function needs a body, which opens with { on the same line"
	case f.Name.Name == "init", f.Name.Name == "main":
		return f.Name.Name + " is not a hook; choose from " + strings.Join(hookNames, ", ")
	}
	return ""
}

const noConcurrency = "scripts have no go, select or channels: weir runs batches in parallel itself"

func statementRefusal(s ast.Stmt) string {
	const noJumps = "scripts have no goto or labels: use a function and return"
	switch s := s.(type) {
	case *ast.ForStmt:
		return "a loop must have a bound: write for i := range n, or range over a list or map, and break to end early"
	case *ast.GoStmt, *ast.SelectStmt, *ast.SendStmt:
		return noConcurrency
	case *ast.DeferStmt:
		return "scripts have no defer"
	case *ast.LabeledStmt:
		return noJumps
	case *ast.BranchStmt:
		if s.Tok == token.FALLTHROUGH {
			return "scripts have no fallthrough: list several values in one case"
		} else if s.Label != nil || s.Tok == token.GOTO {
			return noJumps
		}
	}
	return ""
}

func expressionRefusal(e ast.Expr) string {
	const noPointers = "scripts have no pointers: pass the value and return the new one"
	switch e := e.(type) {
	case *ast.FuncLit:
		return "scripts have no closures: declare the function at the top level"
	case *ast.FuncType:
		if e.Func == token.NoPos || e.Params.Opening == e.Func+token.Pos(len("func")) {
			return "scripts have no function values"
		}
	case *ast.StarExpr:
		return noPointers
	case *ast.ChanType:
		return noConcurrency
	case *ast.Ellipsis:
		return "a function takes a fixed number of arguments: pass a list"
	case *ast.UnaryExpr:
		return map[token.Token]string{token.AND: noPointers, token.ARROW: noConcurrency}[e.Op]
	case *ast.ArrayType:
		if e.Len != nil {
			return "scripts have no arrays: use a list, such as []int"
		}
	case *ast.SliceExpr:
		if e.Slice3 {
			return "a slice takes two indices"
		}
	case *ast.BasicLit:
		if e.Kind == token.IMAG {
			return "scripts have no complex numbers"
		}
	}
	return ""
}

func goNameRefusal(name string) string {
	missing := "scripts have no " + name
	switch {
	case slices.Contains(goNames, name):
		return ""
	case name == "nil":
		return missing + ": test a field with has(r.field), and a list or map with len(x) == 0"
	case name == "panic", name == "error":
		return missing + ": use reject or cancelBatch"
	case strings.HasPrefix(name, "print"):
		return missing + ": use debug"
	case strings.HasPrefix(name, "float"):
		return missing + ": use decimal for money, or else float"
	case strings.Contains(name, "int"), name == "byte", name == "rune":
		return missing + ": use int, or bytes for raw data"
	}
	return missing
}
