package delimited_test

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) { formattest.Main(m) }

const rateFields = `
records:
  Rate:
    fields: {code: {column: Dial Code}, rate: {type: decimal, column: Rate/Min}, note: string?}
`

func rates(settings string) format.Format {
	return formattest.Compile(delimited.Kind, settings+rateFields)
}

var (
	notice = rates("column_names: search\nignore: ['#.*', '\"?Rates are.*']")
	series = formattest.Compile(delimited.Kind, "ragged: true\nrecords: {Day: {fields: {n: int, values: {type: list(int), count: n}, flag: string, note: string?}}}")
)

func TestEachNotationGivesTheSameRecord(t *testing.T) {
	for settings, source := range map[string]string{
		"":                                      "044,1.5,é\n",
		"multiline: false":                      "note,RATE/MIN,dial_code\né,1.5,044\n",
		"column_names: required":                "x,Dial Code,Rate/Min,note\n,044,1.5,é",
		"separator: ';'\ndecimal_mark: ','":     "044;1,5;é\r\n",
		"separator: tab\nskip_lines: 1":         "A title\n044\t1.5\té\n",
		"encoding: windows-1252":                "044,1.5,\xe9\n",
		"ignore: '#.*'":                         "# a \"comment\n044,1.5,é\n#\n",
		"ragged: true":                          "044,1.5,é,,\n",
		"column_names: search\nignore: Total.*": "Acme \"Voice\nDate:,today\n\nDial Code,Rate/Min,note\n044,1.5,é\nTotal: 1\n",
	} {
		formattest.Expect(t, formattest.ReadChecked(t, rates(settings), source), `…: Rate{code: "044", rate: 1.5, note: "é"}`)
	}
}

func TestOptionsOverrideTheFile(t *testing.T) {
	options := format.ReadOptions{Separator: "|", DecimalMark: ".", SkipLines: 1, Columns: []string{"Rate/Min", "Dial Code"}}
	decoder := formattest.NewDecoder(t, rates("separator: ';'\ndecimal_mark: ','"), nil, options)
	formattest.Expect(t, formattest.Read(decoder, "title\n1.5|44\n"), `2: Rate{code: "44", rate: 1.5}`)
}

func TestValuesHaveTheirOwnNotations(t *testing.T) {
	f := formattest.Compile(delimited.Kind, `
absent: ["NULL"]
timezone: Europe/Paris
time_layout: 02.01.2006 15:04
records:
  R:
    fields:
      local: time
      epoch: {type: time?, time_layout: unix_ms, absent: "0"}
      unused: padding
      cents: {type: decimal(2), implied_point: true}
      name: string?
`)
	const source = "01.06.2026 09:00,1780300800250,,-5,x\n01.01.2026 09:00,0,,12345,NULL\n"
	formattest.Expect(t, formattest.ReadChecked(t, f, source+"01.01.2026 09:00,1780300800250000,,1,\n01.01.2026 09:00,0,,1.5,\n"),
		`1: R{local: 2026-06-01T07:00:00Z, epoch: 2026-06-01T08:00:00.25Z, cents: -0.05, name: "x"}`, "2: R{local: 2026-01-01T08:00:00Z, cents: 123.45}",
		`3: BAD_RECORD: epoch: "1780300800250000" is in another unit; set time_layout: unix_us`, `4: BAD_RECORD: cents: "1.5" is not a number of digits alone…`)
	formattest.ExpectWrittenBack(t, f, 1, source)

	mrNull := formattest.Records(t, f, source)[0]
	mrNull.Put(3, udr.StringValue("NULL"))
	if _, err := formattest.Write(f, 1, mrNull); fmt.Sprint(err) != `name: "NULL" would be read as no value` {
		t.Errorf("got %v", err)
	}
}

func TestTheColumnsAreFoundOrWhatHidesThemIsNamed(t *testing.T) {
	for _, c := range []struct {
		format       format.Format
		source, want string
	}{
		{rates("column_names: required"), "Dial Code;Rate/Min\n44;0,5\n", `2: …0.5…`},
		{rates("column_names: required"), "Rates\nDial Code,Rate/Min\n44,0.5\n", "3: …0.5…"},
		{rates("column_names: required"), "33,1\nDial Code,Rate/Min\n", "failed: line 1: …set skip_lines: 1"},
		{notice, "Rates\nDial Code;Rate/Min\n44;0.5\n", "3: …0.5…"},
		{notice, "Rates\nDial Code:Rate/Min\n44:1\n", "failed: line 4: no line names the columns Dial Code, Rate/Min, note…"},
		{notice, "Rates\nDial Code,Rate/Mn,note\n", `failed: line 2: expected a column "Rate/Min"…if "Rate/Mn" is that column, rename it`},
		{notice, "Dial Code,Rate/Min\nThe end\n", "2: BAD_RECORD: expected 2 columns but found 1…"},
		{rates(""), "44;0.5;x\n", "1: …0.5…"},
		{rates(""), `"","",""`, "1: BAD_RECORD: the row has only empty cells…"},
		{rates("encoding: windows-1252"), "44,1,\x81\n", "1: BAD_RECORD: the byte 81 in …is no character of Windows 1252…"},
	} {
		formattest.Expect(t, formattest.ReadChecked(t, c.format, c.source), c.want)
	}
}

