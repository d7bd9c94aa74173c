package table_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/udr"
)

// rateOf returns that of a row, or "" if there is none.
func rateOf(row *udr.Record) string {
	if row == nil {
		return ""
	}
	return formattest.Must(row.Get("rate")).String()
}

func day(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }

func TestTheLongestOriginOfTheLongestPrefixWins(t *testing.T) {
	rates := load(t, table.Settings{PrefixSeparators: ";"}, "prefix,origin,rate\n44,,1\n44,1,2\n44,+33; 350-352,3\n44,336,4\n447,33,5\n")
	for _, c := range []struct{ callee, caller, want string }{
		{"442079460555", "4930123456789", "1"},
		{"442079460555", "12125550100", "2"},
		{"442079460555", "+33 1 23 45 67 89", "3"},
		{"+442079460555", "351212345678", "3"},
		{"442079460555", "33612345678", "4"},
		{"442079460555", "", "1"},
		{"442079460555", "anonymous", "1"},
		{"442079460555", "102", "1"}, // an extension is not North America
		{"447700900123", "33612345678", "5"},
		{"447700900123", "12125550100", ""}, // and not the price of a fixed line
		{"447700900123", "", ""},
	} {
		if got := rateOf(rates.LookupFrom(new(arena.Arena), nil, c.callee, c.caller, time.Time{})); got != c.want {
			t.Errorf("%s from %q: got the rate %q, want %q", c.callee, c.caller, got, c.want)
		}
	}
	var records arena.Arena
	allocations := testing.AllocsPerRun(100, func() {
		records.Reset()
		rates.LookupFrom(&records, nil, "442079460555", "33612345678", time.Time{})
	})
	if allocations != 0 {
		t.Errorf("%v allocations for each lookup", allocations)
	}
}

func TestAnOriginThatCannotWorkIsRefused(t *testing.T) {
	for rows, want := range map[string]string{
		"44,33,1\n44,+33,2": `3: line 2 and line 3 overlap for prefix "44" and origin "33"…`,
		"44,,1\n44,,2":      `3: line 2 and line 3 overlap for prefix "44" and origin ""…`,
		"44,EEA,1":          `2: origin: "EEA" is not a prefix…`,
		"44,,1\n44,0033,2":  `3: the prefix "0033" starts with 00, but "44" on line 2 does not…`,
	} {
		err := newTable("prefix,origin,rate", table.Settings{}).Load([]byte("prefix,origin,rate\n" + rows))
		if !formattest.Matches(fmt.Sprint(err), "rates.csv:"+want) {
			t.Errorf("%q: got %v, want %s", rows, err, want)
		}
	}
}

func TestLookupByOriginAgreesWithTryingEveryRow(t *testing.T) {
	type row struct {
		Customer, Prefix, Origin string
		Day                      int
	}
	rows := rapid.Custom(func(t *rapid.T) row {
		return row{
			rapid.SampledFrom([]string{"a", "b"}).Draw(t, "customer"), rapid.StringMatching("4[47]{0,2}").Draw(t, "prefix"),
			rapid.StringMatching("[13]{0,2}").Draw(t, "origin"), rapid.IntRange(1, 4).Draw(t, "day"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		deck := rapid.SliceOfNDistinct(rows, 1, 60, rapid.ID).Draw(t, "deck")
		content := "customer,prefix,origin,from,rate\n"
		for i, r := range deck {
			content += fmt.Sprintf("%s,%s,%s,2026-01-0%d,%d\n", r.Customer, r.Prefix, r.Origin, r.Day, i+1)
		}
		rates := load(t, table.Settings{}, content)
		for _, call := range rapid.SliceOfN(rows, 20, 80).Draw(t, "calls") {
			competes := func(r row) bool {
				return r.Customer == call.Customer && strings.HasPrefix(call.Prefix, r.Prefix) && r.Day <= call.Day
			}
			longest := 0
			for _, r := range deck {
				if competes(r) {
					longest = max(longest, len(r.Prefix))
				}
			}
			var best row
			want := ""
			for i, r := range deck {
				better := want == "" || len(r.Origin) > len(best.Origin) || r.Origin == best.Origin && r.Day > best.Day
				if competes(r) && len(r.Prefix) == longest && strings.HasPrefix(call.Origin, r.Origin) && better {
					best = r
					want = strconv.Itoa(i + 1)
				}
			}
			keys := []udr.Value{udr.StringValue(call.Customer)}
			if got := rateOf(rates.LookupFrom(new(arena.Arena), keys, call.Prefix+subscriber, call.Origin+subscriber, day(call.Day))); got != want {
				t.Fatalf("%v: got the rate %q, want %q", call, got, want)
			}
			args := append(keys, udr.StringValue(call.Prefix+subscriber), udr.StringValue(call.Origin+subscriber), udr.TimeValue(day(call.Day)))
			if got := rateOf(lookupColumns(rates, [][]udr.Value{args})[0]); got != want {
				t.Fatalf("%v: got the rate %q in columns, want %q", call, got, want)
			}
		}
	})
}
