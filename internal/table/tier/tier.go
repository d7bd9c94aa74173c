// Package tier prices a quantity by graduated or volume tiers. It knows nothing of files or scripts.
package tier

import (
	"fmt"

	"github.com/weir/weir/pkg/udr"
)

// Tier is the quantities above the bound of the tier before, up to and including its own.
type Tier struct {
	UpTo udr.Decimal
	// Open means that it has no bound.
	Open               bool
	UnitPrice, FlatFee udr.Decimal
}

func (t *Tier) holds(quantity udr.Decimal) bool { return t.Open || quantity.Cmp(t.UpTo) <= 0 }

func (t *Tier) charge(units udr.Decimal) udr.Decimal { return t.FlatFee.Add(t.UnitPrice.Mul(units)) }

// Ladder is tiers in the order of their bounds. The last is open, and no other.
type Ladder []Tier

// CheckQuantity refuses one that no tier holds.
func CheckQuantity(quantity udr.Decimal) error {
	if quantity.IsNeg() {
		return fmt.Errorf("the quantity is %s, and one below 0 has no price; for a refund, negate the price of what was charged", quantity)
	}
	return nil
}

// Graduated charges each unit at the price of its own tier, and the flat fee of each tier that is reached.
func (l Ladder) Graduated(quantity udr.Decimal) udr.Decimal {
	var total, below udr.Decimal
	for ; !l[0].holds(quantity); l = l[1:] {
		total = total.Add(l[0].charge(l[0].UpTo.Sub(below)))
		below = l[0].UpTo
	}
	return total.Add(l[0].charge(quantity.Sub(below)))
}

// Volume charges all units at the price of the tier that holds the quantity, and its flat fee.
func (l Ladder) Volume(quantity udr.Decimal) udr.Decimal {
	for !l[0].holds(quantity) {
		l = l[1:]
	}
	return l[0].charge(quantity)
}
