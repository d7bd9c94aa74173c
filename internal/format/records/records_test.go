package records_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) { formattest.Main(m) }

var payments = formattest.Compile(delimited.Kind, `
records:
  Head:
    role: header
    fields: {kind: {value: H}, bank: string, number: {type: int, digits: 3, fill: sequence}}
  Batch:
    role: parent
    fields: {kind: {value: B}, account: string}
  Entry:
    carry: {Head: bank, Batch: account}
    fields: {kind: {value: E}, side: string, amount: decimal(2), day: int?}
  BatchEnd:
    role: trailer
    of: Batch
    carry: {Batch: account}
    fields:
      kind: {value: S}
      entries: {type: int, counts: Entry}
      debits: {type: decimal(2), sums: Entry.amount, where: {side: D}}
  End:
    role: trailer
    fields:
      kind: {value: T}
      rows: {type: int, counts: [Head, Batch, Entry, BatchEnd, End]}
      hash: {type: decimal(2), sums: Entry.amount, modulo: 10}
      number: {type: int, digits: 2, fill: sequence}
`)

const paymentFile = "H,bank,007\nB,a\nE,D,1.50,1\nE,C,4.00,\nS,2,1.50\nB,b\nE,D,7.25,\nS,1,7.25\nT,9,2.75,07\n"

// flat has no parents, so a row of no known type can go to ECS.
var flat = formattest.Compile(delimited.Kind, `
records:
  Call: {fields: {kind: {value: [C, V]}, seconds: int}}
  Text: {route: texts, fields: {kind: {value: M}, parts: int}}
  Data: {fields: {kind: {value: G}, octets: int}}
`)

func TestFramingIsCheckedAndHandsItsFieldsDown(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, payments, paymentFile),
		`3: Entry{bank: "bank", account: "a", kind: "E", side: "D", amount: 1.5, day: 1}`,
		`4: Entry{bank: "bank", account: "a", kind: "E", side: "C", amount: 4}`,
		`7: Entry{bank: "bank", account: "b", kind: "E", side: "D", amount: 7.25}`)
}

func TestJoinedFilesAreEachChecked(t *testing.T) {
	got := formattest.ReadChecked(t, payments, paymentFile+strings.Replace(paymentFile, "bank", "other\xa5", 1))
	formattest.Expect(t, got, "3: …", "4: …", "7: …", `12: Entry{bank: "other\xa5"…`, "13: …", "16: …")
}

func TestAFileThatDisagreesWithItsFramingFails(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"S,2,", "S,3,", "line 5: BatchEnd.entries is 3, but the rows come to 2"},
		{"1.50,1", "1.51,1", "line 5: BatchEnd.debits is 1.5, but the rows come to 1.51"},
		{"4.00", "4.10", "line 9: End.hash is 2.75, but the rows come to 2.85"},
		{"1.50,1", "x,1", "line 5: BatchEnd.debits is 1.5, but the rows come to 0; some rows could not be read (1, the last at offset 15)…"},
		{"T,9,2.75,07\n", "", "line 9: expected the trailer End before the end of the file…"},
		{"S,1,7.25\nT,9,2.75,07\n", "", "line 8: expected BatchEnd to end the group of Batch before the end of the file"},
		{"S,2,1.50\n", "", "line 5: expected BatchEnd to end the group of Batch before this Batch row"},
		{"S,1,7.25\n", "", "line 8: expected BatchEnd to end the group of Batch before the trailer"},
		{"H,bank,007\n", "", "line 1: expected the header Head but found Batch"},
		{"H,", "Payments\nH,", `line 1: …but found "Payments"; if the line is a title, set skip_lines`},
		{"B,b\n", "", "line 6: there is no sound Batch row above this Entry row"},
		{"B,b\n", "H,x,1\n", "line 6: expected the trailer End before another Head row…"},
		{"B,b\n", "B,b,c\n", "line 6: in the parent Batch: expected 2 columns but found 3…"},
		{"B,b\n", "8,b\n", `line 6: expected a row of Head (kind H), Batch (kind B), …but found "8,b"`},
		{",07\n", ",07\nB,c\n", "line 10: Batch follows the trailer"},
		{paymentFile, "", "line 1: expected the trailer…"},
	} {
		got := formattest.ReadChecked(t, payments, strings.Replace(paymentFile, c.old, c.new, 1))
		formattest.Expect(t, got[len(got)-1:], "failed: "+c.want)
	}
}

