package scaffold_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/dryrun/scaffold"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/format/xml"
)

var catalog = format.Catalog{Kinds: []format.Kind{delimited.Kind, jsonl.Kind, xml.Kind}}

func TestTheDraftReadsItsSample(t *testing.T) {
	for sample, want := range map[string]string{
		"zip,n,phone,big,Unit Price,ok,at,peer\n007,1,4420,447700900123,1.50,true,2026-06-01,::1\n123,,33,1,2,FALSE,2026-06-01 09:00:00,192.0.2.1\n": `Usage{zip: "007", n: 1, phone: "4420", big: "447700900123", Unit_Price: 1.5, ok: true, at: 2026-06-01T00:00:00Z, peer: ::1}`,
		"\uFEFFJune;;\r\n\r\nmeter;kwh;day\r\na;1,5;13/06/2026\r\nb;2;01/06/2026\r\n":                                                                `Usage{meter: "a", kwh: 1.5, day: 2026-06-13T00:00:00Z}`,
		"a\tsum\tday\nx\t1,234\t01/06/2026\n": `Usage{a: "x", sum: "1,234", day: "01/06/2026"}`,
		"m1|5|0123\nm2|6|4\n":                 `Usage{column_1: "m1", column_2: 5, column_3: "0123"}`,
		"a;1,5\nb;2,5\n":                      `Usage{column_1: "a", column_2: 1.5}`,
		`{"id":12,"ms":1780300800000,"cost":1,"tags":["a"],"user":{"first name":"A"},"x":{}}` + "\n" + `{"id":13,"ms":2,"cost":0.5,"tags":[],"user":null,"x":{}}`: `Usage{id: "12", ms: 1780300800000, cost: 1, tags: ["a"], user: Usage_user{first_name: "A"}, x: {}}`,
		`{"links":[{"a":1}],"data":{"events":[{"n":1,"code":"01"},{"n":2}]}}`:                                                                                     `Usage{n: 1, code: "01"}`,
		`<f xmlns="u"><h>x</h><r id="01"><kwh unit="k">1.5</kwh><t>a</t><t>b</t><e/></r><r id="2"><kwh>2</kwh><t>c</t><n>3</n></r></f>`:                           `R{id: "01", kwh: R_kwh{unit: "k", value: 1.5}, t: ["a", "b"]}`,
	} {
		draft, err := scaffold.Read(strings.NewReader(sample))
		if err != nil {
			t.Fatalf("%s: %v", sample, err)
		}
		f, err := catalog.Parse(scaffold.FormatFileName, []byte(draft.Format))
		if err != nil {
			t.Fatalf("%s\n%v", draft.Format, err)
		}
		if records := formattest.Records(t, f, sample); len(records) != draft.Records || records[0].String() != want {
			t.Errorf("%s\ngot  %v\nwant %s, of %d", draft.Format, records, want, draft.Records)
		}
	}
}

func TestTheHeaderIsFoundAndEachDoubtIsTold(t *testing.T) {
	const deck, header, title = "prefix,rate\n33,0.01\n44,0.02\n", "…is taken for the header…", "\n…passed over as a title…"
	for sample, want := range map[string]struct{ first, notes string }{
		"Account:,ACME\nCurrency:,EUR\n\n" + deck:      {`Usage{prefix: "33", rate: 0.01}`, `Line 4, "prefix,rate", ` + header + title},
		"Issued,2026-03-01\nValid,2026-04-01\n" + deck: {`Usage{prefix: "33", rate: 0.01}`, "Line 3, " + header + title},
		"Details,,Values\nid,who,kwh\na,b,2.5\n":       {`Usage{id: "a", who: "b", kwh: 2.5}`, "Line 2, " + header + title},
		"meter,date,1,2\nm,2026-03-01,10,20\n":         {`Usage{meter: "m", date: 2026-03-01T00:00:00Z, _1: 10, _2: 20}`, "Line 1, " + header},
		"who,kwh\nada,n/a\nben,3\n":                    {`Usage{who: "ada", kwh: "n/a"}`, "Line 1, " + header},
		"who,kwh\nada,2\nben,lost\ncy,3\n":             {`Usage{who: "ada", kwh: "2"}`, "Line 1, " + header},
		"ada,2.5\nben,3\n":                             {`Usage{column_1: "ada", column_2: 2.5}`, "Line 1, …is taken for a record…"},
		"who,,kwh\nada,x,2\n":                          {`Usage{who: "ada", kwh: 2}`, "Line 1, " + header + "\nColumn 2 has values but no name…"},
		"who,kwh,note\na,2\nb,4\nc,6\nd,8,late\n":      {`Usage{column_1: "a", column_2: 2}`, "Line 2, …for a record…" + title + "\nLine 5 does not have 2 columns…"},
	} {
		draft := formattest.Must(scaffold.Read(strings.NewReader(sample)))
		first := formattest.ReadChecked(t, formattest.Must(catalog.Parse(scaffold.FormatFileName, []byte(draft.Format))), sample)[0].Record
		if notes := strings.Join(draft.Notes, "\n"); fmt.Sprint(first) != want.first || !formattest.Matches(notes, want.notes) {
			t.Errorf("%q: got %v and:\n%s", sample, first, notes)
		}
	}
}

func TestOnlyTheStartOfALargeSampleIsRead(t *testing.T) {
	text := strings.Repeat("x", 1000)
	for start, record := range map[string]string{"a,n\n": text + ",1\n", `{"all":[`: `{"a":"` + text + `","n":1},`, "<all>": "<r><a>" + text + "</a><n>1</n></r>"} {
		sample := strings.NewReader(start + strings.Repeat(record, 6000))
		if draft, err := scaffold.Read(sample); err != nil || !strings.Contains(draft.Format, " n: int\n") || sample.Len() == 0 {
			t.Errorf("%s: got %s, %v", start, draft.Format, err)
		}
	}
}

func TestASampleThatShowsNoRecordsIsExplained(t *testing.T) {
	for sample, want := range map[string]string{
		" \n":            "the sample is empty",
		"a\x00b\x00":     "the sample is binary, or in UTF-16 with no byte order mark…",
		"H0001\nD0002\n": "found no columns…",
		"[1, 2]":         "expected an object on each line…",
		"{\"a\":1}\n{a}": "line 2: invalid character…",
		"<a><b></a>":     "XML syntax error on line 1…",
		"<a>nothing</a>": "the element a has no attributes or children",
	} {
		if _, err := scaffold.Read(strings.NewReader(sample)); !formattest.Matches(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", sample, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a;b c\n1,5;x\n", `{"a":[{"b":1.5,"c":{"d":null}}]}`, `<a><b c="1"><d>x</d></b><b/></a>`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sample string) {
		if draft, err := scaffold.Read(strings.NewReader(sample)); err == nil && !strings.Contains(draft.Format, "fields:\n") {
			t.Errorf("%q gives %s", sample, draft.Format)
		}
	})
}
