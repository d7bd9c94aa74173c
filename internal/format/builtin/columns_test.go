package builtin_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/builtin"
	"github.com/weir/weir/internal/format/csv"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

// mostly draws the first of some cells far more often than the others.
func mostly(cells ...string) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		if rapid.IntRange(0, 24).Draw(t, "odd") != 7 {
			return cells[0]
		}
		return rapid.SampledFrom(cells).Draw(t, "cell")
	})
}

// Times around the hour that London's clocks repeat make the order of the rows matter.
var times = rapid.OneOf(
	rapid.StringMatching(`2026-10-25 0[0-2]:[0-5]5:00`),
	mostly("2026-10-25 01:30:00", "", " ", "25/10/2026 01:15", "10/25/2026 01:15", "01/02/2026 01:15", "2026-10-25T01:10:00Z", "2026-10-25 24:00:00",
		"2026-10-25 01:60:00", "2026-10-25 01;10:00", "2026-02-30 01:00:00", "2026-10-25 01:20:00.5"),
)

func checkColumns(t *testing.T, d format.Decoder, start string, cells ...*rapid.Generator[string]) {
	row := rapid.Custom(func(t *rapid.T) string {
		var drawn []string
		for _, cell := range cells {
			drawn = append(drawn, cell.Draw(t, "cell"))
		}
		return strings.Join(drawn, ",") + mostly("\n", "\r\n", "\n\n", ",\n", "\n"+start, "\n,,,\n", "").Draw(t, "end")
	})
	inColumns := 0
	rapid.Check(t, func(t *rapid.T) {
		count, err := formattest.CompareColumns(d, start+strings.Join(rapid.SliceOfN(row, 5, 60).Draw(t, "rows"), ""))
		if err != nil {
			t.Fatal(err)
		}
		inColumns += count
	})
	if inColumns < 200 {
		t.Errorf("only %d records were read as columns", inColumns)
	}
}

var (
	texts = mostly("a", "", `""`, `"a,b"`, `"a ""b"" c"`, `"a`, `a"b`, ` "a" `, "\"a\nb\"", strings.Repeat("x", 70), "4.4E+11", "a <1>")
	ints  = mostly("61", "", "-5", `"7"`, " 8", "1.0", "x", "99999999999999999999")
)

func TestCallsReadAsColumnsAreThoseReadOneByOne(t *testing.T) {
	one := rapid.Just("t")
	checkColumns(t, formattest.NewDecoder(t, builtin.Asterisk, nil, format.ReadOptions{Timezone: "Europe/London"}), "",
		texts, texts, one, one, texts, one, one, one, one, times, times, times, ints, rapid.Just("1"),
		mostly("ANSWERED", " BUSY"), mostly("DOCUMENTATION", "3", "other"), mostly("1780300800.42", "", "1780300800"), mostly(`""`, "1780300800.42"))
}

func TestRowsOfCSVReadAsColumnsAreThoseReadOneByOne(t *testing.T) {
	typ, err := udr.RecordType("Row",
		udr.Field{Name: "text", Type: udr.StringType}, udr.Field{Name: "at", Type: udr.TimeType, Optional: true},
		udr.Field{Name: "amount", Type: udr.DecimalType}, udr.Field{Name: "note", Type: udr.StringType, Optional: true},
		udr.Field{Name: "count", Type: udr.IntType, Optional: true}, udr.Field{Name: "missing", Type: udr.TimeType, Optional: true})
	if err != nil {
		t.Fatal(err)
	}
	amounts := mostly("2", "1.5", `"1,5"`, "1.234", `"1,234"`, "-0.25", "", "12345678901234567890.123")
	checkColumns(t, formattest.NewDecoder(t, csv.Format, typ, format.ReadOptions{Timezone: "Europe/London"}),
		"text,at,spare,amount,note,count\n", texts, times, texts, amounts, texts, ints)
}
