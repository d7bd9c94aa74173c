package csv_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/udr"
)

type options = format.ReadOptions

var usage = formattest.Must(udr.RecordType("Usage",
	udr.Field{Name: "meter_id", Type: udr.StringType},
	udr.Field{Name: "amount", Type: formattest.Money},
	udr.Field{Name: "note", Type: udr.StringType, Optional: true},
))

const header = "meter_id,amount,note\n"

func TestMain(m *testing.M) { formattest.Main(m) }

func read(t *testing.T, typ *udr.Type, o options, source string) []formattest.Outcome {
	t.Helper()
	decoder := formattest.NewDecoder(t, csv.Format, typ, o)
	for cut := range min(len(source), 100) {
		formattest.CheckContract(t, decoder, source, cut)
	}
	return formattest.Read(decoder, source)
}

func TestTheNotationOfAFileChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		options options
		source  string
	}{
		"plain":               {source: header + "m1,1.5,\nm2,2,hi\n"},
		"BOM and CRLF":        {source: "\uFEFFmeter_id,amount,note\r\nm1,1.5,\r\nm2,2,hi\r\n"},
		"no last newline":     {source: header + "m1,1.5,\nm2,2,hi"},
		"blank rows":          {source: "\n,,\n" + header + "m1,1.5,\n \t\n,,\nm2,2,hi\n\n,\n "},
		"all quoted":          {source: `"meter_id","amount","note"` + "\n" + `"m1","1.5",""` + "\n" + `"m2", "2" ,"hi"`},
		"typed with spaces":   {source: "meter_id, amount, note\nm1, 1.5, \nm2, 2, hi\n"},
		"another header":      {source: "NOTE,extra, Meter-ID ,Amount\n,x,m1,1.5\nhi,y,m2,2\n"},
		"a sep= line":         {source: "sep=;\nmeter_id;amount;note\nm1;1.5;\nm2;2;hi\n"},
		"a title":             {options{SkipLines: 2}, "A \"title\n\n" + header + "m1,1.5,\nm2,2,hi\n"},
		"semicolons unasked":  {source: ";;\nmeter_id;amount;note\nm1;1,5;\nm2;2;hi\n"},
		"tabs unasked":        {options{Separator: ";"}, "\"meter_id\"\t\"amount\"\tnote\nm1\t1.5\t\nm2\t2\thi\n"},
		"titles unasked":      {source: "The \"June\" file\nReadings;;\n;;\nAccount:;Acme\nmeter_id;amount;note\nm1;1.5;\nm2;2;hi\n"},
		"a title with commas": {source: "Readings, June, final\n" + header + "m1,1.5,\nm2,2,hi\n"},
		"holes":               {source: "\x00\x00" + header + "\x00\x00\x00m1,1.5,\nm2,2,hi\n\x00"},
		"columns and bars":    {options{Columns: usage.FieldNames()}, "m1|1.5|\nm2|2|hi\n"},
		"decimal commas":      {options{Separator: ";", DecimalMark: ","}, "meter_id;amount;note\nm1;1,5;\nm2;2;hi\n"},
		"tabs":                {options{Separator: "tab"}, "meter_id\tamount\tnote\nm1\t1.5\t\nm2\t\"2\"\thi\n"},
		"columns":             {options{Columns: []string{"amount", "-", "meter_id", "note"}}, "1.5,x,m1,\n2,y,m2,hi\n"},
		"columns and header":  {options{Columns: []string{"meter_id", "amount", "note"}}, header + "m1,1.5,\nm2,2,hi\n"},
	} {
		t.Run(name, func(t *testing.T) {
			formattest.Expect(t, read(t, usage, c.options, c.source),
				`…: Usage{meter_id: "m1", amount: 1.5}`, `…: Usage{meter_id: "m2", amount: 2, note: "hi"}`)
		})
	}
}

func TestAValueThatPutsEarlierOnesInDoubtFailsTheSource(t *testing.T) {
	formattest.Expect(t, read(t, usage, options{}, "meter_id;amount\nm1;1.250\nm2;0,5\n"),
		"2: Usage{…", `failed: line 3: amount: "0,5" has another decimal mark than a value above…`)
}

func TestTheRepeatedHourIsToldWhereverABatchEnds(t *testing.T) {
	reading := formattest.Must(udr.RecordType("R", udr.Field{Name: "at", Type: udr.TimeType}))
	formattest.Expect(t, read(t, reading, options{Timezone: "Europe/Dublin"}, "at\n2026-10-25 00:30\n2026-10-25 01:30\n2026-10-25 01:00\n2026-10-25 01:30\n"),
		"2: …T23:30:00Z}", "3: …T00:30:00Z}", "4: …T01:00:00Z}", "5: …T01:30:00Z}")
}

