package script

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math/big"
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

func (c *compiler) findConstants(tree *ast.File) {
	for node := range ast.Preorder(tree) {
		var values []ast.Expr
		for _, spec := range valueSpecs(node, token.CONST) {
			if len(spec.Values) > 0 {
				values = spec.Values
			}
			for i, name := range spec.Names[:min(len(spec.Names), len(values))] {
				if object := c.info.Defs[name]; object != nil {
					c.constants[object] = values[i]
				}
			}
		}
	}
}

// constant returns the value of e, if it is known before the run.
func (c *compiler) constant(e ast.Expr) (udr.Value, bool) {
	folded := c.info.Types[e].Value
	if folded == nil {
		return udr.Value{}, false
	}
	var v udr.Value
	var err error
	switch kind := c.kindOf(e); kind {
	case udr.KindDecimal:
		v, err = c.decimalConstant(e)
	case udr.KindTime, udr.KindIP:
		v, err = parseAs(kind, constant.StringVal(folded))
	default:
		if !c.isFoldedWrongly(e) {
			v, err = plainConstant(kind, folded)
		} else if c.mentionsIota(e) { // computed again, it would have its last value in each constant
			err = errors.New("iota cannot stand beside a decimal, a time or an address; write the values out")
		} else {
			return udr.Value{}, false
		}
	}
	if err != nil {
		c.mistakef(e, "%v", err)
	}
	return v, true
}

// isFoldedWrongly reports whether go/types has computed e by Go's rules where
// scripts have their own: it takes a decimal for a float, and a time for a string.
func (c *compiler) isFoldedWrongly(e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		part, ok := node.(ast.Expr)
		if !ok {
			continue
		}
		if kind := c.kindOf(part); kind == udr.KindDecimal || kind == udr.KindTime || kind == udr.KindIP {
			return true
		}
		if call, ok := part.(*ast.CallExpr); ok && c.isNumberToString(call) {
			return true
		}
		if definition, found := c.constants[c.object(part)]; found && c.isFoldedWrongly(definition) {
			return true
		}
	}
	return false
}

func (c *compiler) mentionsIota(e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		if name, ok := node.(*ast.Ident); ok && c.object(name) == types.Universe.Lookup("iota") {
			return true
		}
	}
	return false
}

func plainConstant(kind udr.Kind, folded constant.Value) (udr.Value, error) {
	switch kind {
	case udr.KindBool:
		return udr.BoolValue(constant.BoolVal(folded)), nil
	case udr.KindString:
		return udr.StringValue(constant.StringVal(folded)), nil
	case udr.KindBytes:
		return udr.BytesValue(constant.StringVal(folded)), nil
	case udr.KindFloat:
		f, _ := constant.Float64Val(constant.ToFloat(folded))
		return udr.FloatValue(f), nil
	}
	n, fits := constant.Int64Val(constant.ToInt(folded))
	switch {
	case !fits:
		return udr.Value{}, errIntOverflow
	case kind == udr.KindDuration:
		return durationValue(n), nil
	}
	return udr.IntValue(n), nil
}

// decimalConstant computes e again from the source text, since go/types has rounded
// it to a float. As at run time, a quotient is cut after the last place.
func (c *compiler) decimalConstant(e ast.Expr) (udr.Value, error) {
	exact, err := c.exact(e)
	if err != nil {
		return udr.Value{}, err
	}
	ratio, ok := constant.Val(constant.ToFloat(exact)).(*big.Rat)
	if !ok {
		return udr.Value{}, udr.ErrOverflow
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(udr.MaxScale), nil)
	units, rest := new(big.Int).QuoRem(new(big.Int).Mul(ratio.Num(), unit), ratio.Denom(), new(big.Int))
	if _, isLiteral := e.(*ast.BasicLit); isLiteral && rest.Sign() != 0 {
		return udr.Value{}, fmt.Errorf("a decimal has at most %d places", udr.MaxScale)
	}
	digits := strings.TrimRight(new(big.Rat).SetFrac(units, unit).FloatString(udr.MaxScale), "0")
	d, err := udecimal.Parse(strings.TrimSuffix(digits, "."))
	if err != nil {
		return udr.Value{}, udr.ErrOverflow
	}
	return udr.DecimalValue(d)
}

