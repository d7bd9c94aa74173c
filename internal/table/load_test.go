package table_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/parquet"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/table/phone"
	"github.com/weir/weir/pkg/udr"
)

func TestADeckAsPeopleSaveItGivesTheSameRates(t *testing.T) {
	for name, c := range map[string]struct {
		options format.ReadOptions
		content string
	}{
		"BOM and CRLF":       {content: "\uFEFFprefix,rate\r\n44,0.012\r\n447,0.1"},
		"another header":     {content: "Country,RATE, Prefix ,\nUK,0.012,44,\nUK,0.1,447,\n"},
		"empty rows":         {content: "prefix,rate,notes\n,,\n44,0.012,\n\"\",\"\",\"\"\n,,Mobiles\n\n447,0.1,\n"},
		"spaces round cells": {content: "prefix,rate\n 44 , 0.012\u00a0\n \"447\" ,\t0.1\n"},
		"a plus":             {content: "prefix,rate\n+44,0.012\n+447,0.1\n"},
		"an exponent":        {content: "prefix,rate\n44,1.2E-02\n447,0.100000\n"},
		"a sep= line":        {format.ReadOptions{DecimalMark: ","}, "sep=;\nprefix;rate\n44;0,012\n447;0,1\n"},
		"no settings":        {content: "June rates;\r\n;\r\nPrefix;Rate\r\n1;1,100\r\n44;0,012\r\n447;0,1\r\n"},
		"a late comma":       {content: "prefix\trate\r1\t1,100\r44\t0,012\r447\t0,1\r"},
		"UTF-16":             {content: formattest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("prefix\trate\n44\t0.012\n447\t0.1\n"))},
		"a title":            {format.ReadOptions{SkipLines: 1, Separator: ";"}, "June rates;\n;\nprefix;rate\n44;0.012\n447;0.1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			rates := newTable("prefix,rate", table.Settings{ReadOptions: c.options})
			if err := rates.Load([]byte(c.content)); err != nil {
				t.Fatal(err)
			}
			expect(t, rates, "4420", "", "0.012")
			expect(t, rates, "4477", "", "0.1")
		})
	}
}

func TestAFaultNamesItsLineCauseAndFix(t *testing.T) {
	const plain, dated = "prefix,rate\n", "prefix,from,to,rate\n"
	for _, c := range []struct{ columns, content, want string }{
		{plain, "", "1: the table has no rows…"},
		{plain, plain + ",\n", "1: the table has no rows…"},
		{plain, "33,0.1\n" + plain, "1: …; set skip_lines: 1"},
		{plain, plain + `44,"1,100"`, `2: rate: "1,100" may have a thousands separator…`},
		{plain, "prefix;rate\n33;1.100\n44;0,1", `2: rate: "1.100" may have a thousands separator…`},
		{plain, plain + "44,0,1", "2: expected 2 columns but found 3…"},
		{plain, plain + "44,", "2: rate: the cell is empty…"},
		{plain, plain + "44,0.00125", `2: rate: "0.00125" has more decimal places…`},
		{plain, plain + ",1", "2: prefix: the prefix is empty…"},
		{plain, plain + "4.4E+11,1", `2: prefix: "4.4E+11" is in scientific notation…`},
		{plain, plain + "44.0,1", `2: prefix: "44.0" was saved as a number with a fraction…`},
		{plain, plain + "44 7,1", `2: prefix: "44 7" is not a prefix…`},
		{plain, plain + "440-449,1", `2: prefix: "440-449" is not a prefix…`},
		{plain, plain + "44*,1", `2: prefix: "44*" is not a prefix…`},
		{plain, plain + "44,1\n00447,2", `3: the prefix "00447" starts with 00, but "44" on line 2 does not; …as_dialled…`},
		{plain, plain + "44,1\n33,1\n+44,2", `4: line 2 and line 4 overlap for prefix "44"; remove one…`},
		{"customer,rate\n", "customer,rate\n,1", "2: customer: the key is empty…"},
		{"customer,rate\n", "customer,rate\n1.23457E+15,1", "2: customer: …scientific notation…"},
		{"prefix,from,rate\n", "prefix,from,rate\n44,2026-01-01,1\n44,2026-01-01,2", "3: line 2 and line 3 overlap…since they begin together…"},
		{dated, "prefix,from,until,rate\n", `1: expected a column "to"…`},
		{dated, dated + "44,01/02/2026,,1", `2: from: "01/02/2026" …set time_layout…`},
		{dated, dated + "44,2026-02-01,2026-01-31,1", "2: the row is never in force…"},
		{dated, dated + "44,2026-02-01,,2\n44,,2026-02-01,1", `3: line 2 and line 3 overlap for prefix "44" from 2026-02-01T00:00:00Z; make the to of line 3 earlier (a date alone includes that day)`},
		{dated, dated + "44,,2026-01-31 23:59:59,1\n44,2026-02-01,,2", "2: the row ends 1s before that on line 3 begins…"},
		{dated, dated + "44,,,1\n44,2026-02-01,2026-02-02,2\n44,2026-03-01,,3", "3: line 2 and line 3 overlap…\nrates.csv:4: line 2 and line 4 overlap…"},
	} {
		err := newTable(strings.TrimSpace(c.columns), table.Settings{}).Load([]byte(c.content))
		if !formattest.Matches(fmt.Sprint(err), "rates.csv:"+c.want) {
			t.Errorf("%q:\ngot  %v\nwant rates.csv:%s", c.content, err, c.want)
		}
	}
}

