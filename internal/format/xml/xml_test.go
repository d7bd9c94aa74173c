package xml_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/xml"
	"github.com/weir/weir/internal/format/xmlpush"
	"github.com/weir/weir/internal/record/stream"
)

func TestMain(m *testing.M) { formattest.Main(m) }

func load(settings string) (format.Format, error) {
	return format.Catalog{Kinds: []format.Kind{xml.Kind}}.Parse("f.yaml", []byte("kind: xml\n"+settings))
}

func decoderOf(t formattest.T, settings string) format.Decoder {
	t.Helper()
	f, err := load(settings)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return formattest.NewDecoder(t, f, nil, format.ReadOptions{})
}

// expect checks what a document reads as, and that no cut changes that.
func expect(t *testing.T, settings, document string, want ...string) []formattest.Outcome {
	t.Helper()
	decoder := decoderOf(t, settings)
	outcomes := formattest.Read(decoder, document)
	formattest.Expect(t, outcomes, want...)
	for cut := range len(document) {
		formattest.CheckContract(t, decoder, document, cut)
	}
	return outcomes
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !formattest.Matches(err.Error(), "…"+want+"…") {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestFieldsAreTyped(t *testing.T) {
	expect(t, `
record: r
decimal_mark: ","
timezone: Europe/Paris
fields:
  id: { type: int, path: "@id" }
  oil: decimal(2)
  unit: { path: oil/@uom }
  at: time?
  day: { type: time?, path: more/day, time_layout: 02/01/2006 }
  flags: { type: list(string), path: flag }
  parts: { type: list(record)?, path: part, fields: { n: { type: int, path: "@n" }, text: { path: . } } }
`, `<a>
<r id="07"><oil uom="m3"> 1,5 </oil><at>2026-07-01T12:00:00</at><more><day>02/01/2026</day></more><flag>a</flag><other/><flag/><part n="1">x</part></r>
<r id="8"><at/><oil uom="">2</oil></r>
<r id="x"/>
<r id="9"><oil uom="m3">
1,555</oil></r>
<r id="9"><oil>1</oil></r>
<r id="9"><oil uom="">1</oil><oil>2</oil></r>
<r id="9"><oil uom="">1</oil><at><date/></at></r>
<r id="9"><oil uom="">1</oil><part n="1"/><part/></r>
<r id="9"><oil>1 & 2</oil></r>
<r id="9"><r id="10"/></r>
</a>`,
		`2: R{id: 7, oil: 1.5, unit: "m3", at: 2026-07-01T10:00:00Z, day: 2026-01-01T23:00:00Z, flags: ["a", ""], parts: [R_parts{n: 1, text: "x"}]}`,
		`3: R{id: 8, oil: 2, unit: "", flags: []}`,
		`4: BAD_RECORD: id: "x" …, in "@id" on line 4`,
		`5: BAD_RECORD: oil: "\n1,555" …, in "oil" on line 5`,
		`7: BAD_RECORD: unit: there is no "oil/@uom"; if that may be, make the type string?`,
		`8: BAD_RECORD: oil: "oil" comes 2 times; if that may be, make the type list(decimal(2))`,
		`9: BAD_RECORD: at: expected text but found elements…`,
		`10: BAD_RECORD: parts.1.n: there is no "@n"…`,
		`11: BAD_RECORD: a/r/oil: expected a reference such as &amp; but found "& 2", on line 11`,
		`12: BAD_RECORD: it holds another r, on line 12; to make only one of them a record, name its parent in record`,
	)
}

const carrying = `
record: r
fields:
  id: { from: w, path: "@id" }
  name: { type: string?, from: w }
  ends: { type: list(int), from: w, path: period/@end }
  n: { type: int, path: . }
`

func TestAncestorsFieldsAreCarriedDown(t *testing.T) {
	expect(t, carrying, `<a>
<w id="1"><name>one</name><period end="5"/><period end="6"/><r>1</r><deeper><name>other</name><r>2</r></deeper>
<w id="inner"><name>two</name><r>3</r></w><r>4</r></w>
<w id="3"><r>5</r></w><r>6</r>
<w id="4"><name/><name/><r>7</r></w></a>`,
		`2: R{id: "1", name: "one", ends: [5, 6], n: 1}`, `2: R{id: "1", name: "one", ends: [5, 6], n: 2}`,
		`3: R{id: "inner", name: "two", ends: [], n: 3}`, `3: R{id: "1", name: "one", ends: [5, 6], n: 4}`,
		`4: R{id: "3", ends: [], n: 5}`, `4: BAD_RECORD: id: there is no "w/@id"…`, `5: BAD_RECORD: name: "w/name" comes 2 times…`)
}

func TestWhatCannotBeCarriedCancelsTheFile(t *testing.T) {
	expect(t, carrying, `<w id="1"><r>1</r><name>late</name></w>`, `1: R{id: "1", ends: [], n: 1}`, "failed: line 1: w/name: it comes after records that name is carried into")
	expect(t, carrying, `<w id="1"><period end="1"><r>1</r></period></w>`, "failed: line 1: w/period: it is carried down, but holds records itself…")
	expect(t, carrying, `<w id="1"><name>A & B</name></w>`, "failed: line 1: w/name: expected a reference…")
	expect(t, carrying, `<w id="1"><name><first/></name></w>`, "failed: line 1: w/name: expected text but found elements…")
	formattest.Expect(t, formattest.Read(decoderOf(t, carrying), "<w>"+strings.Repeat("<name>"+strings.Repeat("x", 1<<19)+"</name>", 3)), "failed: …more than the limit of…")
}

func TestADocumentWithNoRecordIsRefusedUnlessThatIsAllowed(t *testing.T) {
	const settings, document = "record: a/{v1}r\nfields: {n: int?}\n", `<a xmlns="v2"><r/></a>`
	expect(t, settings, document, "failed: there is no a/{v1}r; check record, or set allow_empty if a document may have none")
	expect(t, settings+"allow_empty: true", document)
	expect(t, settings, "")
}

func TestAReplayHasItsEncodingNamespacesAndCarriedFields(t *testing.T) {
	bad := expect(t, carrying, "<?xml version='1.0' encoding='ISO-8859-1'?><w id='\xE9' xmlns:p='u'><name>\xF8</name>\n<p:r>\xBD</p:r></w>", `2: BAD_RECORD: n: "½" …`)[0]
	fixed := decoderOf(t, strings.Replace(carrying, "n: { type: int,", "n: {", 1))
	formattest.Expect(t, formattest.Replay(fixed, bad), `2: R{id: "é", name: "ø", ends: [], n: "½"}`)
}

func TestMistakesInAFormatFileNameTheirPlaceAndCure(t *testing.T) {
	for field, want := range map[string]string{
		"a: itn":                          `f.yaml:4:6: unknown type "itn"; did you mean "int"?`,
		"a: list(list(int))":              "XML has no list(list(int)); use list(record)",
		"a: record":                       "R_a has no fields",
		"a: {fields: {b: int}}":           "only a record has fields",
		"a: {path: b//c}":                 `f.yaml:4:13: "b//c" is not a path`,
		"a: {path: '@b/c'}":               "is not a path",
		"a: {from: w/x}":                  "is not the name of one element",
		"a: {from: w, path: .}":           "carry an attribute or a child",
		"a: {from: all, path: w/@id}":     "the path leads into w, which is or holds the record",
		"a: {type: time, time_layout: x}": "f.yaml:4:32: ",

		"a: {type: record, path: '@a', fields: {b: int}}": "a record is an element, not an attribute",
		"a: {type: record, fields: {b: {from: w}}}":       "only into the outermost record",
	} {
		_, err := load("record: w/r\nfields:\n  " + field)
		expectError(t, err, want)
	}
	_, err := load("record: a b\nfields: {a: int}")
	expectError(t, err, `f.yaml:2:9: "a b" is not a path of names`)
}

func TestAFlatRecordCostsNoAllocation(t *testing.T) {
	read := formattest.Endless(t, decoderOf(t, "record: r\nfields: {id: {path: '@id'}, n: int}"), "<a>", "<r id='x'><n>1</n></r>\n")
	if allocations := testing.AllocsPerRun(10_000, read); allocations > 0 {
		t.Errorf("%v allocations a record", allocations)
	}
}

func TestThePrinterNeedsNoDefinition(t *testing.T) {
	var out strings.Builder
	document := xmlpush.NewReader(stream.New(strings.NewReader(`<a xmlns:p="u" xmlns:q="v">
		<r id="007" p:id="8" p:unit="m"> <v u="ft">5</v> <v>{</v> <e/> <n><one>"&lt;"</one></n> <p:x/> <q:x/> </r> <r>text</r> <r/> </a>`)), xml.NewPrinter(&out))
	document.Want(xmlpush.Path{{Local: "r"}})
	const want = `{"@id":"007","@p:id":"8","@unit":"m","v":[{"@u":"ft","#text":"5"},"{"],"e":"","n":{"one":"\"<\""},"x":"","{v}x":""}
{"#text":"text"}
{}
`
	if err := document.Run(); err != nil || out.String() != want {
		t.Errorf("got %s, %v", out.String(), err)
	}
}
