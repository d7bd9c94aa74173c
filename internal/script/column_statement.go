package script

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

func inTurn(steps []columnExec) columnExec {
	return func(x *columnRun, rows column.Rows) column.Rows {
		for i := 0; i < len(steps) && len(rows) > 0; i++ {
			rows = steps[i](x, rows)
		}
		return rows
	}
}

func (c *columnCompiler) block(statements []ast.Stmt) columnExec {
	var steps []columnExec
	for _, s := range statements {
		steps = append(steps, c.statement(s))
	}
	return inTurn(steps)
}

// statement compiles s, which may be nil. The rows that reach one which is unfit are left alone.
func (c *columnCompiler) statement(s ast.Stmt) columnExec {
	outer := c.unfit
	defer func() { c.unfit = outer }()
	c.unfit = false
	if c.isSpent() {
		return leaveAllAlone
	}
	compiled := c.fitStatement(s)
	if c.unfit {
		return leaveAllAlone
	}
	return compiled
}

func (c *columnCompiler) fitStatement(s ast.Stmt) columnExec {
	switch s := s.(type) {
	case nil, *ast.EmptyStmt:
		return inTurn(nil)
	case *ast.BlockStmt:
		return c.block(s.List)
	case *ast.IfStmt:
		return inTurn([]columnExec{c.statement(s.Init), branch(c.expr(s.Cond), c.statement(s.Body), c.statement(s.Else))})
	case *ast.SwitchStmt:
		return inTurn([]columnExec{c.statement(s.Init), c.switchStatement(s)})
	case *ast.AssignStmt:
		return c.assignment(s)
	case *ast.IncDecStmt:
		return c.increment(s)
	case *ast.DeclStmt:
		return c.declaration(s.Decl)
	case *ast.ReturnStmt:
		return c.returnStatement(s)
	case *ast.ExprStmt:
		return c.callStatement(ast.Unparen(s.X).(*ast.CallExpr))
	}
	return leaveAllAlone
}

func branch(holds columnEval, then, otherwise columnExec) columnExec {
	return func(x *columnRun, rows column.Rows) column.Rows {
		yes, no := x.split(holds(x, rows), rows)
		if len(yes) > 0 {
			yes = then(x, yes)
		}
		if len(no) > 0 {
			no = otherwise(x, no)
		}
		if len(yes)+len(no) == len(rows) {
			return rows
		}
		return x.union(yes, no)
	}
}

func (c *columnCompiler) switchStatement(s *ast.SwitchStmt) columnExec {
	rest := inTurn(nil)
	for _, clause := range s.Body.List {
		if clause := clause.(*ast.CaseClause); clause.List == nil {
			rest = c.block(clause.Body)
		}
	}
	tag := c.newSlots(1)
	for _, clause := range slices.Backward(s.Body.List) {
		clause := clause.(*ast.CaseClause)
		var matches columnEval
		for _, e := range clause.List {
			holds := c.expr(e)
			if s.Tag != nil {
				holds = c.comparison(e, token.EQL, c.kindOf(s.Tag), inSlot(tag), holds)
			}
			if matches != nil {
				holds = either(matches, holds)
			}
			matches = holds
		}
		if clause.List != nil {
			rest = branch(matches, c.block(clause.Body), rest)
		}
	}
	if s.Tag == nil {
		return rest
	}
	value := c.expr(s.Tag)
	return func(x *columnRun, rows column.Rows) column.Rows {
		x.columns[tag] = value(x, rows)
		return rest(x, rows)
	}
}

func (c *columnCompiler) returnStatement(s *ast.ReturnStmt) columnExec {
	assign := inTurn(nil)
	if len(s.Results) > 0 {
		var targets []columnPlace
		for _, result := range c.function.results {
			targets = append(targets, columnPlace{Field: udr.Field{Type: c.descriptor(result.Type())}, put: assignSlot(c.slot(result))})
		}
		assign = c.assignAll(targets, s.Results)
	}
	return func(x *columnRun, rows column.Rows) column.Rows {
		assign(x, rows)
		return nil
	}
}

