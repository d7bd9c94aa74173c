package script

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/weir/weir/pkg/udr"
)

// exec runs a statement.
type exec func(*Machine) flow

// flow is where a statement sends control.
type flow uint8

const (
	next flow = iota
	broke
	continued
	returned
)

func sequence(steps []exec) exec {
	if len(steps) == 1 {
		return steps[0]
	}
	return func(m *Machine) flow {
		for _, step := range steps {
			if f := step(m); f != next {
				return f
			}
		}
		return next
	}
}

func (c *compiler) block(statements []ast.Stmt) exec {
	steps := make([]exec, len(statements))
	for i, s := range statements {
		steps[i] = c.statement(s)
	}
	return sequence(steps)
}

// statement compiles s, or as much of it as is sound.
func (c *compiler) statement(s ast.Stmt) exec {
	switch s := s.(type) {
	case *ast.BlockStmt:
		return c.block(s.List)
	case *ast.IfStmt:
		return c.after(s.Init, c.ifStatement(s))
	case *ast.SwitchStmt:
		return c.after(s.Init, c.switchStatement(s))
	case *ast.RangeStmt:
		return c.rangeStatement(s)
	}
	if !c.sound(s) {
		c.requireCompiled(s)
		return nil
	}
	switch s := s.(type) {
	case *ast.AssignStmt:
		return c.assignment(s)
	case *ast.IncDecStmt:
		return c.increment(s)
	case *ast.DeclStmt:
		return c.declaration(s.Decl)
	case *ast.ReturnStmt:
		return c.returnStatement(s)
	case *ast.ExprStmt:
		return c.callStatement(s.X)
	case *ast.BranchStmt:
		if s.Tok == token.BREAK {
			return func(*Machine) flow { return broke }
		}
		return func(*Machine) flow { return continued }
	}
	return sequence(nil)
}

func (c *compiler) after(init ast.Stmt, rest exec) exec {
	if init == nil {
		return rest
	}
	return sequence([]exec{c.statement(init), rest})
}

// header compiles an expression at the head of a statement, if it is sound.
func (c *compiler) header(e ast.Expr) operand {
	if !c.sound(e) {
		c.requireCompiled(e)
		return operand{}
	}
	return c.expr(e)
}

func (c *compiler) ifStatement(s *ast.IfStmt) exec {
	holds := c.header(s.Cond).asBool()
	then := c.statement(s.Body)
	otherwise := exec(nil)
	if s.Else != nil {
		otherwise = c.statement(s.Else)
	}
	return func(m *Machine) flow {
		switch {
		case holds(m):
			return then(m)
		case otherwise != nil:
			return otherwise(m)
		}
		return next
	}
}

func (c *compiler) switchStatement(s *ast.SwitchStmt) exec {
	type choice struct {
		matches eval[bool]
		body    exec
	}
	var choices []choice
	tag := fixed(udr.Value{})
	slot := c.newSlots(1)
	otherwise := sequence(nil)
	if s.Tag != nil {
		tag = c.header(s.Tag).asValue()
	}
	for _, clause := range s.Body.List {
		clause := clause.(*ast.CaseClause)
		body := c.block(clause.Body)
		if clause.List == nil {
			otherwise = body
		}
		for _, e := range clause.List {
			matches := c.header(e)
			if s.Tag != nil {
				c.requireUnit(e)
				matches = operand{boolean: comparison(c.site(e), token.EQL, c.kindOf(s.Tag), slotOperand(slot), matches)}
			}
			choices = append(choices, choice{matches.asBool(), body})
		}
	}
	return func(m *Machine) flow {
		m.vars[slot] = tag(m)
		body := otherwise
		for _, choice := range choices {
			if choice.matches(m) {
				body = choice.body
				break
			}
		}
		if f := body(m); f != broke {
			return f
		}
		return next
	}
}

// loop is the body of a range statement, with the setting of its variables.
type loop struct {
	at site
	// keySlot is followed by the slot of the item.
	keySlot int
	body    exec
}

// turn runs the body once. It reports whether to go on, and if not, where control goes.
func (l *loop) turn(m *Machine, key, item udr.Value) (flow, bool) {
	m.spend(l.at, 1)
	m.vars[l.keySlot], m.vars[l.keySlot+1] = key, item
	switch l.body(m) {
	case returned:
		return returned, false
	case broke:
		return next, false
	default:
		return next, true
	}
}

func (c *compiler) rangeStatement(s *ast.RangeStmt) exec {
	body := c.statement(s.Body)
	if !c.sound(s.X, s.Key, s.Value) {
		c.requireCompiled(s)
		return nil
	}
	l := &loop{at: c.site(s), keySlot: c.newSlots(2)}
	var steps []exec
	for i, target := range []ast.Expr{s.Key, s.Value} {
		if target != nil {
			steps = append(steps, c.place(target).assign(slotOperand(l.keySlot+i).asValue()))
		}
	}
	l.body = sequence(append(steps, body))

	over := c.detached(s.X)
	switch c.kindOf(s.X) {
	case udr.KindInt:
		return func(m *Machine) flow { return l.overInts(m, over(m).Int()) }
	case udr.KindList:
		return func(m *Machine) flow { return l.overList(m, over(m).List()) }
	case udr.KindMap:
		return func(m *Machine) flow { return l.overMap(m, over(m).Map()) }
	default:
		c.mistakef(s.X, "cannot range over %s: a loop takes a list, a map or an int, such as a length", types.ExprString(s.X))
		return nil
	}
}

func (l *loop) overInts(m *Machine, n int64) flow {
	for i := range n {
		if f, more := l.turn(m, udr.IntValue(i), udr.Value{}); !more {
			return f
		}
	}
	return next
}

func (l *loop) overList(m *Machine, items []udr.Value) flow {
	for i, item := range items {
		if f, more := l.turn(m, udr.IntValue(int64(i)), item); !more {
			return f
		}
	}
	return next
}

func (l *loop) overMap(m *Machine, items *udr.Map) flow {
	m.spend(l.at, items.Len()) // for sorting the keys
	for key, item := range items.All() {
		if f, more := l.turn(m, key, item); !more {
			return f
		}
	}
	return next
}