// exact computes a constant with no rounding. Only an int's result is of kind Int.
func (c *compiler) exact(e ast.Expr) (constant.Value, error) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return c.exact(e.X)
	case *ast.BasicLit:
		return constant.MakeFromLiteral(e.Value, e.Kind, 0), nil
	case *ast.Ident:
		return c.exactName(e)
	case *ast.UnaryExpr:
		x, err := c.exact(e.X)
		if err != nil {
			return nil, err
		}
		if e.Op == token.XOR && x.Kind() != constant.Int {
			return nil, errNotDecimal
		}
		return constant.UnaryOp(e.Op, x, 0), nil
	case *ast.BinaryExpr:
		return c.exactBinary(e)
	case *ast.CallExpr:
		return c.exactCall(e)
	}
	return nil, errNotDecimal
}

var errNotDecimal = errors.New("a decimal constant is made of numbers, other constants, + - * /, min and max")

func (c *compiler) exactName(name *ast.Ident) (constant.Value, error) {
	object := c.object(name)
	definition, found := c.constants[object]
	if !found || !c.sound(definition) {
		return nil, errNotDecimal
	}
	if c.descriptor(object.Type()) == udr.IntType && !c.isFoldedWrongly(definition) {
		return object.(*types.Const).Val(), nil
	}
	v, err := c.exact(definition)
	if err != nil {
		return nil, err
	}
	return constant.ToFloat(v), nil
}

func (c *compiler) exactBinary(e *ast.BinaryExpr) (constant.Value, error) {
	x, errX := c.exact(e.X)
	y, errY := c.exact(e.Y)
	switch {
	case errX != nil || errY != nil:
		return nil, cmp.Or(errX, errY)
	case e.Op == token.ADD, e.Op == token.SUB, e.Op == token.MUL:
		return constant.BinaryOp(x, e.Op, y), nil
	case e.Op != token.QUO:
		return nil, errNotDecimal
	case constant.Sign(y) == 0:
		return nil, errDivisionByZero
	case x.Kind() == constant.Int && y.Kind() == constant.Int:
		if constant.Sign(constant.BinaryOp(x, token.REM, y)) != 0 {
			return nil, fmt.Errorf("%s divides ints, which drops the remainder; write decimal(%s) / %s",
				types.ExprString(e), types.ExprString(e.X), types.ExprString(e.Y))
		}
		return constant.BinaryOp(x, token.QUO_ASSIGN, y), nil
	}
	return constant.BinaryOp(x, token.QUO, y), nil
}

func (c *compiler) exactCall(call *ast.CallExpr) (constant.Value, error) {
	better := token.LSS
	switch callee := c.object(call.Fun); callee {
	case types.Universe.Lookup("max"):
		better = token.GTR
	case types.Universe.Lookup("min"), c.outer.Scope().Lookup("decimal"):
	default:
		return nil, errNotDecimal
	}
	var best constant.Value
	for _, arg := range call.Args {
		v, err := c.exact(arg)
		if err != nil {
			return nil, err
		}
		if best == nil || constant.Compare(v, better, best) {
			best = v
		}
	}
	return constant.ToFloat(best), nil
}

// constantText returns an argument that must be a constant string.
func (c *compiler) constantText(e ast.Expr, what string) (string, bool) {
	if v := c.info.Types[e].Value; v != nil && v.Kind() == constant.String && constant.StringVal(v) != "" {
		return constant.StringVal(v), true
	}
	c.mistakef(e, "%s must be a constant string that is not empty, so that it can be checked before the run", what)
	return "", false
}
