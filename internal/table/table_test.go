package table_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/record/column"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/udr"
)

var columns = map[string]udr.Field{
	"customer": {Type: udr.StringType},
	"plan":     {Type: udr.IntType},
	"prefix":   {Type: udr.StringType},
	"area":     {Type: udr.StringType},
	"origin":   {Type: udr.StringType},
	"rate":     {Type: formattest.Money},
	"from":     {Type: udr.TimeType, Optional: true},
	"to":       {Type: udr.TimeType, Optional: true},
}

func TestMain(m *testing.M) { formattest.Main(m) }

func rowType(names string) *udr.Type {
	var fields []udr.Field
	for name := range strings.SplitSeq(names, ",") {
		field := columns[name]
		field.Name = name
		fields = append(fields, field)
	}
	return formattest.Must(udr.RecordType("Rate", fields...))
}

// newTable gives each of the named columns the part that its name suggests.
func newTable(names string, settings table.Settings) *table.Table {
	settings.File = cmp.Or(settings.File, "rates.csv")
	for name := range strings.SplitSeq(names, ",") {
		switch name {
		case "customer", "plan":
			settings.Keys = append(settings.Keys, name)
		case "prefix":
			settings.Prefix = name
		case "area":
			settings.AreaCode = name
		case "origin":
			settings.Origin = name
		case "from":
			settings.ValidFrom = name
		case "to":
			settings.ValidTo = name
		}
	}
	if settings.Format.NewDecoder == nil {
		settings.Format = csv.Format
	}
	return formattest.Must(table.New("rates", rowType(names), settings))
}

// load makes a table of the columns that content's first line names.
func load(t formattest.T, settings table.Settings, content string) *table.Table {
	t.Helper()
	header, _, _ := strings.Cut(content, "\n")
	rates := newTable(header, settings)
	if err := rates.Load([]byte(content)); err != nil {
		t.Fatalf("Load: %v", err)
	}
	return rates
}

// expect looks up a whole number that starts with some digits, at a time in UTC. The rate "" means no row.
func expect(t *testing.T, rates *table.Table, start, at, want string, keys ...udr.Value) {
	t.Helper()
	expectExactly(t, rates, start+subscriber, at, want, keys...)
}

// subscriber makes any prefix a whole number, and continues none that the tests have.
const subscriber = "8888888888"

func expectExactly(t *testing.T, rates *table.Table, number, at, want string, keys ...udr.Value) {
	t.Helper()
	moment, _ := time.Parse(time.DateTime, at)
	got := ""
	if row := rates.Lookup(new(arena.Arena), keys, number, moment); row != nil {
		got = formattest.Must(row.Get("rate")).String()
	}
	if got != want {
		t.Errorf("%v %s at %s: got rate %q, want %q", keys, number, at, got, want)
	}
}

func TestTheLongestPrefixWins(t *testing.T) {
	rates := load(t, table.Settings{}, "prefix,rate\n44770,3\n44,1\n447,2\n*72,4\n020,5\n")
	for number, want := range map[string]string{
		"4420": "1", "44": "1", "4477": "2", "447700": "3", "+447700": "3", "44x7": "", "*721": "4", "0207": "5", "4": "", "20": "", "": "", "\xff": "",
	} {
		expect(t, rates, number, "", want)
	}
}

func TestKeysMatchExactly(t *testing.T) {
	rates := load(t, table.Settings{}, "customer,plan,prefix,rate\nacme,1,44,1\nacme,2,44,2\nAcme,1,447,3\n")
	expect(t, rates, "447", "", "1", udr.StringValue("acme"), udr.IntValue(1))
	expect(t, rates, "447", "", "2", udr.StringValue("acme"), udr.IntValue(2))
	expect(t, rates, "442", "", "", udr.StringValue("Acme"), udr.IntValue(1))
	expect(t, rates, "447", "", "", udr.Value{}, udr.IntValue(1))
	expect(t, load(t, table.Settings{}, "plan,rate\n1,5\n"), "ignored", "", "5", udr.IntValue(1))
}

func TestOnlyRowsInForceCompete(t *testing.T) {
	rates := load(t, table.Settings{}, "prefix,from,to,rate\n44,,,1\n447,2026-03-01,2026-03-10 12:00,2\n447,2026-04-01,,3\n")
	expect(t, rates, "447", "2026-02-28 23:59:59", "1")
	expect(t, rates, "447", "2026-03-01 00:00:00", "2")
	expect(t, rates, "447", "2026-03-10 11:59:59", "2")
	expect(t, rates, "447", "2026-03-10 12:00:00", "1")
	expect(t, rates, "447", "2099-01-01 00:00:00", "3")
}

func TestALastDayIsIncludedInTheTablesZone(t *testing.T) {
	london := table.Settings{ReadOptions: format.ReadOptions{Timezone: "Europe/London"}}
	rates := load(t, london, "from,to,rate\n,2026-03-29,1\n2026-03-30,,2\n") // that day has 23 hours
	expect(t, rates, "", "2026-03-29 22:59:59", "1")
	expect(t, rates, "", "2026-03-29 23:00:00", "2")
}

func TestWithNoEndsTheLatestRowIsInForce(t *testing.T) {
	rates := load(t, table.Settings{}, "prefix,from,rate\n44,2026-03-01,3\n44,2026-01-01,1\n44,2026-02-01,2\n")
	expect(t, rates, "44", "2025-12-31 23:59:59", "")
	expect(t, rates, "44", "2026-01-31 23:59:59", "1")
	expect(t, rates, "44", "2026-02-01 00:00:00", "2")
	expect(t, rates, "44", "2030-01-01 00:00:00", "3")
}