func TestARowOfNamesIsNeverARecordOfStrings(t *testing.T) {
	f := formattest.Compile(delimited.Kind, "records: {R: {fields: {a: string, b: string}}}")
	formattest.Expect(t, formattest.ReadChecked(t, f, "a,b\n1,2\nB,A\n3,a\n"), `2: R{a: "1", b: "2"}`, `4: R{a: "a", b: "3"}`)
}

func TestAListTakesItsCount(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, series, "2,5,6,A,hi\n0,B\n3,5,6\n1,x,A\n999999999,1,A\n1,5,A,,more\n"),
		`1: Day{n: 2, values: [5, 6], flag: "A", note: "hi"}`, `2: Day{n: 0, values: [], flag: "B"}`,
		"3: BAD_RECORD: expected 6 columns, 3 of them for values, but found 3", `4: BAD_RECORD: values.0: "x" is not…`, "5: BAD_RECORD: expected…", "6: BAD_RECORD: expected…")

	miscounted := formattest.Records(t, series, "1,5,A\n")[0]
	miscounted.Put(0, udr.IntValue(2))
	if _, err := formattest.Write(series, 1, miscounted); fmt.Sprint(err) != "values: the size is 1, but n asks for 2" {
		t.Errorf("got %v", err)
	}
}

func TestQuotesAreWrittenAsTheFileSays(t *testing.T) {
	for settings, source := range map[string]string{
		"quotes: always\nline_end: crlf":                 "\"44\",\"1.5\",\"\"\r\n",
		"quotes: never":                                  "\"44,1.5,5\" disk\n",
		"column_names: required\nencoding: windows-1252": "Dial Code,Rate/Min,note\n44,1.5,\"\xe9,\n\"\n",
	} {
		formattest.ExpectWrittenBack(t, rates(settings), 1, source)
	}
	awkward := formattest.Records(t, rates(""), "44,1,\"€,\n\"\n")[0]
	for settings, want := range map[string]string{"multiline: false": "note: …holds a line end", "encoding: ISO-8859-1": "note: ISO 8859-1 has no '€'"} {
		if _, err := formattest.Write(rates(settings), 1, awkward); !formattest.Matches(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	const fields = `
records:
  R:
    fields: {text: string, flag: bool, n: int?, ratio: float, rate: decimal, at: time?, took: duration, peer: ip, raw: bytes, more: list(decimal(2))}
`
	for _, settings := range []string{"", "separator: ';'\ndecimal_mark: ','", "quotes: always\nline_end: crlf\ndecimal_mark: ','"} {
		formattest.CheckOwnRoundTrip(t, formattest.Compile(delimited.Kind, settings+fields), nil)
	}
}

func TestEveryMistakeInADefinitionIsNamed(t *testing.T) {
	formattest.ExpectMistakes(t, delimited.Kind, map[string]string{
		"separator: ab\nencoding: IBM037" + rateFields:                                  "a separator is one ASCII sign…\nEBCDIC has no lines…",
		"encoding: UTF-16" + rateFields:                                                 `cannot read the encoding "UTF-16"…`,
		"records: {R: {fields: {a: list(int), b: list(int)}}}":                          "no other list…can follow the list a",
		"records: {R: {fields: {s: string, a: {type: list(int), count: s}}}}":           "s must be an earlier field of type int",
		"records: {R: {fields: {a: int, b: {column: a}}}}":                              `another column is named "a"`,
		"records: {R: {fields: {a: int}, positions: {layouts: [{without: a}]}}}":        `R has no optional field "a"`,
		"column_names: required\nrecords: {R: {fields: {a: {value: x}, b: int}}}":       "a row can only name the columns of…",
		"records: {R: {fields: {a: 'map(string, int)'}, positions: {match: {b: '1'}}}}": "a cell cannot hold a map\na row of this layout has no field \"b\"",
	})
}

func FuzzRead(f *testing.F) {
	formattest.FuzzSources(f, []string{"Acme\nDial Code,Rate/Min\n44,\"1\n\"\n#\n", "2,5,6,A,hi\n"}, notice, series, rates("quotes: never\nencoding: windows-1252"), rates(""))
}