func TestQuotedCellsHoldAnything(t *testing.T) {
	formattest.Expect(t, read(t, usage, options{}, header+"\"a,\"\"b\"\"\",1,\"x\r\n\r\n\"\"y\"\"\nz\"\n\xa5 ,2,\n"),
		`2: Usage{meter_id: "a,\"b\"", amount: 1, note: "x\r\n\r\n\"y\"\nz"}`, `6: Usage{meter_id: "\xa5 ", amount: 2}`)
}

func TestABadRowCostsOnlyItself(t *testing.T) {
	for row, want := range map[string]string{
		"m,abc,":               `amount: "abc" is not a number`,
		"m,,":                  `amount: expected decimal(4) but found nothing`,
		"m,0.00005,":           `amount: "0.00005" has more decimal places than decimal(4) holds`,
		`m,"1,500",`:           `amount: "1,500" may have a thousands separator…`,
		"m,1,5,":               `expected 3 columns but found 4; put quotes round a cell that holds ","`,
		"m,1":                  `expected 3 columns but found 2 in "m,1"`,
		"m;1;x":                `expected 3 columns but found 1; set separator: ";"`,
		`m,1,"open`:            `column 3, …opens a quote that is not closed`,
		`m,1,5" disk`:          `column 3, …has a quote but does not start with one`,
		"m,1,x\rm,2,y":         `column 3, …has a line end (CR or LF) outside quotes`,
		"meter_id,amount,note": `the line repeats the header; remove it`,
	} {
		got := read(t, usage, options{}, header+row+"\nm2,2,\n\"m3\",3,\"two\nlines\"\n")
		formattest.Expect(t, got, "2: BAD_RECORD: "+want, `3: Usage{meter_id: "m2"…`, `4: Usage{meter_id: "m3"…`)
		if got[0].Bytes != row+"\n" {
			t.Errorf("kept %q of %q", got[0].Bytes, row)
		}
	}
}

func TestTheHalvesOfABrokenRowDoNotPassForRecords(t *testing.T) {
	formattest.Expect(t, read(t, usage, options{}, header+"extra,\"m\n1\",5,x\nm2,2,\n"),
		"2: BAD_RECORD: …", "3: BAD_RECORD: …", `4: Usage{meter_id: "m2", amount: 2}`)
}

func TestManyStrayQuotesCostOneLineEach(t *testing.T) {
	const pairs = 20_000
	got := formattest.Read(formattest.NewDecoder(t, csv.Format, usage, options{}), header+strings.Repeat("\"m,1,\nm,2,\n", pairs))
	for i, outcome := range got {
		if (outcome.Bad != nil) != (i%2 == 0) {
			t.Fatalf("outcome %d is %s", i, outcome)
		}
	}
	if len(got) != 2*pairs {
		t.Errorf("got %d outcomes, want %d", len(got), 2*pairs)
	}
}

func TestAStrayQuoteIsGivenUpAtTheSizeLimit(t *testing.T) {
	row := "m,1," + strings.Repeat("x", 300_000) + "\n"
	got := formattest.Read(formattest.NewDecoder(t, csv.Format, usage, options{}), header+"m,1,\"\n"+strings.Repeat(row, 4)+"x\"\n")
	formattest.Expect(t, got, "2: BAD_RECORD: …", "3: Usage{…", "4: Usage{…", "5: Usage{…", "6: Usage{…", "7: BAD_RECORD: …")
}

func TestAWrongHeaderFailsTheSourceAndNamesTheFix(t *testing.T) {
	for source, want := range map[string]string{
		"m0,1,\n" + header:                  `line 1: …; set skip_lines: 1`,
		"a,b,c,d\ne,f,g,h\nmeter_id;amount": `line 1: …; set separator: ";" and skip_lines: 2`,
		"meter_id,amont\n":                  `line 1: expected a column "amount"…; if "amont" is that column, rename it`,
		"m1,1.5\n":                          `line 1: …the first line must name the columns…`,
		"meter_id,amount,Amount\n":          `line 1: columns 2 and 3, "amount" and "Amount", are both the field amount…`,
		"\xff\xfem\x00e\x00":                `line 1: the file is in UTF-16; save it as UTF-8`,
		"meter_id,amount\rm,1\r":            `line 1: the lines end in CR alone…`,
	} {
		formattest.Expect(t, read(t, usage, options{}, source), "failed: "+want)
	}
}

func TestAHeaderThatContradictsTheColumnsFailsTheSource(t *testing.T) {
	formattest.Expect(t, read(t, usage, options{Columns: []string{"note", "amount", "meter_id"}}, header+"m,1,x\n"),
		"failed: line 1: the header has meter_id in column 1, but the columns setting has it in column 3…")
}

func TestAFirstRowWithAValueLikeANameIsNoHeader(t *testing.T) {
	tag := formattest.Must(udr.RecordType("Tag", udr.Field{Name: "kind", Type: udr.StringType}, udr.Field{Name: "n", Type: udr.IntType, Optional: true}))
	formattest.Expect(t, read(t, tag, options{Columns: tag.FieldNames()}, "kind,1\n"), `1: Tag{kind: "kind", n: 1}`)
}