func TestABadRowStillCountsTowardsItsTrailer(t *testing.T) {
	got := formattest.ReadChecked(t, payments, strings.Replace(paymentFile, "1.50,1", "1.50,first", 1))
	formattest.Expect(t, got, `3: BAD_RECORD: day: "first" is not a whole number`, "4: Entry{…", "7: Entry{…")

	got[0].Bytes = "E,D,1.50,1\n"
	formattest.Expect(t, formattest.Replay(formattest.Decoder(payments), got[0]), `3: Entry{bank: "bank", account: "a", …day: 1}`)
}

func TestEachTypeOfDataHasARoute(t *testing.T) {
	if got := fmt.Sprint(formattest.Decoder(flat).Routes()); got != "[{out Call} {texts Text} {Data Data}]" {
		t.Errorf("got %s", got)
	}
	formattest.Expect(t, formattest.ReadChecked(t, flat, "M,2\nX,1\nV,60\nG,9\n"),
		`1: Text{kind: "M", parts: 2}`, "2: BAD_RECORD: expected a row of Call (kind C or V), …", `3: Call{kind: "V", seconds: 60}`, "4: Data{…")
}

func TestFramingCanBeShown(t *testing.T) {
	got := formattest.Read(formattest.NewDecoder(t, payments, nil, format.ReadOptions{Framing: true}), paymentFile)
	formattest.Expect(t, got, `1: Head{kind: "H", bank: "bank", number: 7}`, "2: Batch…", "3: …", "4: …", "5: BatchEnd…", "6: …", "7: …", "8: …", "9: End…")
}

func TestAHeaderWithNoKeyIsTheFirstRow(t *testing.T) {
	f := formattest.Compile(delimited.Kind, "records: {Head: {role: header, fields: {n: int}}, Row: {carry: {Head: n}, fields: {m: int}}}")
	formattest.Expect(t, formattest.ReadChecked(t, f, "1\n2\n3\n"), "2: Row{n: 1, m: 2}", "3: Row{n: 1, m: 3}")
}

func TestFramingIsWrittenFromTheRecords(t *testing.T) {
	formattest.ExpectWrittenBack(t, payments, 7, paymentFile)
}

