package table_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/fixed"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/pkg/udr"
)

var acmeNotice = formattest.Compile(delimited.Kind, `
column_names: search
ignore: Subject to.*
records:
  Notice: {fields: {prefix: {column: Dial Codes}, rate: {type: decimal, column: Rate/Min}, to: string?}}
`)

// spreadsheet returns a workbook of testdata, which excelize has written.
func spreadsheet(name string) string {
	return string(formattest.Must(os.ReadFile(filepath.Join("testdata", name))))
}

func TestADeckInAnyFormatGivesTheSameRates(t *testing.T) {
	for name, c := range map[string]struct {
		settings table.Settings
		content  string
	}{
		"a notice": {table.Settings{Format: acmeNotice}, "Acme\nDate:,today\n\nDial Codes,Rate/Min\n44,0.012\n447,0.1\n\nSubject to change\n"},
		"jsonl":    {table.Settings{Format: jsonl.Format}, `{"prefix":44,"rate":0.012}` + "\n" + `{"prefix":"447","rate":"0.1"}`},
		"fixed": {
			table.Settings{Format: formattest.Compile(fixed.Kind, "records: {R: {fields: {prefix: {width: 4}, rate: {type: decimal(3), width: 4, implied_point: true}}}}")},
			"44  0012\n447 0100\n",
		},
		// Prefix | Rate, 44 | 0.012, "447" | 0.1
		"a workbook": {table.Settings{File: "rates.xlsx"}, spreadsheet("rates.xlsx")},
		// Acme, "Dial\nCodes" | Rate/Min, 44 | 0.012, 447 | 0.1, Subject to change
		"a notice in workbook": {table.Settings{File: "rates.XLSX", Format: acmeNotice}, spreadsheet("notice.xlsx")},
	} {
		t.Run(name, func(t *testing.T) {
			rates := newTable("prefix,rate", c.settings)
			if err := rates.Load([]byte(c.content)); err != nil {
				t.Fatal(err)
			}
			expect(t, rates, "4420", "", "0.012")
			expect(t, rates, "4477", "", "0.1")
		})
	}
}

func TestALineEndInAWorkbooksCellStaysOne(t *testing.T) {
	rates := newTable("customer,prefix,rate", table.Settings{File: "rates.xlsx", PrefixSeparators: ","})
	// customer | prefix | rate, "a\nb" | "33\n44" | 1
	if err := rates.Load([]byte(spreadsheet("line-ends.xlsx"))); err != nil {
		t.Fatal(err)
	}
	expect(t, rates, "447", "", "1", udr.StringValue("a\nb"))
}

func TestACellMayHoldListsAndRanges(t *testing.T) {
	for cell, want := range map[string]string{
		"49152, 49162; +49172 - 49174,": "[49152 49162 49172 49173 49174]",
		"336 07\n336 08":                "[33607 33608]",
		"0198–0201":                     "[0198 0199 0200 0201]",
	} {
		rates := load(t, table.Settings{PrefixSeparators: ",;"}, "prefix,rate\n\""+cell+"\",1\n")
		var found []string
		for _, digits := range []int{4, 5} {
			for n := range 100_000 {
				number := fmt.Sprintf("%0*d", digits, n)
				if row := rates.Lookup(new(arena.Arena), nil, number+subscriber, time.Time{}); row != nil && row.At(0).Text() == number && len(number) == digits {
					found = append(found, number)
				}
			}
		}
		if fmt.Sprint(found) != want {
			t.Errorf("%q: got %v, want %s", cell, found, want)
		}
	}
}

func TestAListThatCanMeanTwoThingsIsRefused(t *testing.T) {
	for cell, want := range map[string]string{
		"4,412":           "prefix: …may be one prefix with thousands separators…",
		"44,0":            "prefix: …was saved as a number with a fraction…",
		"4420 4421":       "prefix: …may be one prefix or several…",
		"447400-09":       "prefix: …is no range…",
		"44-77":           "prefix: …is no range…",
		"449-440":         "prefix: …is no range…",
		"4400000-4499999": "prefix: …spans more than the limit…",
		", ;":             "prefix: the prefix is empty…",
		"440-442, 441":    `line 2 and line 2 overlap for prefix "441"…`,
	} {
		err := newTable("prefix,rate", table.Settings{PrefixSeparators: ",;"}).Load([]byte("prefix,rate\n\"" + cell + "\",1\n"))
		if !formattest.Matches(fmt.Sprint(err), "rates.csv:2: "+want) {
			t.Errorf("%q: got %v, want %s", cell, err, want)
		}
	}
}

func TestAFormatThatCannotFillTheColumnsIsAMistake(t *testing.T) {
	with := func(fields string) format.Format {
		return formattest.Compile(delimited.Kind, "records: {R: {fields: {"+fields+"}}}")
	}
	for fields, want := range map[string]string{
		"prefix: string, rates: decimal, to: string": `columns: the format has no field "rate"; did you mean "rates"?`,
		"prefix: int, rate: decimal, to: string":     "columns: the format has prefix as int, and the table as string…",
		"prefix: string, rate: decimal, to: time":    "columns: declare to as a string in the format…",
	} {
		_, err := table.New("rates", rowType("prefix,rate,to"), table.Settings{Format: with(fields), Prefix: "prefix", ValidTo: "to"})
		if !formattest.Matches(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
