package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quagmt/udecimal"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/udr"
)

// runPricing runs statements beside a table of each kind.
func runPricing(body string) string {
	text := func(name string) udr.Field { return field(name, udr.StringType) }
	tiers := loadTable("tiers", table.Settings{Keys: []string{"plan"}, Tiers: &table.Tiers{UpTo: "up_to", UnitPrice: "price"}},
		"plan,up_to,price\npro,10,2\npro,,0.5\n", text("plan"), optional("up_to", udr.IntType), field("price", udr.DecimalType))
	bands := loadTable("bands", table.Settings{Keys: []string{"plan"}, Bands: &table.Bands{Days: "days", From: "from", To: "to"}},
		"plan,days,from,to,band\npro,Mon-Fri,8:00,18:00,peak\npro,Other,,,quiet\n", text("plan"), text("days"), text("from"), text("to"), text("band"))
	caps := loadTable("caps", table.Settings{Keys: []string{"plan"}}, "plan,cap\npro,\nlite,5\n", text("plan"), optional("cap", udr.DecimalType))
	return strings.Join(runWith("func consume(call Asterisk) { "+body+" }\nfunc band(p bandsPiece) string { return p.row.band }", tiers, bands, caps), "; ")
}

func TestPricesInAScript(t *testing.T) {
	const fault = "SCRIPT_FAULT rate.weir:1: "
	for body, want := range map[string]string{
		`p, ok := tiers.graduated("pro", 12); debug(p, ok)`:                 "21 true",
		`p, ok := tiers.volume("pro", decimal(10.1)); debug(p, ok)`:         "5.05 true",
		`p, ok := tiers.volume("none", 1); debug(ok)`:                       "false",
		`p, _ := tiers.volume("none", 1)`:                                   fault + "the table tiers has no tiers",
		`p, ok := tiers.volume("none", 1); debug(p)`:                        fault + "the table tiers has no tiers",
		`p, _ := tiers.volume("pro", 1); debug(p)`:                          "2",
		`p, ok := tiers.graduated("pro", -1)`:                               fault + "the quantity is -1",
		`p, ok := tiers.graduated("pro", 1.5)`:                              "/flows/rate.weir:1:63: a quantity is an int or a decimal, and this is of type float",
		`p, ok := tiers.graduated("pro", call)`:                             "/flows/rate.weir:1:63: a quantity is an int or a decimal",
		`p := tiers.graduated("pro", 1)`:                                    "/flows/rate.weir:1:36: tiers.graduated gives two results",
		`p, ok := tiers.lookup("pro")`:                                      `/flows/rate.weir:1:46: the table tiers has no method "lookup"; use graduated or volume`,
		`b, ok := bands.at("pro", call.start, "Asia/Tokyo"); debug(b.band)`: "peak",
		`b, ok := bands.at("none", call.start, "UTC"); x := b.band`:         fault + "the lookup found no row",
		`b, ok := bands.at("pro", call.start, "Mars")`:                      `/flows/rate.weir:1:68: unknown time zone "Mars"`,
		`all, _ := bands.split("pro", call.start, 30000, "UTC"); for _, p := range all { debug(band(p), p.start, p.seconds) }`: "quiet 2026-03-26T00:00:00Z 28800; peak 2026-03-26T08:00:00Z 1200",
		`all, _ := bands.split("pro", call.start, 9, "UTC"); all[0].seconds++; debug(all[0].seconds)`:                          "10",
		`all, ok := bands.split("pro", call.start, 0, "UTC"); debug(len(all), ok)`:                                             "0 true",
		`all, _ := bands.split("none", call.start, 1, "UTC")`:                                                                  fault + "the table bands has no bands",
		`all, _ := bands.split("pro", call.start, -1, "UTC")`:                                                                  fault + "a call cannot last -1 seconds",
		`all, _ := bands.split("pro", call.start, 1<<62, "UTC")`:                                                               fault + errTimeOutOfRange.Error(),
		`all, _ := bands.split("pro", call.start, 1<<37, "UTC")`:                                                               fault + errTooManySteps.Error(),
		`debug(billedSeconds(0, 30, 6), billedSeconds(1, 30, 6), billedSeconds(31, 30, 6), billedSeconds(61, 60, 60))`:         "0 30 36 120",
		`x := billedSeconds(0, 30, 0)`:                                                                                         fault + "30/0 are no increments",
		`x := billedSeconds(1, -1, 1)`:                                                                                         fault + "-1/1 are no increments",
		`x := billedSeconds(-1, 1, 1)`:                                                                                         fault + "a call cannot last -1 seconds",
		`x := billedSeconds(1<<63-1, 2, 2)`:                                                                                    fault + errIntOverflow.Error(),
		`debug(packagePrice(201, 100, 100, 5))`:                                                                                "10",
		`debug(packagePrice(decimal(1000.0000000000000000001), 1000, 0, 5))`:                                                   "10",
		`x := packagePrice(-1, 100, 0, 5)`:                                                                                     fault + "the quantity is -1",
		`x := packagePrice(1, 0, 0, 5)`:                                                                                        fault + "the size of a package must be above 0",
		`x := packagePrice(1, 1, -1, 5)`:                                                                                       fault + "the free units must be 0 or more",
		`for _, plan := range []string{"pro", "lite"} { row, _ := caps.lookup(plan); debug(clampCharge(9, 1, row.cap)) }`:      "9; 5",
		`x := clampCharge(1, 3, 2)`:                                                                                            fault + "the minimum 3 is above the cap 2",
		`x := clampCharge(-1, 0, 2)`:                                                                                           fault + "the charge is -1",
	} {
		got := runPricing(body)
		isError := strings.Contains(want, "rate.weir")
		if got != want && (!isError || !strings.HasPrefix(got, want)) {
			t.Errorf("%s:\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestIncrementsPackagesAndLimitsAreAsIfCountedOut(t *testing.T) {
	hundredths := func(n int64) udr.Decimal { return udecimal.MustFromInt64(n, 2) }
	rapid.Check(t, func(t *rapid.T) {
		used := rapid.Int64Range(0, 400).Draw(t, "used")
		first := rapid.Int64Range(0, 90).Draw(t, "first")
		step := rapid.Int64Range(1, 90).Draw(t, "step")
		covered, steps := first, int64(0)
		for ; covered < used; covered += step {
			steps++
		}
		billed := covered
		if used == 0 {
			billed = 0
		}
		clamped := first
		for clamped < used && clamped < first+step {
			clamped++
		}
		packages := must(startedPackages(hundredths(used), hundredths(step), hundredths(first)))
		charge := must(clampCharge(hundredths(used), hundredths(first), money(hundredths(first+step).String())))
		got := fmt.Sprint(must(billedSeconds(used, first, step)), packages, charge)
		if want := fmt.Sprint(billed, steps, hundredths(clamped)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