func TestPrefixesAsDialledMayStartWithAnExitCode(t *testing.T) {
	expect(t, load(t, table.Settings{AsDialled: true}, "prefix,rate\n112,0\n0033,2\n"), "00331", "", "2")
}

func TestFaultsAreReportedTogetherAndLeaveTheTableAsItWas(t *testing.T) {
	rates := load(t, table.Settings{}, "prefix,rate\n44,1\n")
	lines := strings.Split(fmt.Sprint(rates.Load([]byte("prefix,rate\n44,2\n"+strings.Repeat("33,x\n", 25)))), "\n")
	if len(lines) != 11 || !strings.HasPrefix(lines[9], "rates.csv:12: rate:") || lines[10] != "rates.csv:13: and 15 more faults from this line on" {
		t.Errorf("got %q", lines)
	}
	expect(t, rates, "44", "", "1")
}

func FuzzLoad(f *testing.F) {
	f.Add("44,,2026-01-31,1\n+44,2026-02-01,,2\n*447,,,3\n", "4477", false)
	f.Add("440-449; 33 1,,,1\n", "4477", true)
	f.Fuzz(func(t *testing.T, rows, number string, lists bool) {
		separators := map[bool]string{true: ",;"}[lists]
		rates := newTable("prefix,from,to,rate", table.Settings{PrefixSeparators: separators})
		if err := rates.Load([]byte("prefix,from,to,rate\n" + rows)); err != nil && !strings.HasPrefix(err.Error(), "rates.csv:") {
			t.Errorf("the error has no place: %v", err)
		}
		row := rates.Lookup(new(arena.Arena), nil, number, time.Unix(0, 0))
		digits, _ := phone.International(number)
		if row != nil && !strings.HasPrefix(strings.TrimPrefix(number, "+"), row.At(0).Text()) && !strings.HasPrefix(digits, row.At(0).Text()) {
			t.Errorf("%q matched %s", number, row)
		}
	})
}

func TestADecimalOfParquetIsNeverRounded(t *testing.T) {
	content := formattest.Must(os.ReadFile("../format/parquet/testdata/numbers.parquet"))
	load := func(name string) error {
		row := formattest.Must(udr.RecordType("Rate", udr.Field{Name: "text", Type: udr.StringType}, udr.Field{Name: name, Type: formattest.Money}))
		rates := formattest.Must(table.New("rates", row, table.Settings{File: "rates.parquet", Format: parquet.Format, Prefix: "text"}))
		return rates.Load(content)
	}
	if err := load("noisy"); err != nil {
		t.Errorf("a float is no longer rounded: %v", err)
	}
	if err := load("exact"); err == nil || !strings.Contains(err.Error(), `exact: "1.0000000000000001`) {
		t.Errorf("expected a fault of the decimal's places, but got %v", err)
	}
}