func TestASequenceNumberStartsAgainWhenItsFieldIsFull(t *testing.T) {
	got, err := formattest.Write(payments, 100, formattest.Records(t, payments, paymentFile)...)
	if !formattest.Matches(got, "H,bank,100\n…,01\n") || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestARecordThatCannotBeWrittenLeavesNoTrace(t *testing.T) {
	good := formattest.Records(t, payments, paymentFile)
	tooFine, otherBank := good[2].Clone(), good[0].Clone()
	tooFine.Put(4, formattest.Decimal("0.001"))
	otherBank.Put(0, udr.StringValue("other"))
	encoder := formattest.Must(payments.NewEncoder(good[0].Type(), format.WriteOptions{}))
	for range 2 {
		file, refusals := formattest.Must(encoder.Begin(nil)), ""
		for _, r := range []*udr.Record{tooFine, good[0], tooFine, otherBank, good[1], good[2]} {
			var err error
			file, err = encoder.Append(file, r)
			refusals += fmt.Sprintln(err)
		}
		if got, want := string(formattest.Must(encoder.End(file))), strings.NewReplacer("007", "000", ",07", ",00").Replace(paymentFile); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if !formattest.Matches(refusals, "amount: 0.001 has more…\n<nil>\namount: …\nbank: the file's header holds another value\n<nil>\n<nil>\n") {
			t.Errorf("got %s", refusals)
		}
	}
}

func TestOtherRecordsAreWrittenByTheNamesOfTheirFields(t *testing.T) {
	f := formattest.Compile(delimited.Kind, "records: {Row: {fields: {kind: {value: R}, unit_price: decimal(2), unit: {default: min}, note: string?}}}")
	price := udr.Field{Name: "UnitPrice", Type: udr.DecimalType, Optional: true}
	fee := formattest.Must(udr.RecordType("Fee", udr.Field{Name: "id", Type: udr.IntType}, price))
	if got, err := formattest.Write(f, 1, formattest.Record(fee, udr.IntValue(1), formattest.Decimal("2"))); got != "R,2.00,min,\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for want, field := range map[string]udr.Field{
		"unit_price: there is no value, and the field is not optional":         price,
		`format: Fee has no field "unit_price"…did you mean "unit_prize"?`:     {Name: "unit_prize", Type: udr.DecimalType},
		"format: Row.unit_price is a decimal(2), but the records have a float": {Name: "unit_price", Type: udr.FloatType},
	} {
		if _, err := formattest.Write(f, 1, udr.New(formattest.Must(udr.RecordType("Fee", field)))); !formattest.Matches(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestFramingThatCannotBeWrittenIsAMistake(t *testing.T) {
	for field, want := range map[string]string{
		"string":                      "format: nothing gives Head.x a value to write…",
		"{type: int, fill: sequence}": "format: Head.x holds the sequence number…set digits…",
	} {
		f := formattest.Compile(delimited.Kind, "records: {Head: {role: header, fields: {x: "+field+"}}, Row: {fields: {x: string}}}")
		if _, err := f.NewEncoder(f.OwnRoutes()[0].Type, format.WriteOptions{}); !formattest.Matches(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	formattest.CheckOwnRoundTrip(t, payments, formattest.Drawn{
		"bank": formattest.Texts("bank"), "account": formattest.Texts("[ab]"), "kind": formattest.Texts("E"),
		"side": formattest.Texts("[DC]"), "amount": formattest.Amounts(1e12, 2),
	})
}

func TestEveryMistakeInADefinitionIsNamed(t *testing.T) {
	const row = "Row: {fields: {k: {value: R}, n: int, s: string}}"
	trailer := func(field string) string {
		return "records: {" + row + ", End: {role: trailer, fields: {k: {value: T}, x: " + field + "}}}"
	}
	formattest.ExpectMistakes(t, delimited.Kind, map[string]string{
		"timezone: London\nrecords: {R: {fields: {a: strng, b: {tpye: int}}}}": "unknown time zone…\nunknown type \"strng\"; did you mean \"string\"?\nunknown setting \"tpye\"…",
		"": `the setting "records" is missing…`,
		"records: {R: {role: header, fields: {a: int}}}":                    "a format needs a record type whose role is data",
		"records: {R: {fields: {a: int}}, S: {fields: {a: int}}}":           "nothing tells the rows of S from others…",
		"records: {R: {fields: {a: {type: int, value: x}}}}":                `"x" is not a whole number`,
		"records: {R: {fields: {a: {type: int, absent: x}}}}":               "absent is only for an optional single value…",
		"records: {R: {fields: {a: {type: decimal, implied_point: true}}}}": "implied_point is only for a decimal with its places…",
		"records: {R: {fields: {a: {type: time, time_layout: YYYY}}}}":      `"YYYY" has YYYY, which means nothing in a layout…`,
		"records: {R: {fields: {a: {match: '('}}}}":                         "error parsing regexp: missing closing )…",
		"records: {R: {fields: {a: {type: int, counts: R}}}}":               "only a trailer has counts and sums…",
		"records: {R: {fields: {a: {type: int, fill: sequence}}}}":          "only the header and the trailer of a file can hold…",
		"records: {" + row + ", S: {carry: {Rw: n}, fields: {a: int}}}":     `there is no record type "Rw" before this point; did you mean "Row"?`,
		"records: {" + row + ", S: {carry: {Row: n}, fields: {n: int}}}":    "S has another field named n; rename one",
		"records: {" + row + ", S: {route: out, fields: {n: int}}}":         "another type takes the route out; set route",
		trailer("{type: int, sums: Row.s}"):                                 "only an int or a decimal can be summed, and s is a string",
		trailer("{type: int, sums: n}"):                                     "name the record type and its field…",
		trailer("{type: int, counts: Row, where: {z: '1'}}"):                `Row has no field "z"…`,
	})
}

func FuzzRead(f *testing.F) {
	formattest.FuzzSources(f, []string{paymentFile, "M,2\nX,1\n"}, payments, flat)
}
