package jsonl_test

import (
	"encoding/json"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/record/stream"
)

func calls(settings string) format.Format {
	return formattest.Compile(jsonl.Kind, settings+`
records:
  Call:
    fields:
      id: {key: "@id"}
      at: {type: time?, time_layout: unix}
      cost: decimal?
      legs: {type: list(record)?, fields: {n: int, tags: "map(string, string)?"}}
`)
}

var export = calls("each: data.calls")

const document = `{"calls": [{"@id": "decoy"}], "note": "\"data\": {\"calls\": [", "data": {"meta": {"calls": [1]},
  "c\u0061lls": [
    {"@id": "a]}", "at": 1780300800, "cost": 12345678901234567890.123456789},
    {"@id": 7,
     "legs": [{"n": 9007199254740993, "tags": {"k": "v"}}], "cost": null}
  ], "after": [{}]}, "more": {"calls": [2]}}
`

func TestTheElementsOfOneArrayAreTheRecords(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, export, "\uFEFF"+document),
		`3: Call{id: "a]}", at: 2026-06-01T08:00:00Z, cost: 12345678901234567890.123456789}`,
		`4: Call{id: "7", legs: [Call_legs{n: 9007199254740993, tags: {"k": "v"}}]}`)
	formattest.Expect(t, formattest.ReadChecked(t, calls("each: ."), `[{"@id":"a"}] [] [{"@id":"b"}]`), `1: Call{id: "a"}`, `1: Call{id: "b"}`)
	formattest.Expect(t, formattest.ReadChecked(t, export, `{"data":{"calls":[]}}`))
}

func TestABadElementCostsOnlyItself(t *testing.T) {
	for element, want := range map[string]string{
		`{"@id":"a","legs":[{"n":"x"}]}`: `legs: item 0: n: "x" is not a whole number`,
		`{"@id":"a","legs":{"n":1}}`:     `legs: expected list(Call_legs) but found an object…`,
		`{"@id":"a","@id":"b"}`:          "id: the key appears twice",
		`{"cost":1}`:                     "@id: the key is missing…",
		`{"@id" "a"}`:                    `expected ":"…`,
		`null`:                           "expected a whole JSON object…",
		`["a",{}]`:                       "expected a whole JSON object…",
	} {
		got := formattest.ReadChecked(t, export, `{"data":{"calls":[`+element+`,{"@id":"next"}]}}`)
		formattest.Expect(t, got, "1: BAD_RECORD: "+want, `1: Call{id: "next"}`)
		if got[0].Bytes != element {
			t.Errorf("kept %s of %s", got[0].Bytes, element)
		}
	}
}

func TestADocumentThatCannotBeFollowedFails(t *testing.T) {
	const start = `{"data":{"calls":[{"@id":"a"}`
	for source, want := range map[string]string{
		"":                                "the document has no array at data.calls; check each",
		`{"data":{"calls":null}}`:         "the document has no array at data.calls…",
		`{"data":[{"calls":[{}]}]}`:       "the document has no array at data.calls…",
		start + `]}}{"data":{"x":[{}]}}`:  "the document has no array at data.calls…",
		`{"x":[{}]}` + start + `]}}`:      "the document has no array at data.calls…",
		start + `]}`:                      "the document does not end…",
		start + `,{"@id":"b`:              "the file ends 9 bytes into a record…",
		start + `{"@id":"b"}]}}`:          `expected "," or "]" after a record…`,
		start + `,]}}`:                    "expected a record…",
		start + `,{"@id":"b"]]}}`:         "a ] closes nothing that is open…",
		start + `]}} garbage`:             "expected a JSON document…",
		strings.Repeat(`{"x":`, 100):      "objects and lists nest deeper than the limit of 64…",
		start + `,{"@id":"b` + "\n\"}]}}": "a string is not closed…",
	} {
		got := formattest.ReadChecked(t, export, source)
		formattest.Expect(t, got[max(len(got)-1, 0):], "failed: line 1: "+want)
	}
	got := formattest.Read(formattest.Decoder(export), start+`,{"@id":"`+strings.Repeat("x", 2<<20)+`"}]}}`)
	formattest.Expect(t, got, "1: Call…", "failed: line 1: the record is longer than the limit of 1 MiB")
}

func TestWhatIsPassedOverIsNotHeld(t *testing.T) {
	parts, megabyte := []io.Reader{strings.NewReader(`{"blob":"`)}, strings.Repeat("x", 1<<20)
	for range 32 {
		parts = append(parts, strings.NewReader(megabyte))
	}
	in := stream.New(io.MultiReader(append(parts, strings.NewReader(`","data":{"calls":[{"@id":"a"}]}}`))...))
	reader := formattest.Decoder(export).Decode(in, nil)
	if _, err := reader.Read(new(arena.Arena)); err != nil {
		t.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	if memory.HeapAlloc > 16<<20 || len(reader.Resume()) > 2<<10 {
		t.Errorf("%d bytes are held, and %d stored", memory.HeapAlloc, len(reader.Resume()))
	}
}

var numbered = formattest.Compile(jsonl.Kind, `
records:
  Head: {role: header, fields: {type: {value: head}, file: {type: int, digits: 4, fill: sequence}}}
  Use: {fields: {units: int}}
  End: {role: trailer, fields: {type: {value: end}, units: {type: int, sums: Use.units}}}
`)

const numberedFile = `{"type":"head","file":"0012"}` + "\n" + `{"units":2}` + "\n" + `{"units":3}` + "\n" + `{"type":"end","units":5}` + "\n"

func TestLinesMayHaveAHeaderAndATrailer(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, numbered, numberedFile), "2: Use{units: 2}", "3: Use{units: 3}")
	formattest.ExpectWrittenBack(t, numbered, 12, numberedFile)
}

func TestADocumentIsWrittenAsJSON(t *testing.T) {
	got, err := formattest.Write(export, 1, formattest.Records(t, export, document)...)
	if !json.Valid([]byte(got)) || !formattest.Matches(got, "{\"data\":{\"calls\":[\n{\"@id\":\"a]}\",\"at\":1780300800,…},\n{…}\n]}}\n") || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatAFormatFileWritesIsReadBack(t *testing.T) {
	for _, f := range []format.Format{calls(""), calls("each: .\ndecimal_mark: ','"), export} {
		formattest.CheckOwnRoundTrip(t, f, formattest.Drawn{"at": formattest.Seconds})
	}
}

func FuzzReadByDefinition(f *testing.F) {
	formattest.FuzzSources(f, []string{document, numberedFile, `[{"@id":"a"},1]`}, export, calls("each: ."), numbered)
}
