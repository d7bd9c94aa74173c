package keyvalue_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/keyvalue"
)

func TestMain(m *testing.M) { formattest.Main(m) }

var sessions = formattest.Compile(keyvalue.Kind, `
title: received
ignore: '\s*#.*'
records:
  Session:
    fields:
      received: string
      user: {key: User-Name}
      octets: int?
      class: list(string)
      other: "map(string, list(string))"
`)

var untitled = formattest.Compile(keyvalue.Kind, `
assignment: ": "
records:
  Use: {fields: {kind: {value: use}, units: int, at: time?, flag: bool, rate: decimal, notes: list(string)}}
  End: {role: trailer, fields: {kind: {value: end}, uses: {type: int, counts: Use}}}
`)

const block = "Monday\n\tUser-Name = \"a \\\"b\\\" \\\\ \\n\\245é\"\n\toctets = 5\n\tclass = \"x\"\n\tclass = \"y\"\n\tVendor:1 = \"p=q\"\n\tVendor:1 = \"\"\n\n"

func TestEachNotationOfABlockGivesTheSameRecord(t *testing.T) {
	for _, source := range []string{
		block,
		"\uFEFF" + strings.ReplaceAll(block, "\n", "\r\n"),
		strings.ReplaceAll(block, "\t", "    "),
		strings.ReplaceAll(block, " = ", "="),
		strings.TrimSuffix(block, "\n"),
		strings.NewReplacer("\toctets", "# a note\n\tOCTETS", `"x"`, "x ").Replace(block),
	} {
		const want = `…: Session{received: "Monday", user: "a \"b\" \\ \n\xa5é", octets: 5, class: ["x", "y"], other: {"Vendor:1": ["p=q", ""]}}`
		formattest.Expect(t, formattest.ReadChecked(t, sessions, source+strings.TrimRight(source, "\r\n")), want, want)
	}
	formattest.ExpectWrittenBack(t, sessions, 1, block+block)
}

func TestABadBlockCostsOnlyItself(t *testing.T) {
	for bad, want := range map[string]string{
		"T\n\toctets = 1\n":                          "User-Name: the key is missing…",
		"T\n\tUser-Name = a\n\tUser-Name = b\n":      "user: the key appears twice; if it may, declare it as list(string)",
		"T\n\tUser-Name = a\n\toctets = many\n":      `octets: "many" is not a whole number`,
		"T\n\tUser-Name = \"a\n":                     "User-Name: …opens a quote that is not closed",
		"T\n\tUser-Name = \"a\" b\n":                 "User-Name: …goes on after its closing quote",
		"T\n\tUser-Name = a\n\tcut sho\n":            `expected a key, "=" and a value but found "\tcut sho"`,
		"\toctets = 1\n\tUser-Name = half a block\n": "expected a title that is not indented…",
		"The detail file\n":                          "expected indented keys and values under…set skip_lines",
	} {
		got := formattest.ReadChecked(t, sessions, bad+block)
		formattest.Expect(t, got, "1: BAD_RECORD: "+want, "…: Session{…")
		if got[0].Bytes != bad {
			t.Errorf("kept %q of %q", got[0].Bytes, bad)
		}
	}
}

func TestABlockOverTheLimitFailsTheSource(t *testing.T) {
	for _, source := range []string{"T\n" + strings.Repeat("\tclass = x\n", 200_000), strings.Repeat("T", 2<<20) + "\n\tUser-Name = a\n"} {
		formattest.Expect(t, formattest.Read(formattest.Decoder(sessions), source), "failed: line 1: …limit of 1 MiB")
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	formattest.CheckOwnRoundTrip(t, untitled, formattest.Drawn{"kind": formattest.Texts("use")})
}

func TestEveryMistakeInADefinitionIsNamed(t *testing.T) {
	formattest.ExpectMistakes(t, keyvalue.Kind, map[string]string{
		"title: t\nassignment: ' '\nrecords: {R: {fields: {a: int}}}": "expected a sign…\nR needs the field t…",
		"records: {R: {fields: {a: 'map(string, int)'}}}":             "a field is a single value or a list of them…",
		"records: {R: {fields: {a: int, b: {key: a}}}}":               `another field has the key "a"`,
	})
}

func FuzzRead(f *testing.F) {
	formattest.FuzzSources(f, []string{block + block, "kind: use\nunits: 1\nflag: 1\nrate: 2\n\nkind: end\nuses: 1\n"}, sessions, untitled)
}
