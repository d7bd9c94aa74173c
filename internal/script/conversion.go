package script

import (
	"fmt"
	"go/ast"
	"go/types"
	"math"
	"net/netip"
	"strconv"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

// conversion compiles T(x). It allows fewer than go/types, which sees only the Go
// types that weir's are declared as.
func (c *compiler) conversion(call *ast.CallExpr) operand {
	arg := call.Args[0]
	from := c.kindOf(arg)
	to := c.kindOf(call)
	x := c.expr(arg)
	at := c.site(call)
	switch {
	case from == to && (from != udr.KindRecord || c.typeOf(arg) == c.typeOf(call)):
		return x
	case c.isNumberToString(call):
		return c.refuse(call, "string(…) does not format a number; use text(…)")
	case from == udr.KindInt && to == udr.KindDecimal:
		n := x.asInt()
		return operand{value: func(m *Machine) udr.Value { return at.decimal(udecimal.MustFromInt64(n(m), 0)) }}
	}
	convert := converter(from, to)
	if convert == nil {
		return c.refuse(call, "cannot convert %s to %s", c.typeOf(arg), c.typeOf(call))
	}
	value := x.asValue()
	return operand{value: func(m *Machine) udr.Value {
		v, err := convert(value(m))
		at.check(err)
		return v
	}}
}

// isNumberToString tells string(65), which in Go is "A", from string(s[0]).
func (c *compiler) isNumberToString(call *ast.CallExpr) bool {
	if !c.info.Types[call.Fun].IsType() || len(call.Args) != 1 || c.kindOf(call) != udr.KindString {
		return false
	}
	t := types.Default(c.info.TypeOf(call.Args[0]))
	return types.Identical(t, types.Typ[types.Int]) || c.descriptor(t) == udr.DurationType
}

// converter returns the conversion between two kinds, or nil if there is none.
func converter(from, to udr.Kind) func(udr.Value) (udr.Value, error) {
	type pair struct{ from, to udr.Kind }
	switch (pair{from, to}) {
	case pair{udr.KindInt, udr.KindFloat}:
		return func(v udr.Value) (udr.Value, error) { return udr.FloatValue(float64(v.Int())), nil }
	case pair{udr.KindInt, udr.KindDuration}:
		return func(v udr.Value) (udr.Value, error) { return durationValue(v.Int()), nil }
	case pair{udr.KindInt, udr.KindString}:
		return func(v udr.Value) (udr.Value, error) { return udr.StringValue(string(rune(v.Int()))), nil }
	case pair{udr.KindDuration, udr.KindInt}:
		return func(v udr.Value) (udr.Value, error) { return udr.IntValue(int64(v.Duration())), nil }
	case pair{udr.KindFloat, udr.KindInt}:
		return floatToInt
	case pair{udr.KindFloat, udr.KindDecimal}:
		return floatToDecimal
	case pair{udr.KindDecimal, udr.KindInt}:
		return decimalToInt
	case pair{udr.KindDecimal, udr.KindFloat}:
		return func(v udr.Value) (udr.Value, error) { return udr.FloatValue(v.Decimal().InexactFloat64()), nil }
	case pair{udr.KindString, udr.KindBytes}:
		return func(v udr.Value) (udr.Value, error) { return udr.BytesValue(v.Text()), nil }
	case pair{udr.KindBytes, udr.KindString}:
		return func(v udr.Value) (udr.Value, error) { return udr.StringValue(v.Text()), nil }
	case pair{udr.KindString, udr.KindTime}, pair{udr.KindString, udr.KindIP}:
		return func(v udr.Value) (udr.Value, error) { return parseAs(to, v.Text()) }
	case pair{udr.KindTime, udr.KindString}, pair{udr.KindIP, udr.KindString}:
		return func(v udr.Value) (udr.Value, error) { return udr.StringValue(v.String()), nil }
	}
	return nil
}

func floatToInt(v udr.Value) (udr.Value, error) {
	if f := v.Float(); f >= math.MinInt64 && f < math.MaxInt64 {
		return udr.IntValue(int64(f)), nil
	}
	return udr.Value{}, errIntOverflow
}

func floatToDecimal(v udr.Value) (udr.Value, error) {
	d, err := scalar.ParseLiteral(udr.DecimalType, strconv.FormatFloat(v.Float(), 'e', -1, 64))
	if err != nil {
		return udr.Value{}, fmt.Errorf("the float %s does not fit a decimal", v)
	}
	return d, nil
}

func decimalToInt(v udr.Value) (udr.Value, error) {
	// Decimal.Int64 refuses the least int, which fits.
	n, err := strconv.ParseInt(v.Decimal().Trunc(0).String(), 10, 64)
	if err != nil {
		return udr.Value{}, errIntOverflow
	}
	return udr.IntValue(n), nil
}

// parseAs reads a time or an IP address.
func parseAs(kind udr.Kind, text string) (udr.Value, error) {
	if kind == udr.KindIP {
		addr, err := netip.ParseAddr(text)
		if err != nil {
			return udr.Value{}, fmt.Errorf("%.80q is not an IP address", text)
		}
		return udr.IPValue(addr), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return udr.Value{}, fmt.Errorf("%.80q is not a time such as 2026-03-26T00:00:00Z", text)
	}
	return udr.TimeValue(t), nil
}
