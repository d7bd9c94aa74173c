package format_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/binary"
	"github.com/weir/weir/internal/format/delimited"
	"github.com/weir/weir/internal/format/fixed"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/format/keyvalue"
)

var catalog = format.Catalog{Kinds: []format.Kind{binary.Kind, delimited.Kind, fixed.Kind, jsonl.Kind, keyvalue.Kind}}

func TestAllMistakesInAFormatFileAreReportedAtTheirPlaces(t *testing.T) {
	const definition = `kind: fixd
timezone: London
records:
  Call:
    fields:
      id: {width: wide}
      n: {type: itn, widht: 2}
      late: {width: 1, start: 1}
`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "calls.yaml"), []byte(definition), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	_, err := catalog.Open("calls.yaml")
	if want := `calls.yaml:1:7: unknown kind "fixd"; did you mean "fixed"?
    kind: fixd
          ^
calls.yaml:2:11: unknown time zone…
calls.yaml:6:19: width must be a whole number, not "wide"
          id: {width: wide}
                      ^
calls.yaml:7:17: unknown type "itn"; did you mean "int"?…
calls.yaml:7:22: unknown setting "widht"; did you mean "width"?…
calls.yaml:8:31: the first column that is free is 3, not 1…`; !formattest.Matches(fmt.Sprint(err), want) {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestLong_AliasesCannotBlowADefinitionUp(t *testing.T) {
	definition := "kind: json\nrecords:\n  R:\n    fields:\n      f0: &f0 {fields: {a: int}}\n"
	for i := 1; i < 40; i++ {
		definition += fmt.Sprintf("      f%d: &f%[1]d {fields: {a: *f%d, b: *f%[2]d}}\n", i, i-1)
	}
	if _, err := catalog.Parse("bomb.yaml", []byte(definition)); !strings.Contains(fmt.Sprint(err), "more than the limit of") {
		t.Errorf("got %.200v", err)
	}
}

func TestABlankTakesAnyNumber(t *testing.T) {
	for _, c := range []struct {
		blank    format.Blank
		sequence int64
		want     string
	}{
		{format.Blank{Width: 2, Numerals: format.ASCIIDigits}, 99, "99"},
		{format.Blank{Width: 2, Numerals: format.ASCIIDigits}, 199, "01"},
		{format.Blank{Width: 20, Numerals: format.ASCIIDigits}, 12, "00000000000000000012"},
		{format.Blank{Width: 2, Numerals: format.BigEndian}, 258, "\x01\x02"},
		{format.Blank{Width: 1, Numerals: format.LittleEndian}, 256, "\x01"},
	} {
		if got := c.blank.Encode(c.sequence); string(got) != c.want {
			t.Errorf("%+v: got %q for %d", c.blank, got, c.sequence)
		}
	}
}

// FuzzDefinition reads a source by any definition that compiles, and writes its records again.
func FuzzDefinition(f *testing.F) {
	f.Add("kind: binary\nframe: 1\nrecords: {R: {fields: {n: {type: int, bits: 8}, t: {tlv: {}, fields: {a: {tag: 1, as: tbcd}}}}}}", "\x04\x01\x01\x01\x21")
	f.Add("kind: binary\nrecords: {R: {fields: {n: {type: int, width: 1, value: 1}, l: {type: list(int), count: n, width: 1, when: {n: 1}}}}}", "\x01\x02")
	f.Add("kind: fixed\nrecords: {H: {role: header, fields: {s: {type: int, width: 2, fill: sequence}}}, R: {fields: {n: {type: int, width: 2, sign: overpunch}}}}", "01\n1A\n")
	f.Add("kind: delimited\nrecords: {P: {role: parent, fields: {k: {value: P}, n: int}}, R: {carry: {P: n}, fields: {l: {type: list(int), count: n}}}, T: {role: trailer, of: P, fields: {k: {value: T}, c: {type: int, counts: R}}}}", "P,1\n5\nT,1\n")
	f.Add("kind: json\neach: a\nrecords: {R: {fields: {b: {fields: {c: decimal(2)?}}}}}", `{"a":[{"b":{"c":1}}]}`)
	f.Add("kind: keyvalue\ntitle: t\nrecords: {R: {fields: {t: string, a: list(int)}}}", "T\n a = 1\n")
	f.Fuzz(func(t *testing.T, definition, source string) {
		compiled, err := catalog.Parse("fuzz.yaml", []byte(definition))
		if err != nil {
			return
		}
		formattest.CheckContract(t, formattest.Decoder(compiled), source, len(source)/2)
		for _, o := range formattest.Read(formattest.Decoder(compiled), source) {
			if o.Record != nil {
				_, _ = formattest.Write(compiled, 1, o.Record) // may refuse, but not panic
			}
		}
	})
}
