package fixed_test

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/fixed"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) { formattest.Main(m) }

func calls(settings string) format.Format {
	return formattest.Compile(fixed.Kind, settings+`
records:
  Call:
    fields:
      id: {width: 4}
      seconds: {type: int, start: 6, width: 4}
      charge: {type: decimal(2), width: 5, implied_point: true, sign: overpunch}
      credit: {type: int?, width: 3, sign: trailing, align: right}
      zone: {type: string?, width: 3}
`)
}

var mainframe = formattest.Compile(fixed.Kind, `
encoding: IBM037
length: 6
records:
  Head: {role: header, fields: {kind: {width: 1, value: H}, number: {type: int, width: 3, fill: sequence}}}
  Item: {fields: {kind: {width: 1, value: D}, name: {width: 2}, units: {type: int, width: 3, sign: overpunch}}}
`)

// mainframeFile is "H012  " and "Dé 01K" in code page 37.
const mainframeFile = "\xC8\xF0\xF1\xF2\x40\x40" + "\xC4\x51\x40\xF0\xF1\xD2"

const callFile = "007  00600012C 5-EU \n a   -0010000}      \n"

func TestFieldsAreCutFromTheirColumns(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, calls(""), callFile),
		`1: Call{id: "007", seconds: 60, charge: 1.23, credit: -5, zone: "EU"}`, `2: Call{id: " a", seconds: -1, charge: 0}`)
	formattest.ExpectWrittenBack(t, calls(""), 1, "007  00600012C 5-EU \n a   -0010001J      \n")
}

func TestEBCDICRowsHaveNoLineEnds(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, mainframe, mainframeFile), `0: Item{kind: "D", name: "é", units: -12}`)
	formattest.ExpectWrittenBack(t, mainframe, 12, mainframeFile)
}

func TestALineOfAnotherWidthIsNeverMisread(t *testing.T) {
	for line, want := range map[string]string{
		"007  00600012C 5-EU":   "expected 20 bytes but found 19 in …set ragged: true",
		"é07  00600012C 5-EU ":  "expected 20 bytes but found 21 in …widths count bytes…",
		"007  00600012C 5-EU x": `expected 20 bytes but found 21 in "007  00600012C 5-EU x"`,
		"007  0 600012C 5-EU ":  `seconds: "0 60" is not a whole number (columns 6 to 9)`,
		"007  0060-012C 5-EU ":  `charge: "+-0123" is not a number…(columns 10 to 14)`,
	} {
		formattest.Expect(t, formattest.ReadChecked(t, calls(""), line+"\n"+callFile), "1: BAD_RECORD: "+want, "2: Call…", "3: Call…")
	}
}

func TestARaggedLineMayLackOnlySpaces(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, calls("ragged: true"), "007  00600012C\n007  0060001\n"),
		`1: Call{id: "007", seconds: 60, charge: 1.23}`, `2: BAD_RECORD: charge: the line ends within the number, after "001"…`)
}

func TestRowsThatHaveShiftedFailTheSource(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, calls("length: 20"), callFile), "0: Call…", "failed: offset 20: the file has line ends; remove length…")
	formattest.Expect(t, formattest.ReadChecked(t, mainframe, mainframeFile[:10]), "failed: offset 6: the file ends 4 bytes into a record…")
}

func TestAValueIsNeverCutToFit(t *testing.T) {
	for _, c := range []struct {
		field int
		value udr.Value
		want  string
	}{
		{0, udr.StringValue("abcé"), `id: "abcé" takes 5 bytes, but the field has 4`},
		{0, udr.StringValue("a\n"), `id: "a\n" holds a line end`},
		{1, udr.IntValue(-1000), `seconds: "-1000" takes 5 bytes, but the field has 4`},
		{2, formattest.Decimal("0.001"), "charge: 0.001 has more than 2 decimal places…"},
	} {
		call := formattest.Records(t, calls(""), callFile)[0]
		call.Put(c.field, c.value)
		if _, err := formattest.Write(calls(""), 1, call); !formattest.Matches(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	for _, settings := range []string{"encoding: windows-1252\nline_end: crlf", "encoding: IBM1047\nlength: 24"} {
		formattest.CheckOwnRoundTrip(t, calls(settings), formattest.Drawn{
			"id": formattest.Texts(`([ a0é"]{0,3}[a0é])?`), "seconds": formattest.Ints(-999, 9999), "charge": formattest.Amounts(99999, 2),
			"credit": formattest.Ints(-99, 99), "zone": formattest.Texts("[A-Z]{1,3}"),
		})
	}
}

func TestEveryMistakeInADefinitionIsNamed(t *testing.T) {
	formattest.ExpectMistakes(t, fixed.Kind, map[string]string{
		"records: {R: {fields: {a: int}}}":                                  `the setting "width" is missing…`,
		"records: {R: {fields: {a: {width: 3}, b: {start: 3, width: 1}}}}":  "the first column that is free is 4, not 3",
		"length: 2\nrecords: {R: {fields: {a: {width: 3}, b: {width: 1}}}}": "the field ends in column 3, but a row has at most 2",
		"encoding: IBM037\nrecords: {R: {fields: {a: {width: 3}}}}":         "EBCDIC has no lines; read it with kind: fixed and a length…",
		"records: {R: {fields: {a: {width: 3, sign: trailing}}}}":           "sign and align: zeros are only for a number",
	})
}

func FuzzRead(f *testing.F) {
	formattest.FuzzSources(f, []string{callFile, mainframeFile}, calls(""), calls("ragged: true\nignore: 9+"), calls("length: 20"), mainframe)
}