func (c *columnCompiler) callStatement(call *ast.CallExpr) columnExec {
	if f := c.functions[c.object(call.Fun)]; f != nil {
		run, unused := c.callFunction(f, call), c.newSlots(len(f.results))
		return func(x *columnRun, rows column.Rows) column.Rows {
			run(x, rows, x.columns[unused:])
			return rows
		}
	}
	if c.callsBuiltin(call, "debug") { // a batch that is being debugged takes no columns
		return inTurn(nil)
	}
	name, arg, routes := c.routeOf(call)
	if !routes || column.IsComputed(c.typeOf(arg)) {
		return leaveAllAlone
	}
	records := c.expr(arg)
	route := slices.IndexFunc(c.program.routes, func(p port) bool { return p.name == name })
	return func(x *columnRun, rows column.Rows) column.Rows {
		x.route(route, x.requireFound(records(x, rows), rows), rows)
		return rows
	}
}

// callsBuiltin reports whether call is one of the named function of weir's own.
func (c *compiler) callsBuiltin(call *ast.CallExpr, name string) bool {
	return c.object(call.Fun) == c.outer.Scope().Lookup(name)
}

func (c *columnCompiler) declaration(decl ast.Decl) columnExec {
	var steps []columnExec
	for _, spec := range valueSpecs(decl, token.VAR) {
		var targets []columnPlace
		for _, name := range spec.Names {
			target := c.place(name)
			targets = append(targets, target)
			if len(spec.Values) == 0 {
				steps = append(steps, target.assign(c.zero(target.Type)))
			}
		}
		if len(spec.Values) > 0 {
			steps = append(steps, c.assignAll(targets, spec.Values))
		}
	}
	return inTurn(steps)
}

func (c *columnCompiler) assignment(s *ast.AssignStmt) columnExec {
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		return c.update(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, c.expr(s.Rhs[0]))
	}
	var targets []columnPlace
	for _, target := range s.Lhs {
		targets = append(targets, c.place(target))
	}
	return c.assignAll(targets, s.Rhs)
}

func (c *columnCompiler) increment(s *ast.IncDecStmt) columnExec {
	if c.kindOf(s.X) != udr.KindInt {
		return leaveAllAlone
	}
	op := token.ADD
	if s.Tok == token.DEC {
		op = token.SUB
	}
	return c.update(s.X, op, repeated(udr.IntType, udr.IntValue(1)))
}

func (c *columnCompiler) update(target ast.Expr, op token.Token, change columnEval) columnExec {
	if c.kindOf(target) == udr.KindTime || !isVariableOrField(target) {
		return leaveAllAlone
	}
	return c.place(target).assign(c.arithmetic(target, op, c.typeOf(target), c.expr(target), change))
}

func isVariableOrField(e ast.Expr) bool {
	if selector, isField := ast.Unparen(e).(*ast.SelectorExpr); isField {
		e = selector.X
	}
	_, isVariable := ast.Unparen(e).(*ast.Ident)
	return isVariable
}

// assignAll computes all the values before it sets any target.
func (c *columnCompiler) assignAll(targets []columnPlace, values []ast.Expr) columnExec {
	if c.unfit {
		return nil
	}
	var compute columnResults
	if len(values) < len(targets) {
		compute = c.results(values[0])
	} else {
		compute = c.each(targets, values)
	}
	first := c.newSlots(len(targets))
	return func(x *columnRun, rows column.Rows) column.Rows {
		waiting := x.columns[first:][:len(targets)]
		compute(x, rows, waiting)
		for i, target := range targets {
			target.put(x, rows, waiting[i])
		}
		return rows
	}
}

func (c *columnCompiler) each(targets []columnPlace, values []ast.Expr) columnResults {
	evals := make([]columnEval, len(values))
	for i, value := range values {
		evals[i] = c.valueFor(targets[i].Field, value)
	}
	return func(x *columnRun, rows column.Rows, into []*column.Vector) {
		for i, eval := range evals {
			into[i] = eval(x, rows)
		}
	}
}

// results compiles an expression of several values.
func (c *columnCompiler) results(e ast.Expr) columnResults {
	if call, isCall := ast.Unparen(e).(*ast.CallExpr); isCall {
		if f := c.functions[c.object(call.Fun)]; f != nil {
			return c.callFunction(f, call)
		}
		if table, searches := c.tableOf(call).(columnTable); searches && c.isLookup(call) {
			return c.lookup(table, call)
		}
	}
	var gives []*udr.Type
	for result := range c.info.TypeOf(e).(*types.Tuple).Variables() {
		gives = append(gives, c.descriptor(result.Type()))
	}
	return c.lift(ast.Unparen(e), gives, func() (exec, []int) { return c.compiler.results(e) })
}
