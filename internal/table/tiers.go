package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/table/tier"
	"github.com/weir/weir/pkg/udr"
)

// Tiers names the columns of a table of price tiers.
type Tiers struct {
	UpTo      string `yaml:"up_to" required:"true" doc:"The column with the greatest quantity that a tier includes. It is empty in the last tier."`
	Above     string `yaml:"above" doc:"The column that repeats the bound of the tier before, so that a missing tier is noticed."`
	UnitPrice string `yaml:"unit_price" doc:"The column with the price of one unit."`
	FlatFee   string `yaml:"flat_fee" doc:"The column with the fee for reaching the tier."`
}

type tierColumns struct{ upTo, above, unitPrice, flatFee int }

// HasTiers reports whether the rows are price tiers.
func (t *Table) HasTiers() bool { return t.settings.Tiers != nil }

func (t *Table) chooseTierColumns(columns *columnChooser) {
	given := cmp.Or(t.settings.Tiers, new(Tiers))
	t.tier = tierColumns{
		upTo:      columns.choose("tiers.up_to", given.UpTo, checkBound),
		above:     columns.choose("tiers.above", given.Above, checkAmount),
		unitPrice: columns.choose("tiers.unit_price", given.UnitPrice, checkAmount),
		flatFee:   columns.choose("tiers.flat_fee", given.FlatFee, checkAmount),
	}
	if t.HasTiers() && given.UnitPrice == "" && given.FlatFee == "" {
		columns.refuse("tiers", "a tier needs a price; set unit_price, flat_fee or both")
	}
}

func checkAmount(f udr.Field) string {
	if kind := f.Type.Kind(); kind != udr.KindInt && kind != udr.KindDecimal {
		return "decimal or int, so that prices are exact"
	}
	return ""
}

func checkBound(f udr.Field) string {
	if !f.Optional || checkAmount(f) != "" {
		return "int? or decimal?, since the last tier has no bound"
	}
	return ""
}

// meansNoBound knows the words that price lists have in place of an empty cell.
func meansNoBound(text string) bool {
	return slices.Contains([]string{"inf", "infinity", "unlimited", "∞"}, strings.ToLower(text))
}

// rung is a tier with what only its checks need.
type rung struct {
	tier.Tier
	above  udr.Decimal
	priced bool
	line   int64
}

func (t *Table) rungOf(e *entry) rung {
	row := t.recordOf(e)
	upTo, bounded := amountIn(row, t.tier.upTo)
	above, _ := amountIn(row, t.tier.above)
	unitPrice, hasPrice := amountIn(row, t.tier.unitPrice)
	flatFee, hasFee := amountIn(row, t.tier.flatFee)
	return rung{tier.Tier{UpTo: upTo, Open: !bounded, UnitPrice: unitPrice, FlatFee: flatFee}, above, hasPrice || hasFee, e.line}
}

func amountIn(row *udr.Record, column int) (_ udr.Decimal, given bool) {
	switch {
	case column == none || row.At(column).IsAbsent():
		return udecimal.Zero, false
	case row.At(column).Kind() == udr.KindInt:
		return udecimal.MustFromInt64(row.At(column).Int(), 0), true
	}
	return row.At(column).Decimal(), true
}

// readLadders returns that of each set, by its first row.
func (t *Table) readLadders(entries []*entry, found *Faults) map[int32]tier.Ladder {
	ladders := map[int32]tier.Ladder{}
	for first, set := range bySet(entries) {
		ladders[first] = t.readLadder(set, found)
	}
	return ladders
}

func (t *Table) readLadder(set []*entry, found *Faults) (ladder tier.Ladder) {
	rungs := make([]rung, len(set))
	for i, e := range set {
		rungs[i] = t.rungOf(e)
	}
	slices.SortFunc(rungs, func(a, b rung) int {
		return cmp.Or(cmp.Compare(bit(a.Open), bit(b.Open)), a.UpTo.Cmp(b.UpTo), cmp.Compare(a.line, b.line))
	})
	var before *rung
	for i, r := range rungs {
		if err := t.checkRung(r, before); err != nil {
			found.add(r.line, err)
		}
		ladder = append(ladder, r.Tier)
		before = &rungs[i]
	}
	if !before.Open {
		found.add(before.line, fmt.Errorf("the tiers%s end at %s, so more than that has no price; add a last tier with an empty %s",
			t.describeSet(set[0]), before.UpTo, t.settings.Tiers.UpTo))
	}
	return ladder
}

// checkRung takes the tier with the next lower bound, or nil.
func (t *Table) checkRung(r rung, before *rung) error {
	names := t.settings.Tiers
	switch {
	case r.UpTo.IsNeg():
		return fmt.Errorf("%s: %s is below 0, and no quantity is; correct it, or leave it empty for the last tier", names.UpTo, r.UpTo)
	case !r.priced:
		return fmt.Errorf("the tier has no price; write 0 in %s if it is free", cmp.Or(names.UnitPrice, names.FlatFee))
	case before != nil && before.Open:
		return fmt.Errorf("line %d and line %d both have no %s, and only the last tier is open; give one a bound, or remove it", before.line, r.line, names.UpTo)
	case before != nil && !r.Open && before.UpTo.Equal(r.UpTo):
		return fmt.Errorf("line %d and line %d are both the tier up to %s; remove one, or correct its %s", before.line, r.line, r.UpTo, names.UpTo)
	case t.tier.above == none:
		return nil
	case before == nil && !r.above.IsZero():
		return fmt.Errorf("%s: the first tier starts above %s, and must start at 0; write 0, or add the tier below it", names.Above, r.above)
	case before != nil && r.above.Cmp(before.UpTo) > 0:
		return fmt.Errorf("%s: no tier has the quantities above %s (line %d) and up to %s; add one, or write %[2]s", names.Above, before.UpTo, before.line, r.above)
	case before != nil && r.above.Cmp(before.UpTo) < 0:
		return fmt.Errorf("%s: the tier overlaps that on line %d, which goes up to %s; write %[3]s", names.Above, before.line, before.UpTo)
	}
	return nil
}

// Ladder returns the tiers that some keys have at a time, or nil.
func (t *Table) Ladder(keys []udr.Value, at time.Time) tier.Ladder {
	return t.index.ladders[t.setAt(keys, at)]
}
