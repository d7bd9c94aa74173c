package script

import (
	"errors"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/weir/weir/pkg/udr"
)

// fieldMark ends the name of a variable that stands for a field in a filter. Nobody
// can type it, so a field never hides a function of the same name.
const fieldMark = "·"

// exposeFields makes the identifiers of a condition, other than those that it calls,
// mean the fields of the input.
func (c *compiler) exposeFields(condition ast.Expr) {
	c.inputFields = map[types.Object]int{}
	names := fieldIdentifiers(c.input)
	for i, name := range names {
		variable := types.NewVar(token.NoPos, c.outer, name+fieldMark, c.goType(c.input.Fields()[i].Type))
		c.pkg.Scope().Insert(variable)
		c.inputFields[variable] = i
	}
	ast.PreorderStack(condition, nil, func(node ast.Node, stack []ast.Node) bool {
		if id, ok := node.(*ast.Ident); ok && slices.Contains(names, id.Name) && standsForValue(id, stack) {
			id.Name += fieldMark
		}
		return true
	})
}

func standsForValue(id *ast.Ident, ancestors []ast.Node) bool {
	if len(ancestors) == 0 {
		return true
	}
	switch parent := ancestors[len(ancestors)-1].(type) {
	case *ast.CallExpr:
		return parent.Fun != id
	case *ast.SelectorExpr:
		return parent.Sel != id
	case *ast.ArrayType, *ast.MapType:
		return false
	}
	return true
}

// check finds the types of the tree, and reports what Go or the subset forbids.
func (c *compiler) check(tree *ast.File) {
	var errs []types.Error
	config := types.Config{
		Sizes: types.SizesFor("gc", "amd64"),
		Error: func(err error) {
			if e, ok := errors.AsType[types.Error](err); ok {
				errs = append(errs, e)
			}
		},
	}
	_ = types.NewChecker(&config, c.source.files, c.pkg, c.info).Files(c.source.trees()) // errs has them all

	refused := c.refuseOutsideSubset(tree)
	for _, e := range errs {
		isRefused := func(node ast.Node) bool { return node.Pos() <= e.Pos && e.Pos < node.End() }
		if !isHarmless(e) && !slices.ContainsFunc(refused, isRefused) {
			c.source.mistakef(e.Pos, "%s", c.explain(tree, e))
		}
	}
}

// sound reports whether the nodes are fit to compile: free of mistakes, and of
// values whose type a mistake elsewhere has left unknown. Compiling all that is
// sound finds the remaining mistakes in the same pass.
func (c *compiler) sound(nodes ...ast.Node) bool {
	for _, node := range nodes {
		if node != nil && (c.source.hasMistakeIn(node) || !c.typed(node)) {
			return false
		}
	}
	return true
}

func (c *compiler) typed(root ast.Node) bool {
	typed := true
	ast.Inspect(root, func(node ast.Node) bool {
		if !typed {
			return false
		}
		switch node := node.(type) {
		case *ast.CallExpr:
			typed = c.callable(node.Fun) && !slices.ContainsFunc(node.Args, func(arg ast.Expr) bool { return !c.typed(arg) }) &&
				c.hasKnownType(node)
			return false
		case *ast.AssignStmt: // the values first, since the types of new variables come from them
			typed = !slices.ContainsFunc(slices.Concat(node.Rhs, node.Lhs), func(e ast.Expr) bool { return !c.typed(e) })
			return false
		case *ast.KeyValueExpr:
		case ast.Expr:
			typed = isBlank(node) || c.hasKnownType(node)
		}
		return typed
	})
	return typed
}

func (c *compiler) callable(callee ast.Expr) bool {
	if f, found := c.functions[c.object(callee)]; found {
		return f.sound
	}
	if c.info.Types[callee].IsType() {
		return c.hasKnownType(callee)
	}
	if selector, ok := ast.Unparen(callee).(*ast.SelectorExpr); ok {
		return c.tables[c.object(selector.X)] != nil
	}
	_, isGo := c.object(callee).(*types.Builtin)
	_, isOurs := c.builtinOf(callee)
	return isGo || isOurs
}

func (c *compiler) hasKnownType(e ast.Expr) bool {
	t := c.info.TypeOf(e)
	if _, isResults := t.(*types.Tuple); isResults {
		return true
	}
	if value := c.info.Types[e].Value; c.descriptor(t) != nil && (value == nil || value.Kind() != constant.Unknown) {
		return true
	}
	if _, isFunction := t.(*types.Signature); isFunction {
		c.mistakef(e, "%s is a function, and can only be called", types.ExprString(e))
	} else if table := c.tables[c.object(e)]; table != nil {
		c.mistakef(e, "%s is a table; use %[1]s.%s(…)", types.ExprString(e), methodsOf(table)[0].name)
	}
	return false
}

// requireCompiled makes sure that no part of a program is left out in silence.
func (c *compiler) requireCompiled(node ast.Node) {
	if len(c.source.mistakes) == 0 {
		c.mistakef(node, "scripts do not support this")
	}
}

// object returns what e names, or nil if it is not a name.
func (c *compiler) object(e ast.Expr) types.Object {
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		return c.info.ObjectOf(id)
	}
	return nil
}

// typeOf returns the descriptor of e, or of its first result.
func (c *compiler) typeOf(e ast.Expr) *udr.Type {
	t := c.info.TypeOf(e)
	if results, ok := t.(*types.Tuple); ok && results.Len() > 0 {
		t = results.At(0).Type()
	}
	return c.descriptor(t)
}

// kindOf returns the kind of e, which is absent if e has no type that scripts have.
func (c *compiler) kindOf(e ast.Expr) udr.Kind {
	if t := c.typeOf(e); t != nil {
		return t.Kind()
	}
	return udr.KindAbsent
}

func isBlank(e ast.Expr) bool {
	id, ok := ast.Unparen(e).(*ast.Ident)
	return ok && id.Name == "_"
}

func isComposite(t *udr.Type) bool { return t.Kind() >= udr.KindRecord }
