package script

import (
	"go/ast"
	"go/token"

	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/pkg/udr"
)

// expr compiles the common expressions to loops over vectors, and lifts the others.
func (c *columnCompiler) expr(e ast.Expr) columnEval {
	if c.isSpent() {
		return c.giveUp()
	}
	if v, isConstant := c.constant(e); isConstant {
		return repeated(c.typeOf(e), v)
	}
	if stored, field, isField := c.storedField(e); isField {
		return orZeros(stored(), field)
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return c.expr(e.X)
	case *ast.Ident:
		return c.name(e)
	case *ast.CompositeLit:
		if t := c.typeOf(e); t.Kind() == udr.KindRecord {
			return c.recordLiteral(e, t)
		}
	case *ast.CallExpr:
		return c.call(e)
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return compareVectors(token.EQL, intsOf, c.expr(e.X), repeated(udr.BoolType, udr.BoolValue(false)))
		}
	case *ast.BinaryExpr:
		return c.binary(e)
	}
	return c.lifted(e)
}

func inSlot(slot int) columnEval {
	return func(x *columnRun, _ column.Rows) *column.Vector { return x.columns[slot] }
}

func (c *columnCompiler) name(e *ast.Ident) columnEval {
	object := c.object(e)
	if definition, isConstant := c.constants[object]; isConstant {
		return c.expr(definition)
	}
	slot, t := c.slot(object), c.typeOf(e)
	if !c.isGlobal(object) {
		return inSlot(slot)
	}
	if c.owners[object] && holdsRecords(t) { // a hook that changes them must not find them sealed
		return c.giveUp()
	}
	return func(x *columnRun, rows column.Rows) *column.Vector {
		value := x.vars[slot]
		if !column.IsPlain(value.Record()) {
			leaveAllAlone(x, rows)
			value = udr.Value{}
		}
		return x.pool.Repeat(t, x.size, value)
	}
}

func holdsRecords(t *udr.Type) bool {
	return t.Kind() == udr.KindRecord || t.Elem() != nil && holdsRecords(t.Elem())
}

// storedField reports whether e names a field, and returns what compiles the reading of it as it is.
func (c *columnCompiler) storedField(e ast.Expr) (compile func() columnEval, _ udr.Field, isField bool) {
	if index, found := c.inputFields[c.object(e)]; found {
		return func() columnEval { return fieldOf(inSlot(argumentSlot), index) }, c.input.Fields()[index], true
	}
	selector, isField := ast.Unparen(e).(*ast.SelectorExpr)
	if !isField {
		return nil, udr.Field{}, false
	}
	index := c.info.Selections[selector].Index()[0]
	field := c.typeOf(selector.X).Fields()[index]
	return func() columnEval {
		if field.Computed {
			return c.giveUp()
		}
		return fieldOf(c.expr(selector.X), index)
	}, field, true
}

func fieldOf(holder columnEval, index int) columnEval {
	return func(x *columnRun, rows column.Rows) *column.Vector {
		return x.requireFound(holder(x, rows), rows).Field(index)
	}
}

func orZeros(stored columnEval, field udr.Field) columnEval {
	if !field.Optional {
		return stored
	}
	zero := sharedZero(field.Type)
	return func(x *columnRun, rows column.Rows) *column.Vector { return stored(x, rows).OrZero(zero) }
}

func (c *columnCompiler) call(call *ast.CallExpr) columnEval {
	if f := c.functions[c.object(call.Fun)]; f != nil {
		return c.single(c.callFunction(f, call))
	}
	switch b, _ := c.builtinOf(call.Fun); {
	case b.foreign || b.needs != 0:
		return c.giveUp()
	case b.loop != nil:
		return b.loop(c.arguments(call))
	}
	if len(call.Args) == 0 {
		return c.lifted(call)
	}
	first := call.Args[0]
	switch kind := c.kindOf(call); {
	case c.calls(call, "len") && c.kindOf(first) == udr.KindString:
		return lengths(c.expr(first))
	case c.calls(call, "min") && kind == udr.KindInt && len(call.Args) == 2:
		return extremes(c.expr(first), c.expr(call.Args[1]), true)
	case c.calls(call, "max") && kind == udr.KindInt && len(call.Args) == 2:
		return extremes(c.expr(first), c.expr(call.Args[1]), false)
	case c.info.Types[call.Fun].IsType() && kind == udr.KindDecimal && c.kindOf(first) == udr.KindInt:
		return intsAsDecimals(c.expr(first))
	case c.callsBuiltin(call, "round"):
		return c.round(call)
	}
	return c.lifted(call)
}

func (c *columnCompiler) arguments(call *ast.CallExpr) (args []columnEval) {
	for _, arg := range call.Args {
		args = append(args, c.expr(arg))
	}
	return args
}

func (c *columnCompiler) binary(e *ast.BinaryExpr) columnEval {
	left, right := c.expr(e.X), c.expr(e.Y)
	switch e.Op {
	case token.LAND:
		return both(left, right)
	case token.LOR:
		return either(left, right)
	case token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ:
		return c.comparison(e, e.Op, c.kindOf(e.X), left, right)
	default:
		return c.arithmetic(e, e.Op, c.typeOf(e), left, right)
	}
}

func (c *columnCompiler) comparison(node ast.Node, op token.Token, kind udr.Kind, left, right columnEval) columnEval {
	switch kind {
	case udr.KindInt, udr.KindBool, udr.KindDuration:
		return compareVectors(op, intsOf, left, right)
	case udr.KindString, udr.KindBytes:
		return compareVectors(op, textsOf, left, right)
	}
	return c.liftedPair(udr.BoolType, left, right, func(a, b operand) operand {
		return operand{boolean: comparison(c.site(node), op, kind, a, b)}
	})
}

func (c *columnCompiler) arithmetic(node ast.Node, op token.Token, t *udr.Type, left, right columnEval) columnEval {
	isCommon := op == token.ADD || op == token.SUB || op == token.MUL
	switch {
	case isCommon && t.Kind() == udr.KindInt:
		return intVectorArithmetic(op, left, right)
	case isCommon && t.Kind() == udr.KindDecimal:
		return decimalVectorArithmetic(op, left, right)
	}
	return c.liftedPair(t, left, right, func(a, b operand) operand { return c.compiler.arithmetic(node, op, t.Kind(), a, b) })
}

// round spares a quotient its 19 places, which need 128 bits, since most charges are one that is rounded.
func (c *columnCompiler) round(call *ast.CallExpr) columnEval {
	places, isConstant := c.constant(call.Args[1])
	if !isConstant || places.Int() < 0 || places.Int() >= udr.MaxScale {
		return c.lifted(call)
	}
	quotient, divides := ast.Unparen(call.Args[0]).(*ast.BinaryExpr)
	if !divides || quotient.Op != token.QUO || c.info.Types[quotient].Value != nil {
		return c.lifted(call)
	}
	return roundedQuotients(c.expr(quotient.X), c.expr(quotient.Y), int32(places.Int()))
}
