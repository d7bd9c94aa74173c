package xml_test

import (
	stdxml "encoding/xml"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

// encoderOf returns an encoder of a format's own type, and that type.
func encoderOf(settings string) (format.Encoder, *udr.Type, error) {
	f := formattest.Must(load(settings))
	typ := f.OwnRoutes()[0].Type
	encoder, err := f.NewEncoder(typ, format.WriteOptions{})
	return encoder, typ, err
}

func TestParentsAreWrittenAgainWhenWhatTheyCarryChanges(t *testing.T) {
	encoder, typ, err := encoderOf(`
record: "{u}all/w/r"
fields:
  owner: { from: all, path: "@{v}owner" }
  name: { from: w }
  note: { type: string?, path: more/note }
`)
	if err != nil {
		t.Fatal(err)
	}
	file := formattest.Must(encoder.Begin(nil))
	add := func(values ...string) (err error) {
		record := udr.New(typ)
		for i, value := range values {
			record.Put(i, udr.StringValue(value))
		}
		file, err = encoder.Append(file, record)
		return err
	}
	for _, values := range [][]string{{"A", "1", "<&\r"}, {"A", "1"}, {"A", "2"}} {
		if err := add(values...); err != nil {
			t.Fatal(err)
		}
	}
	expectError(t, add("B", "2"), "what is carried from all differs from the file's first record")
	expectError(t, add("A", "3", "\x00"), `note: "\x00" has bytes that XML cannot hold`)
	const want = stdxml.Header + `<all xmlns="u" xmlns:n0="v" n0:owner="A">
<w><name>1</name>
<r><more><note>&lt;&amp;&#xD;</note></more></r>
<r></r>
</w>
<w><name>2</name>
<r></r>
</w>
</all>
`
	file = formattest.Must(encoder.End(file))
	if string(file) != want {
		t.Errorf("wrote:\n%s", file)
	}
}

func TestAFormatThatCouldNotBeReadBackIsNotWritten(t *testing.T) {
	for fields, want := range map[string]string{
		"{a: int, b: {path: a}}":              "b: another field has the same element",
		"{a: int, b: {path: a/b}}":            "b: another field has the same element",
		"{a: list(int), b: {path: a/@b}}":     "b: another field has the same element",
		"{a: {path: 'p:a'}}":                  "the prefix of p:a stands for no namespace",
		"{a: {path: '@id', from: elsewhere}}": "record must name that among the parents",
	} {
		_, _, err := encoderOf("record: r\nfields: " + fields)
		expectError(t, err, want)
	}
	for fields, want := range map[string]string{"{id: int}": "Scalars has no field id", "{text: int}": "text: expected int but got string"} {
		_, err := formattest.Must(load("record: r\nfields: "+fields)).NewEncoder(formattest.Scalars, format.WriteOptions{})
		expectError(t, err, want)
	}
}

const everything = `
record: "{u}all/group/{v}r"
allow_empty: true
fields:
  group: { type: bool, from: group, path: "@on" }
  labels: { type: list(string), from: group, path: head/label }
  text: string
  attr: { path: "text/@{w}attr" }
  count: { type: int?, path: deep/er/count }
  ratio: { type: float, path: deep/@ratio }
  charge: decimal(4)?
  at: time
  took: duration
  peer: ip
  raw: bytes
  codes: { type: list(int), path: code/@n }
  only: { type: record?, fields: { rate: decimal? } }
  parts: { type: list(record), path: parts/part, fields: { text: { path: . }, id: { type: int, path: "@id" } } }
`

func TestWhatIsWrittenIsReadBackWhereverTheFileIsCut(t *testing.T) {
	f := formattest.Must(load(everything))
	decoder := formattest.NewDecoder(t, f, nil, format.ReadOptions{})
	typ := decoder.Routes()[0].Type
	encoder := formattest.Must(f.NewEncoder(typ, format.WriteOptions{}))
	rapid.Check(t, func(t *rapid.T) {
		var written []*udr.Record
		file := formattest.Must(encoder.Begin(nil))
		for range rapid.IntRange(0, 8).Draw(t, "records") {
			record := formattest.DrawRecord(t, typ)
			var err error
			if file, err = encoder.Append(file, record); err == nil {
				written = append(written, record)
			} else if !strings.Contains(record.String(), `\x00`) {
				t.Fatalf("%s: %v", record, err)
			}
		}
		document := string(formattest.Must(encoder.End(file)))
		read := formattest.ReadGrowing(t, decoder, document, formattest.DrawCuts(t, document)...)
		if !slices.EqualFunc(read, written, func(o formattest.Outcome, r *udr.Record) bool {
			return udr.RecordValue(o.Record).Equal(udr.RecordValue(r))
		}) {
			t.Fatalf("wrote %v as\n%s\nbut read %v", written, document, read)
		}
		if err := stdxml.Unmarshal([]byte(document), new(struct{})); err != nil {
			t.Fatalf("encoding/xml refuses\n%s\n%v", document, err)
		}
	})
}

func FuzzReader(f *testing.F) {
	decoder := decoderOf(f, carrying+"  parts: { type: list(record)?, path: p, fields: { at: time?, unit: { path: '@u' } } }")
	f.Add(`<a xmlns:x="u"><w id="1"><name>one</name><period end="5"/><x:r>1<p u="m"><at>2026-01-01</at></p></x:r><r>&bad;</r><r/></w></a>`, uint16(70))
	f.Add("<?xml version='1.0' encoding='latin1'?><w id='\xE9'><r><![CDATA[\xBD]]></r></w>", uint16(50))
	f.Add("\xFF\xFE<\x00w\x00>\x00<\x00r\x00/\x00>\x00<\x00/\x00w\x00>\x00", uint16(11))
	f.Fuzz(func(t *testing.T, document string, cut uint16) {
		formattest.CheckContract(t, decoder, document, int(cut)%(len(document)+1))
	})
}