func TestWithNoTypeEveryColumnIsAString(t *testing.T) {
	formattest.Expect(t, read(t, nil, options{}, "a,,a,a_3,A\n007,2,,\" 4\",5\n"), `2: Row{a: "007", column_2: "2", a_3_3: "", a_3: " 4", A: "5"}`)
	formattest.Expect(t, read(t, nil, options{Columns: []string{"x", "y"}}, "1,2\n"), `1: Row{x: "1", y: "2"}`)
	formattest.Expect(t, read(t, nil, options{}, "a;b\n1;2\n"), `2: Row{a: "1", b: "2"}`)
	formattest.Expect(t, read(t, nil, options{}, "Title,,,\na,b,c,d\n1,2,3,4\n"), `3: Row{a: "1", b: "2", c: "3", d: "4"}`)
	formattest.Expect(t, read(t, nil, options{}, "to;rate, EUR\nUK;0,01\n"), `failed: …set separator: ";"…`)
	formattest.Expect(t, read(t, nil, options{Separator: ","}, "a;b\n1;2\n"), `2: Row{a;b: "1;2"}`)
	formattest.Expect(t, read(t, nil, options{}, "Title,,,\n1,,,\n"), `failed: …set skip_lines…`)
	formattest.Expect(t, read(t, nil, options{}, "a\x00,\x00b\x00\n"), `failed: …save the file as UTF-8 text`)
}

func TestABadRecordIsReadAgainUnderCorrectedOptions(t *testing.T) {
	bad := read(t, usage, options{DecimalMark: "."}, "sep=;\namount;meter_id\n1,5;m\n")[0]
	corrected := formattest.NewDecoder(t, csv.Format, usage, options{DecimalMark: ","})
	formattest.Expect(t, formattest.Replay(corrected, bad), `3: Usage{meter_id: "m", amount: 1.5}`)
}

func TestARowIsNeverTakenForAHeaderThatIsNotKnown(t *testing.T) {
	needsHeader := formattest.NewDecoder(t, csv.Format, nil, options{})
	bad := read(t, usage, options{Columns: []string{"meter_id", "amount"}}, "m,abc\n")[0]
	formattest.Expect(t, formattest.Replay(needsHeader, bad), "failed: …its header is not known; set columns")

	for _, resume := range []string{"", "damaged"} {
		_, err := needsHeader.Decode(stream.At(strings.NewReader("m,1\n"), 20, 2), []byte(resume)).Read(nil)
		if !strings.Contains(fmt.Sprint(err), "header is not known") && !strings.Contains(fmt.Sprint(err), "state is damaged") {
			t.Errorf("with the state %q: got %v", resume, err)
		}
	}
}

func TestEveryMistakeInTheOptionsIsReported(t *testing.T) {
	_, err := csv.Format.NewDecoder(usage, options{Separator: "ab", SkipLines: -1, DecimalMark: "'", Timezone: "Mars", TimeLayout: "DD/MM", Columns: []string{"note"}})
	if want := "separator: …\nskip_lines: …\ntimezone: …\ntime_layout: …\ndecimal_mark: …\ncolumns: …"; !formattest.Matches(fmt.Sprint(err), want) {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestReadingARowAllocatesNothing(t *testing.T) {
	read := formattest.Endless(t, formattest.NewDecoder(t, csv.Format, usage, options{}), header, "m1,1.5,\"a,b\"\n")
	if n := testing.AllocsPerRun(5000, read); n != 0 {
		t.Errorf("%v allocations for each row", n)
	}
}

func TestAnyMixtureKeepsTheContract(t *testing.T) {
	mixture := formattest.Pieces("m,1,x\n", "m,1,\"", "x\"\n", "\n", "\r\n", `"`, ",", " ", "1", "\uFEFF", header)
	rapid.Check(t, func(t *rapid.T) {
		source := header + mixture.Draw(t, "source")
		formattest.CheckContract(t, formattest.NewDecoder(t, csv.Format, usage, options{}), source, formattest.DrawCuts(t, source)...)
	})
}

func FuzzRead(f *testing.F) {
	f.Add(header+"m,1,\"a\n\"\"b\"\nm,\"2,\n", uint(30))
	f.Add("\uFEFFsep=;\r\na; b\r\n1; 2", uint(2))
	decoders := []format.Decoder{
		formattest.NewDecoder(f, csv.Format, nil, options{}),
		formattest.NewDecoder(f, csv.Format, usage, options{}),
		formattest.NewDecoder(f, csv.Format, usage, options{SkipLines: 1, Columns: usage.FieldNames()}),
	}
	f.Fuzz(func(t *testing.T, source string, cut uint) {
		for _, decoder := range decoders {
			formattest.CheckContract(t, decoder, source, int(cut%uint(len(source)+1)))
		}
	})
}
