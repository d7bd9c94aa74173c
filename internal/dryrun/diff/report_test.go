package diff_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/dryrun/diff"
	"github.com/weir/weir/pkg/udr"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// call has a type of its own each time, as the two versions of a workflow do.
func call(line int64, account, charge string) *udr.Record {
	r := udr.New(must(udr.RecordType("Call",
		udr.Field{Name: "account", Type: udr.StringType}, udr.Field{Name: "seconds", Type: udr.IntType},
		udr.Field{Name: "charge", Type: must(udr.FixedDecimalType(4))})))
	r.Put(0, udr.StringValue(account))
	r.Put(1, udr.IntValue(60))
	r.Put(2, must(udr.DecimalValue(udecimal.MustParse(charge))))
	r.Origin = udr.Origin{Source: "a.csv", Line: line}
	return r
}

var pairs = [][2]*udr.Record{
	{call(1, "quiet", "0.1"), call(1, "quiet", "0.10")},
	{call(2, "sales", "0.1"), call(2, "sales", "0.3")},
	{call(3, "sales", "0.2"), call(3, "", "0.2")},
	{nil, call(4, "sales", "1")},
	{call(5, "help\x1b", "0.05"), nil},
}

func reportOf(pairs [][2]*udr.Record) *diff.Report {
	report := &diff.Report{By: "account", SampleSize: 3}
	for _, pair := range pairs {
		report.Add("write", pair[0], pair[1])
	}
	return report
}

func TestTextShowsCountsTotalsGroupsAndASample(t *testing.T) {
	want := `write: 1 added, 1 removed, 2 changed, 1 unchanged

  total    before   after   change
  charge   0.4500  1.6000  +1.1500
  seconds     240     240        0

  account     added  removed  changed   charge  seconds
  sales           1        0        2  +1.0000        0
  ""              0        0        1  +0.2000      +60
  "help\x1b"      0        1        0  -0.0500      -60

  changed  a.csv:2  charge: 0.1000 -> 0.3000
  changed  a.csv:3  account: sales -> ""
  added    a.csv:4  account: sales, seconds: 60, charge: 1.0000
  and 1 more
`
	if got := reportOf(pairs).Text(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPartsMergeIntoTheWholeAlsoThroughJSON(t *testing.T) {
	want := string(must(json.Marshal(reportOf(pairs))))
	if !strings.Contains(want, `"charge":{"after":"1.6000","before":"0.4500","change":"1.1500","places":4}`) {
		t.Errorf("the total is missing from %s", want)
	}
	for cut := range pairs {
		merged, rest := reportOf(pairs[:cut]), new(diff.Report)
		if err := json.Unmarshal(must(json.Marshal(reportOf(pairs[cut:]))), rest); err != nil {
			t.Fatal(err)
		}
		merged.Merge(rest)
		if string(must(json.Marshal(merged))) != want {
			t.Errorf("cut at %d: got %s, want %s", cut, must(json.Marshal(merged)), want)
		}
	}
}

func TestTotalsAreExactBeyondWhatARecordHolds(t *testing.T) {
	report := new(diff.Report)
	for range 100 {
		report.Add("write", nil, call(1, "", "9999999999999999999999999999999999.0001"))
	}
	if got := report.Outputs["write"].Totals["charge"].Change().String(); got != "999999999999999999999999999999999900.01" {
		t.Errorf("got %s", got)
	}
}

func TestNestedFieldsAreComparedByName(t *testing.T) {
	record := func(extra string, leg int64, tag string) *udr.Record {
		inner := udr.New(must(udr.RecordType("Leg", udr.Field{Name: "n", Type: udr.IntType})))
		inner.Put(0, udr.IntValue(leg))
		tags := new(udr.Map)
		tags.Set(udr.StringValue(tag), udr.IntValue(1))
		r := udr.New(must(udr.RecordType("Call",
			udr.Field{Name: "first", Type: inner.Type()}, udr.Field{Name: "legs", Type: udr.ListType(inner.Type())},
			udr.Field{Name: "tags", Type: must(udr.MapType(udr.StringType, udr.IntType))},
			udr.Field{Name: "ratio", Type: udr.FloatType}, udr.Field{Name: extra, Type: udr.BoolType})))
		r.Put(0, udr.RecordValue(inner))
		r.Put(1, udr.ListValue([]udr.Value{udr.RecordValue(inner)}))
		r.Put(2, udr.MapValue(tags))
		r.Put(3, udr.FloatValue(math.NaN()))
		r.Origin.Source = "a"
		return r
	}
	report := &diff.Report{SampleSize: 1}
	report.Add("sql", record("old", 1, "x"), record("old", 1, "x"))
	report.Add("sql", record("old", 1, "x"), record("new", 2, "y"))
	for _, want := range []string{
		"1 changed, 1 unchanged", "first.n       2      3      +1",
		"first.n: 1 -> 2, legs.0.n: 1 -> 2, tags.y: (absent) -> 1, tags.x: 1 -> (absent), new: (absent) -> false, old: false -> (absent)\n",
	} {
		if !strings.Contains(report.Text(), want) {
			t.Errorf("%q is missing from\n%s", want, report.Text())
		}
	}
}

func TestAMisspeltGroupIsRefused(t *testing.T) {
	types := []*udr.Type{pairs[0][0].Type()}
	if err := (&diff.Report{By: "acount"}).CheckBy(types); fmt.Sprint(err) != `no output has the field "acount"; did you mean "account"?` {
		t.Errorf("got %v", err)
	}
	if err := (&diff.Report{By: "account"}).CheckBy(types); err != nil {
		t.Error(err)
	}
}
