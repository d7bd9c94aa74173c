package script

import (
	"fmt"
	"go/ast"
	"math"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/table/tier"
	"github.com/weir/weir/pkg/udr"
)

func priceBuiltins() []builtin {
	return []builtin{
		fallible3("billedSeconds(seconds, initial, increment int) int", billedSeconds),
		{signature: "packagePrice[T int | decimal](quantity, size, free T, price decimal) decimal", compile: (*compiler).packagePrice},
		{signature: "clampCharge(charge, minimum, cap decimal) decimal", compile: (*compiler).clampCharge},
	}
}

func checkSeconds(seconds int64) error {
	if seconds < 0 {
		return fmt.Errorf("a call cannot last %d seconds", seconds)
	}
	return nil
}

func billedSeconds(seconds, initial, increment int64) (int64, error) {
	switch {
	case initial < 0 || increment <= 0:
		return 0, fmt.Errorf("%d/%d are no increments: the initial one must be 0 or more, and the further one above 0", initial, increment)
	case seconds <= 0:
		return 0, checkSeconds(seconds)
	}
	further, err := roundUp(max(seconds-initial, 0), increment)
	if err != nil || further > math.MaxInt64-initial {
		return 0, errIntOverflow
	}
	return initial + further, nil
}

func (c *compiler) packagePrice(call *ast.CallExpr) operand {
	at := c.site(call)
	quantity := c.quantity(call.Args[0])
	size := c.quantity(call.Args[1])
	free := c.quantity(call.Args[2])
	price := argument[udr.Decimal](c, call.Args[3])
	return result(at, func(m *Machine) udr.Decimal {
		count, err := startedPackages(quantity(m), size(m), free(m))
		at.check(err)
		return count.Mul(price(m))
	})
}

func startedPackages(quantity, size, free udr.Decimal) (udr.Decimal, error) {
	switch {
	case !size.IsPos():
		return udecimal.Zero, fmt.Errorf("the size of a package must be above 0, but is %s", size)
	case free.IsNeg():
		return udecimal.Zero, fmt.Errorf("the free units must be 0 or more, but are %s", free)
	case quantity.Cmp(free) <= 0:
		return udecimal.Zero, tier.CheckQuantity(quantity)
	}
	// A quotient alone is cut after 19 places, and could hide a package that has just been started.
	whole, rest, err := quantity.Sub(free).QuoRem(size)
	if !rest.IsZero() {
		whole = whole.Add(udecimal.One)
	}
	return whole, err
}

func (c *compiler) clampCharge(call *ast.CallExpr) operand {
	at := c.site(call)
	charge := argument[udr.Decimal](c, call.Args[0])
	minimum := argument[udr.Decimal](c, call.Args[1])
	// An absent field reads as 0, which as a cap would make everything free.
	var limit eval[udr.Value]
	if read, isField := c.field(ast.Unparen(call.Args[2])); isField {
		limit = read.stored()
	} else {
		limit = c.expr(call.Args[2]).asValue()
	}
	return result(at, func(m *Machine) udr.Decimal {
		clamped, err := clampCharge(charge(m), minimum(m), limit(m))
		at.check(err)
		return clamped
	})
}

func clampCharge(charge, minimum udr.Decimal, limit udr.Value) (udr.Decimal, error) {
	switch {
	case charge.IsNeg() || minimum.IsNeg():
		return charge, fmt.Errorf("the charge is %s and its minimum %s, and neither may be below 0; clamp a refund before you negate it", charge, minimum)
	case limit.IsAbsent():
		return udecimal.Max(charge, minimum), nil
	case minimum.Cmp(limit.Decimal()) > 0:
		return charge, fmt.Errorf("the minimum %s is above the cap %s", minimum, limit.Decimal())
	}
	return udecimal.Min(udecimal.Max(charge, minimum), limit.Decimal()), nil
}
