package script

import (
	"go/ast"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// lift runs the closure of one operation for each row, on operands that have been computed as columns.
// So every built-in works on columns, and has one definition.
type lift struct {
	columns *columnCompiler
	// root is the operation. While it is compiled, any other expression is one of its operands.
	root     ast.Expr
	operands []liftOperand
	bound    map[ast.Expr]int

	run   exec
	gives []*udr.Type
	// results holds the slots in which run leaves them.
	results []int
}

type liftOperand struct {
	slot  int
	value columnEval
}

func (l *lift) add(value columnEval) (slot int) {
	slot = l.columns.newSlots(1)
	l.operands = append(l.operands, liftOperand{slot, value})
	return slot
}

// bind returns the slot of an operand.
func (l *lift) bind(e ast.Expr, compile func() columnEval) int {
	if _, known := l.bound[e]; !known {
		l.columns.lifting = nil
		l.bound[e] = l.add(compile())
		l.columns.lifting = l
	}
	return l.bound[e]
}

// operand stands in for [compiler.expr].
func (l *lift) operand(e ast.Expr) operand {
	return slotOperand(l.bind(e, func() columnEval { return l.columns.expr(e) }))
}

// field stands in for [compiler.field].
func (l *lift) field(e ast.Expr) (fieldRead, bool) {
	stored, field, isField := l.columns.storedField(e)
	if !isField {
		return fieldRead{}, false
	}
	return fieldRead{Field: field, lifted: slotOperand(l.bind(e, stored)).value}, true
}

func (c *columnCompiler) lift(root ast.Expr, gives []*udr.Type, compile func() (exec, []int)) columnResults {
	l := &lift{columns: c, root: root, gives: gives, bound: map[ast.Expr]int{}}
	zones := c.program.zones // which the first compiling has noted
	c.lifting = l
	l.run, l.results = compile()
	c.lifting = nil
	c.program.zones = zones
	return l.compute
}

func (c *columnCompiler) lifted(e ast.Expr) columnEval {
	return c.single(c.lift(e, []*udr.Type{c.typeOf(e)}, func() (exec, []int) { return c.intoSlot(c.compiler.expr(e)) }))
}

func (c *columnCompiler) liftedPair(gives *udr.Type, left, right columnEval, compile func(a, b operand) operand) columnEval {
	l := &lift{columns: c, gives: []*udr.Type{gives}}
	l.run, l.results = c.intoSlot(compile(slotOperand(l.add(left)), slotOperand(l.add(right))))
	return c.single(l.compute)
}

func (c *columnCompiler) intoSlot(o operand) (exec, []int) {
	result := place{slot: c.newSlots(1)}
	return result.assign(o.asValue()), []int{result.slot}
}

func (l *lift) compute(x *columnRun, rows column.Rows, into []*column.Vector) {
	for _, o := range l.operands {
		x.columns[o.slot] = o.value(x, rows)
	}
	for i, t := range l.gives {
		into[i] = x.vector(t)
	}
	for len(rows) > 0 {
		rows = l.untilFault(x, rows, into)
	}
}

// untilFault returns the rows after the first that faults, which it leaves alone.
func (l *lift) untilFault(x *columnRun, rows column.Rows, into []*column.Vector) (rest column.Rows) {
	defer func() {
		if len(rest) == 0 {
			return
		}
		cause := recover()
		if _, isFault := cause.(fault); !isFault {
			panic(cause)
		}
		x.leaveAlone(rest[0])
		rest = rest[1:]
	}()
	m := x.Machine
	for rest = rows; len(rest) > 0; rest = rest[1:] {
		row := rest[0]
		if x.spent > blockSteps {
			x.leaveAlone(row)
		}
		if x.out.Outcomes[row] == column.Alone {
			continue
		}
		for _, o := range l.operands {
			m.vars[o.slot] = x.columns[o.slot].Value(row)
		}
		m.steps = maxSteps
		l.run(m)
		x.spent += maxSteps - m.steps
		for i, result := range l.results {
			if value := m.vars[result]; value.Kind() != udr.KindRecord || column.IsPlain(value.Record()) {
				into[i].Set(row, value)
			} else {
				x.leaveAlone(row)
			}
		}
	}
	return nil
}
