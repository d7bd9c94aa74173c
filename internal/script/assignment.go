package script

import (
	"go/ast"
	"go/token"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

func (c *compiler) assignment(s *ast.AssignStmt) exec {
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		if s.Tok != token.MUL_ASSIGN && s.Tok != token.QUO_ASSIGN {
			c.requireUnit(s.Rhs[0])
		}
		// go/token lists the assignments in the order of their operators.
		return c.update(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, c.expr(s.Rhs[0]))
	}
	if c.appendsInPlace(s) {
		return c.appendInPlace(s.Lhs[0], s.Rhs[0].(*ast.CallExpr))
	}
	targets := make([]place, len(s.Lhs))
	for i, target := range s.Lhs {
		targets[i] = c.place(target)
	}
	if len(targets) > 1 {
		c.refuseDependentTargets(s.Lhs)
	}
	return c.assignAll(targets, s.Rhs)
}

// refuseDependentTargets refuses i, list[i] = …, in which Go uses the old i.
func (c *compiler) refuseDependentTargets(targets []ast.Expr) {
	for i, earlier := range targets {
		variable := c.object(earlier)
		for _, later := range targets[i+1:] {
			for node := range ast.Preorder(later) {
				if id, ok := node.(*ast.Ident); ok && id != later && variable != nil && c.object(id) == variable {
					c.mistakef(id, "%s is both set and used on the left; write two assignments", id.Name)
				}
			}
		}
	}
}

// assignAll computes all the values before it sets any target.
func (c *compiler) assignAll(targets []place, values []ast.Expr) exec {
	if len(targets) == 1 {
		return targets[0].assign(c.valueOf(targets[0], values[0]))
	}
	var steps []exec
	var slots []int
	if len(values) == 1 {
		var compute exec
		compute, slots = c.results(values[0])
		steps = append(steps, compute)
	} else {
		for i, value := range values {
			waiting := place{Field: udr.Field{Type: targets[i].Type}, slot: c.newSlots(1)}
			steps = append(steps, waiting.assign(c.valueOf(targets[i], value)))
			slots = append(slots, waiting.slot)
		}
	}
	for i, target := range targets {
		steps = append(steps, target.assign(slotOperand(slots[i]).asValue()))
	}
	return sequence(steps)
}

// valueOf compiles what p is set to. A variable may hold the row of a failed lookup.
func (c *compiler) valueOf(p place, e ast.Expr) eval[udr.Value] {
	if p.find == nil {
		return c.detached(e)
	}
	return c.valueFor(p.Field, e)
}

// results compiles an expression of several values, and returns the slots that it leaves them in.
func (c *compiler) results(e ast.Expr) (exec, []int) {
	if index, ok := ast.Unparen(e).(*ast.IndexExpr); ok {
		item := c.detach(e, c.mapItem(index))
		zero := sharedZero(c.typeOf(index.X).Elem())
		first := c.newSlots(2)
		return func(m *Machine) flow {
			v := item(m)
			m.vars[first], m.vars[first+1] = v, udr.BoolValue(!v.IsAbsent())
			if v.IsAbsent() {
				m.vars[first] = zero
			}
			return next
		}, []int{first, first + 1}
	}
	call := ast.Unparen(e).(*ast.CallExpr)
	if !c.passesSingleValues(call) {
		return nil, make([]int, c.valueCount(call))
	}
	if f := c.functions[c.object(call.Fun)]; f != nil {
		return c.callFunction(f, call)
	}
	method, _ := c.methodOf(call)
	return method.compile(c, call)
}

// update compiles target op= y, which locates the target once.
func (c *compiler) update(target ast.Expr, op token.Token, y operand) exec {
	p := c.place(target)
	if p.find == nil {
		return p.assign(c.arithmetic(target, op, p.Type.Kind(), slotOperand(p.slot), y).asValue())
	}
	left := c.newSlots(1)
	right := c.newSlots(1)
	change := y.asValue()
	result := p.admit(c.arithmetic(target, op, p.Type.Kind(), slotOperand(left), slotOperand(right)).asValue())
	return func(m *Machine) flow {
		m.vars[right] = change(m)
		to := p.find(m)
		m.vars[left] = to.get() // an absent value counts as zero
		p.put(m, to, result(m))
		return next
	}
}

func (c *compiler) increment(s *ast.IncDecStmt) exec {
	op := token.ADD
	if s.Tok == token.DEC {
		op = token.SUB
	}
	one := udr.IntValue(1)
	switch c.kindOf(s.X) {
	case udr.KindDecimal:
		one = c.site(s).decimal(udecimal.One)
	case udr.KindFloat:
		one = udr.FloatValue(1)
	case udr.KindDuration:
		c.mistakef(s, "a duration needs a unit, as in += second")
	}
	return c.update(s.X, op, fixedOperand(one))
}

func (c *compiler) appendInPlace(target ast.Expr, call *ast.CallExpr) exec {
	p := c.place(target)
	added, find := p.admit(c.appended(call)), p.cell()
	return func(m *Machine) flow {
		items := added(m).List()
		to := find(m)
		p.at.checkItems(len(to.get().List()) + len(items))
		p.put(m, to, udr.ListValue(append(to.get().List(), items...)))
		return next
	}
}

// appended compiles the items that a call of append adds, as a list.
func (c *compiler) appended(call *ast.CallExpr) eval[udr.Value] {
	if call.Ellipsis.IsValid() {
		return c.detached(call.Args[1])
	}
	return c.listOf(call, call.Args[1:])
}

func (c *compiler) declaration(decl ast.Decl) exec {
	var steps []exec
	for _, spec := range valueSpecs(decl, token.VAR) {
		var targets []place
		for _, name := range spec.Names {
			targets = append(targets, c.place(name))
			if len(spec.Values) == 0 {
				steps = append(steps, c.assignZero(name))
			}
		}
		if len(spec.Values) > 0 {
			steps = append(steps, c.assignAll(targets, spec.Values))
		}
	}
	return sequence(steps)
}

func (c *compiler) assignZero(name *ast.Ident) exec {
	p := c.place(name)
	return p.assign(zeroOf(p.Type))
}
