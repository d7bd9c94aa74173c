package table_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/quagmt/udecimal"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/udr"
)

const tiersHeader = "customer,from,above,up_to,price,fee\n"

func newTiers(above string) *table.Table {
	amount := func(name string) udr.Field { return udr.Field{Name: name, Type: udr.DecimalType, Optional: true} }
	row := formattest.Must(udr.RecordType("Tier",
		udr.Field{Name: "customer", Type: udr.StringType}, udr.Field{Name: "from", Type: udr.TimeType, Optional: true},
		amount("above"), amount("up_to"), amount("price"), amount("fee")))
	return formattest.Must(table.New("tiers", row, table.Settings{
		File: "tiers.csv", Format: csv.Format, Keys: []string{"customer"}, ValidFrom: "from",
		Tiers: &table.Tiers{UpTo: "up_to", Above: above, UnitPrice: "price", FlatFee: "fee"},
	}))
}

// modelTier has its bound in tenths of a unit, and its prices in thousandths.
type modelTier struct{ upTo, price, fee int64 }

// modelPrices goes through a quantity tenth by tenth. The last tier's bound does not count.
func modelPrices(tiers []modelTier, tenths int64) (graduated, volume string) {
	reached := 0
	total := big.NewRat(tiers[0].fee, 1000)
	for tenth := int64(1); tenth <= tenths; tenth++ {
		if reached < len(tiers)-1 && tenth > tiers[reached].upTo {
			reached++
			total.Add(total, big.NewRat(tiers[reached].fee, 1000))
		}
		total.Add(total, big.NewRat(tiers[reached].price, 10_000))
	}
	return total.FloatString(4), big.NewRat(10*tiers[reached].fee+tenths*tiers[reached].price, 10_000).FloatString(4)
}

func drawTiers(t *rapid.T, start string) (tiers []modelTier, lines []string) {
	count := rapid.IntRange(1, 5).Draw(t, "tiers")
	below := int64(0)
	for i := range count {
		upTo := below + rapid.Int64Range(int64(min(i, 1)), 40).Draw(t, "width")
		tier := modelTier{upTo, rapid.Int64Range(0, 5000).Draw(t, "price"), rapid.Int64Range(0, 5000).Draw(t, "fee")}
		bound := udecimal.MustFromInt64(upTo, 1).String()
		if i == count-1 {
			bound = rapid.SampledFrom([]string{"", "inf", "Unlimited"}).Draw(t, "open")
		}
		lines = append(lines, fmt.Sprintf("%s,%s,%s,%s,%s", start, udecimal.MustFromInt64(below, 1), bound,
			udecimal.MustFromInt64(tier.price, 3).StringFixed(4), udecimal.MustFromInt64(tier.fee, 3).StringFixed(4)))
		tiers = append(tiers, tier)
		below = upTo
	}
	return tiers, lines
}

func TestTiersPriceAsIfUnitByUnit(t *testing.T) {
	april := time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	rapid.Check(t, func(t *rapid.T) {
		early, earlyLines := drawTiers(t, "acme,")
		late, lateLines := drawTiers(t, "acme,2026-04-01")
		_, others := drawTiers(t, "zeta,")
		lines := rapid.Permutation(append(append(earlyLines, lateLines...), others...)).Draw(t, "lines")
		prices := newTiers("above")
		if err := prices.Load([]byte(tiersHeader + strings.Join(lines, "\n"))); err != nil {
			t.Fatal(err)
		}
		for at, tiers := range map[time.Time][]modelTier{april.Add(-time.Second): early, april: late} {
			ladder := prices.Ladder(acmeKey, at)
			for tenths := range tiers[len(tiers)-1].upTo + 2 {
				quantity := udecimal.MustFromInt64(tenths, 1)
				graduated, volume := modelPrices(tiers, tenths)
				if got := ladder.Graduated(quantity).StringFixed(4); got != graduated {
					t.Fatalf("%s graduated at %s: got %s, want %s", quantity, at, got, graduated)
				}
				if got := ladder.Volume(quantity).StringFixed(4); got != volume {
					t.Fatalf("%s by volume at %s: got %s, want %s", quantity, at, got, volume)
				}
			}
		}
	})
}

func TestBadTiersAreRefusedWithTheirLine(t *testing.T) {
	for rows, want := range map[string]string{
		"a,,0,10,1,\n":                                 `tiers.csv:2: the tiers for customer "a" end at 10, so more than that has no price; add a last tier with an empty up_to`,
		"a,,0,,1,\na,2026-04-01,0,10,1,\n":             `tiers.csv:3: the tiers for customer "a" from 2026-04-01T00:00:00Z end at 10`,
		"a,,0,10,1,\na,,0,10.0,2,\na,,10,,1,\n":        "tiers.csv:3: line 2 and line 3 are both the tier up to 10",
		"a,,0,,1,\na,,0,,2,\n":                         "tiers.csv:3: line 2 and line 3 both have no up_to",
		"a,,0,-5,1,\na,,-5,,2,\n":                      "tiers.csv:2: up_to: -5 is below 0",
		"a,,0,10,,\na,,10,,2,\n":                       "tiers.csv:2: the tier has no price; write 0 in price",
		"a,,0,10,1,\na,,11,,2,\n":                      "tiers.csv:3: above: no tier has the quantities above 10 (line 2) and up to 11; add one, or write 10",
		"a,,0,10,1,\na,,9,,2,\n":                       "tiers.csv:3: above: the tier overlaps that on line 2, which goes up to 10; write 10",
		"a,,0,10,1,\na,,10,,2,\na,2026-04-01,10,,3,\n": "tiers.csv:4: above: the first tier starts above 10",
		"a,,0,ten,1,\n":                                "tiers.csv:2: up_to: ",
		"":                                             "tiers.csv:1: the table has no rows",
	} {
		prices := newTiers("above")
		err := prices.Load([]byte(tiersHeader + rows))
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want only %s", rows, err, want)
		}
		if prices.Ladder([]udr.Value{udr.StringValue("a")}, time.Time{}) != nil {
			t.Errorf("%q: the tiers were taken", rows)
		}
	}
}

func TestTiersThatHaveLostARowAreDoubted(t *testing.T) {
	const three, two = "a,,,,1,\na,,,20,2,\na,,,10,3,\n", "a,,,,1,\na,,,20,2,\n"
	const later = "a,2026-04-01,,,1,\n"
	for name, c := range map[string]struct{ before, now, doubt string }{
		"cut":             {three, two, "has lost 1 of its 3 rows (a)"},
		"the later tiers": {three + later, three, "has lost 1 of its 1 latest rows (a)"},
		"replaced":        {three, later, ""},
		"the earlier":     {three + later, later, ""},
	} {
		before := formattest.Must(newTiers("").Census([]byte(tiersHeader + c.before)))
		now := formattest.Must(newTiers("").Census([]byte(tiersHeader + c.now)))
		if doubt := now.Since(before).Doubt; doubt != c.doubt {
			t.Errorf("%s: got %q, want %q", name, doubt, c.doubt)
		}
	}
}

func TestTiersAreNotComparedAsADeck(t *testing.T) {
	content := []byte(tiersHeader + "a,,,,1,\n")
	if _, err := newTiers("").Propose(content, "new.csv", content); err == nil || !strings.Contains(err.Error(), "it is no deck") {
		t.Errorf("got %v", err)
	}
}
