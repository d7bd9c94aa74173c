package csv_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

var ratedCall = formattest.Record(
	formattest.Must(udr.RecordType("RatedCall",
		udr.Field{Name: "id", Type: udr.StringType},
		udr.Field{Name: "account", Type: udr.StringType},
		udr.Field{Name: "caller", Type: udr.StringType},
		udr.Field{Name: "callee", Type: udr.StringType},
		udr.Field{Name: "start_utc", Type: udr.TimeType},
		udr.Field{Name: "billed_seconds", Type: udr.IntType},
		udr.Field{Name: "destination", Type: udr.StringType},
		udr.Field{Name: "charge", Type: formattest.Money},
	)),
	udr.StringValue("1774483200.123456"), udr.StringValue("acct-0007"), udr.StringValue("02079460123"), udr.StringValue("331555001990"),
	udr.TimeValue(time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)), udr.IntValue(120), udr.StringValue("Zone 33-1234"), formattest.Decimal("0.0240"),
)

func encode(r *udr.Record, o format.WriteOptions) (string, error) {
	encoder := formattest.Must(csv.Format.NewEncoder(r.Type(), o))
	row, err := encoder.Append(nil, r)
	return string(formattest.Must(encoder.Begin(nil))) + string(row), err
}

func TestRecordsAreWrittenUnderAHeader(t *testing.T) {
	got, err := encode(ratedCall, format.WriteOptions{})
	want := "id,account,caller,callee,start_utc,billed_seconds,destination,charge\n" +
		"1774483200.123456,acct-0007,02079460123,331555001990,2026-03-26T00:00:00Z,120,Zone 33-1234,0.0240\n"
	if got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestQuotesAreWrittenOnlyWhereNeeded(t *testing.T) {
	for _, c := range []struct{ separator, id, want string }{
		{",", " a;b ", " a;b ,2.0000,\n"},
		{";", "a;b", "\"a;b\";2.0000;\n"},
		{",", `a"b`, "\"a\"\"b\",2.0000,\n"},
		{",", "a\nb", "\"a\nb\",2.0000,\n"},
		{".", "a", "a.\"2.0000\".\n"},
	} {
		got, err := encode(formattest.Record(usage, udr.StringValue(c.id), formattest.Decimal("2")), format.WriteOptions{Separator: c.separator, NoHeader: true})
		if got != c.want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}

func TestTextIsKeptFromBeingRunAsAFormula(t *testing.T) {
	for id, want := range map[string]string{"=1+1": "'=1+1", "+44": "'+44", " @x": "' @x", "-a,b": `"'-a,b"`, "a=b": "a=b", "": ""} {
		got, err := encode(formattest.Record(usage, udr.StringValue(id), formattest.Decimal("-2")), format.WriteOptions{NoHeader: true, EscapeFormulas: new(true)})
		if got != want+",-2.0000,\n" || err != nil {
			t.Errorf("%q: got %q, %v", id, got, err)
		}
	}
}

func TestOnlyFormulasAreEscapedUnlessThatIsSet(t *testing.T) {
	for id, want := range map[string]string{"=1+1": "'=1+1", "+447700900123": "+447700900123", "-5.5": "-5.5", "-": "-", "-1+cmd": "'-1+cmd", "\t=1": "'\t=1"} {
		record := formattest.Record(usage, udr.StringValue(id), formattest.Decimal("1"))
		byDefault, err := encode(record, format.WriteOptions{NoHeader: true})
		off, offErr := encode(record, format.WriteOptions{NoHeader: true, EscapeFormulas: new(false)})
		if byDefault != want+",1.0000,\n" || off != id+",1.0000,\n" || errors.Join(err, offErr) != nil {
			t.Errorf("%q: got %q and %q, %v, %v", id, byDefault, off, err, offErr)
		}
	}
}

func TestAnAmountIsNotRoundedToFit(t *testing.T) {
	got, err := encode(formattest.Record(usage, udr.StringValue("m"), formattest.Decimal("0.00005")), format.WriteOptions{NoHeader: true})
	if got != "" || !formattest.Matches(fmt.Sprint(err), "amount: 0.00005 has more than 4 decimal places…") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestANestedRecordHasColumnsOfItsOwn(t *testing.T) {
	call := formattest.Must(udr.RecordType("Call", udr.Field{Name: "to", Type: udr.StringType}, udr.Field{Name: "seconds", Type: udr.IntType}))
	pair := formattest.Must(udr.RecordType("Pair", udr.Field{Name: "a", Type: call, Optional: true}, udr.Field{Name: "b", Type: call, Optional: true}))
	b := udr.RecordValue(formattest.Record(call, udr.StringValue("x,y"), udr.IntValue(7)))
	got, err := encode(formattest.Record(pair, udr.Value{}, b), format.WriteOptions{})
	if want := "a.to,a.seconds,b.to,b.seconds\n,,\"x,y\",7\n"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestANestedTypeIsAMistake(t *testing.T) {
	nested := formattest.Must(udr.RecordType("Bill", udr.Field{Name: "items", Type: udr.ListType(usage)}))
	_, writeErr := csv.Format.NewEncoder(nested, format.WriteOptions{})
	_, readErr := csv.Format.NewDecoder(nested, options{})
	for _, err := range []error{writeErr, readErr} {
		if !formattest.Matches(fmt.Sprint(err), "…cannot hold Bill.items, which is a list…") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	// A row of these can look blank.
	words := formattest.Must(udr.RecordType("Words", udr.Field{Name: "x", Type: udr.StringType}, udr.Field{Name: "y", Type: udr.IntType, Optional: true}))
	for _, typ := range []*udr.Type{formattest.Scalars, words} {
		rapid.Check(t, func(t *rapid.T) {
			formattest.CheckRoundTrip(t, csv.Format, typ, rapid.SampledFrom([]string{",", ";", "tab", ":", " "}).Draw(t, "separator"))
		})
	}
}

func BenchmarkAppend(b *testing.B) {
	encoder, row := formattest.Must(csv.Format.NewEncoder(ratedCall.Type(), format.WriteOptions{})), []byte(nil)
	b.ReportAllocs()
	for b.Loop() {
		row, _ = encoder.Append(row[:0], ratedCall)
	}
}
