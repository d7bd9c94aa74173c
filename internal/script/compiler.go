package script

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// compiler turns one checked tree into a program.
type compiler struct {
	*world
	source  *source
	info    *types.Info
	input   *udr.Type
	program *Program

	slots     map[types.Object]int
	functions map[types.Object]*function
	// owners are the variables that are changed in part.
	owners map[types.Object]bool
	// constants holds the expression that defines each constant.
	constants map[types.Object]ast.Expr
	// ignoresFound holds the calls whose second result nothing reads.
	ignoresFound map[*ast.CallExpr]bool
	// inputFields is set in a filter, where a field is named like a variable.
	inputFields map[types.Object]int
	// current is the function being compiled.
	current *function
	// lifting is set while one operation is compiled for columns.
	lifting *lift
}

func newCompiler(src *source, config agent.Config, tree *ast.File) *compiler {
	return &compiler{
		world:  newWorld(config, tree),
		source: src,
		input:  config.Input(),
		info: &types.Info{
			Types:      map[ast.Expr]types.TypeAndValue{},
			Defs:       map[*ast.Ident]types.Object{},
			Uses:       map[*ast.Ident]types.Object{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
		},
		program:   &Program{source: src, slots: argumentSlot + 1, hooks: map[string]exec{}},
		slots:     map[types.Object]int{},
		functions: map[types.Object]*function{},
		owners:    map[types.Object]bool{},
		constants: map[types.Object]ast.Expr{},
	}
}

func (c *compiler) compileFunctions(tree *ast.File) []*function {
	c.findConstants(tree)
	c.findOwners(tree)
	c.ignoresFound = c.findIgnoredFounds(tree)
	functions := c.declareFunctions(tree)
	c.globals(tree)
	for _, f := range functions {
		c.body(f)
	}
	c.checkCalls(functions)
	return functions
}

func (c *compiler) filter(condition ast.Expr) {
	if !c.sound(condition) {
		c.requireCompiled(condition)
		return
	}
	if c.kindOf(condition) != udr.KindBool {
		c.mistakef(condition, "expected a condition that is true or false, such as a comparison, but this is of type %s", c.info.TypeOf(condition))
		return
	}
	holds := c.expr(condition).asBool()
	c.program.hooks[hookConsume] = func(m *Machine) flow {
		if holds(m) {
			m.batch.Route(m.routes[0], m.input)
		}
		return next
	}
}

// globals compiles the setup: each global starts as zero, and is then given its
// value in the order that Go would.
func (c *compiler) globals(tree *ast.File) {
	var setup []exec
	for _, decl := range tree.Decls {
		for _, spec := range valueSpecs(decl, token.VAR) {
			for _, name := range spec.Names {
				if !isBlank(name) && c.sound(name) {
					variable := c.object(name)
					c.program.globals = append(c.program.globals, global{c.slot(variable), c.owners[variable]})
					setup = append(setup, c.assignZero(name))
				}
			}
		}
	}
	names := map[types.Object]ast.Expr{}
	for name, object := range c.info.Defs {
		names[object] = name
	}
	for _, initializer := range c.info.InitOrder {
		assignment := &ast.AssignStmt{Tok: token.ASSIGN, Rhs: []ast.Expr{initializer.Rhs}}
		for _, variable := range initializer.Lhs {
			assignment.Lhs = append(assignment.Lhs, names[variable])
		}
		setup = append(setup, c.statement(assignment))
		c.checkReach(hookInitialize, initializer.Rhs)
	}
	c.program.setup = sequence(setup)
}

// valueSpecs returns the specs of node if it is a var or const declaration, as tok says.
func valueSpecs(node ast.Node, tok token.Token) []*ast.ValueSpec {
	var specs []*ast.ValueSpec
	if decl, ok := node.(*ast.GenDecl); ok && decl.Tok == tok {
		for _, spec := range decl.Specs {
			specs = append(specs, spec.(*ast.ValueSpec))
		}
	}
	return specs
}

func (c *compiler) slot(variable types.Object) int {
	if _, found := c.slots[variable]; !found {
		c.slots[variable] = c.newSlots(1)
	}
	return c.slots[variable]
}

// newSlots returns the first of n slots in a row.
func (c *compiler) newSlots(n int) int {
	c.program.slots += n
	return c.program.slots - n
}

func (c *compiler) isGlobal(variable types.Object) bool {
	return variable != nil && variable.Parent() == c.pkg.Scope()
}

func (c *compiler) site(node ast.Node) site {
	at, _ := c.source.locate(node.Pos())
	return at
}

func (c *compiler) mistakef(node ast.Node, format string, args ...any) {
	c.source.mistakef(node.Pos(), format, args...)
}

// refuse reports a mistake in an expression. Its result is never run.
func (c *compiler) refuse(node ast.Node, format string, args ...any) operand {
	c.mistakef(node, format, args...)
	return operand{}
}
