package script

import (
	"go/ast"
	"slices"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/table/tier"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// tierTable is a table whose rows may be price tiers.
type tierTable interface {
	agent.Table
	HasTiers() bool
	Ladder(keys []udr.Value, at time.Time) tier.Ladder
}

type pricing func(tier.Ladder, udr.Decimal) udr.Decimal

func tierMethod(table tierTable, name string, price pricing) method {
	return method{
		name:    name,
		params:  slices.Concat(keyParams(table.Keys()), []param{{name: "quantity"}}, timeParams(table)),
		results: []param{{"price", udr.DecimalType}, foundResult},
		compile: func(c *compiler, call *ast.CallExpr) (exec, []int) { return c.priceByTiers(table, price, call) },
	}
}

func (c *compiler) priceByTiers(table tierTable, price pricing, call *ast.CallExpr) (exec, []int) {
	width := len(table.Keys())
	keys := c.keyValues(call.Args[:width])
	quantity := c.quantity(call.Args[width])
	when := c.lookupTime(call)
	at := c.site(call)
	result := c.newSlots(2)
	unchecked := c.ignoresFound[call]
	return func(m *Machine) flow {
		chosen := keys(m)
		units := quantity(m)
		at.check(tier.CheckQuantity(units))
		ladder := table.Ladder(chosen, when(m))
		m.spend(at, 1+len(ladder))
		var total udr.Decimal
		if ladder != nil {
			total = price(ladder, units)
		} else if unchecked {
			at.faultf("the table %s has no tiers for these arguments, and the script ignores the second result", table.Name())
		}
		m.vars[result] = at.decimal(total)
		m.vars[result+1] = udr.BoolValue(ladder != nil)
		return next
	}, []int{result, result + 1}
}

// quantity compiles an int or a decimal.
func (c *compiler) quantity(e ast.Expr) eval[udr.Decimal] {
	switch c.kindOf(e) {
	case udr.KindInt:
		return apply(c.expr(e).asInt(), func(n int64) udr.Decimal { return udecimal.MustFromInt64(n, 0) })
	case udr.KindDecimal:
		return argument[udr.Decimal](c, e)
	}
	c.mistakef(e, "a quantity is an int or a decimal, and this is of type %s; convert it, as with decimal(…)", c.typeOf(e))
	return nil
}