func TestMistakesAreReportedTogetherWithAUsableTable(t *testing.T) {
	settings := table.Settings{Keys: []string{"custmer", "rate"}, Prefix: "plan", ValidFrom: "since", ReadOptions: format.ReadOptions{Timezone: "Mars"}}
	settings.Format = csv.Format
	rates, err := table.New("rates", rowType("customer,plan,rate"), settings)
	want := `keys.0: the table has no column "custmer"; did you mean "customer"?` + "\nkeys.1: declare the column rate as string, int…\n" +
		"prefix: declare the column plan as string…\nvalid_from: the table has no column \"since\"…\ntimezone: …"
	if !formattest.Matches(fmt.Sprint(err), want) {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
	if rates.Keys()[0].Name != "customer" || !rates.HasPrefix() || !rates.HasValidity() || rates.Lookup(new(arena.Arena), nil, "44", time.Time{}) != nil {
		t.Error("the table should still say how it is looked up, and have no rows")
	}
}

func TestLookupAgreesWithTryingEveryRow(t *testing.T) {
	type row struct {
		Customer, Prefix string
		Day              int
	}
	customer, digits := rapid.SampledFrom([]string{"a", "ab"}), rapid.StringMatching("[#*]?[159][0159]{0,2}")
	rows := rapid.Custom(func(t *rapid.T) row {
		return row{customer.Draw(t, "customer"), digits.Draw(t, "prefix"), rapid.IntRange(1, 4).Draw(t, "day")}
	})
	rapid.Check(t, func(t *rapid.T) {
		deck, content := rapid.SliceOfNDistinct(rows, 1, 200, rapid.ID).Draw(t, "deck"), "customer,prefix,from,rate\n"
		for i, r := range deck {
			content += fmt.Sprintf("%s,%s,2026-01-0%d,%d\n", r.Customer, r.Prefix, r.Day, i+1)
		}
		rates := load(t, table.Settings{}, content)
		calls := rapid.SliceOfN(rows, 20, 150).Draw(t, "calls")
		var args [][]udr.Value
		for _, call := range calls {
			args = append(args, []udr.Value{udr.StringValue(call.Customer), udr.StringValue(call.Prefix + subscriber), udr.TimeValue(day(call.Day))})
		}
		together := lookupColumns(rates, args)
		for n, call := range calls {
			var best row
			var want, got string
			for i, r := range deck {
				if r.Customer == call.Customer && strings.HasPrefix(call.Prefix, r.Prefix) && r.Day <= call.Day &&
					(len(r.Prefix) > len(best.Prefix) || r.Prefix == best.Prefix && r.Day > best.Day) {
					best, want = r, strconv.Itoa(i+1)
				}
			}
			if found := rates.Lookup(new(arena.Arena), []udr.Value{udr.StringValue(call.Customer)}, call.Prefix+subscriber, time.Date(2026, 1, call.Day, 0, 0, 0, 0, time.UTC)); found != nil {
				got = found.At(3).String()
			}
			if got != want || want == "" && together[n] != nil || want != "" && together[n].At(3).String() != want {
				t.Fatalf("%v: got the rate %q, and in columns %v, want %q", call, got, together[n], want)
			}
		}
	})
}

// lookupColumns makes some lookups at once, given the arguments of each.
func lookupColumns(rates *table.Table, args [][]udr.Value) (found []*udr.Record) {
	pool := new(column.Pool)
	var vectors []*column.Vector
	for i, first := range args[0] {
		v := pool.Vector(map[udr.Kind]*udr.Type{udr.KindString: udr.StringType, udr.KindTime: udr.TimeType}[first.Kind()], len(args))
		for row := range args {
			v.Set(int32(row), args[row][i])
		}
		vectors = append(vectors, v)
	}
	rows := rates.LookupColumns(pool, vectors, pool.All(len(args)))
	for row := range args {
		found = append(found, rows.Value(int32(row)).Record())
	}
	return found
}

func TestLookupAllocatesNothing(t *testing.T) {
	rates, keys := load(t, table.Settings{}, "customer,prefix,from,rate\nacme,44,,1\n"), []udr.Value{udr.StringValue("acme")}
	var records arena.Arena
	if n := testing.AllocsPerRun(100, func() { records.Reset(); rates.Lookup(&records, keys, "442079460555", time.Time{}) }); n != 0 {
		t.Errorf("%v allocations for each lookup", n)
	}
}

func largeDeck() (content []byte, numbers []string) {
	random, taken := rand.New(rand.NewPCG(1, 0)), map[string]bool{}
	content = []byte("prefix,rate\n")
	for len(taken) < 20_000 {
		number := strconv.FormatInt(330_000_000_000+random.Int64N(160_000_000_000), 10)
		if prefix := number[:2+random.IntN(7)]; !taken[prefix] {
			taken[prefix] = true
			numbers = append(numbers, number)
			content = append(content, prefix+",0.0123\n"...)
		}
	}
	return content, numbers
}

func BenchmarkLookup(b *testing.B) {
	content, numbers := largeDeck()
	rates := load(b, table.Settings{}, string(content))
	var records arena.Arena
	for i := 0; b.Loop(); i++ {
		records.Reset()
		rates.Lookup(&records, nil, numbers[i%len(numbers)], time.Time{})
	}
}

func BenchmarkLoad(b *testing.B) {
	content, _ := largeDeck()
	for b.Loop() {
		load(b, table.Settings{}, string(content))
	}
}
