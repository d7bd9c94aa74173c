package ber_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/ber"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) { formattest.Main(m) }

// rec is the module of the smallest tests.
const rec = "Rec ::= [1] SEQUENCE { id [0] INTEGER, secs [1] INTEGER OPTIONAL, ... }"

// load compiles a format file whose module has the given definitions, under implicit tags.
func load(t testing.TB, definitions, settings string) (format.Format, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"m.asn":  "M DEFINITIONS IMPLICIT TAGS ::= BEGIN\n" + definitions + "\nEND",
		"f.yaml": "kind: ber\nmodule: m.asn\n" + settings,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return format.Catalog{Kinds: []format.Kind{ber.Kind}}.Open(filepath.Join(dir, "f.yaml"))
}

func mustLoad(t testing.TB, definitions, settings string) format.Format {
	t.Helper()
	f, err := load(t, definitions, settings)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func decoderOf(t formattest.T, f format.Format) format.Decoder {
	return formattest.NewDecoder(t, f, nil, format.ReadOptions{})
}

func unhex(digits string) string {
	return string(formattest.Must(hex.DecodeString(strings.Join(strings.Fields(digits), ""))))
}

// expect reads hex, checks what comes of it, and checks that no cut changes that.
// A record is written "offset: record", and a bad one "offset: CODE: message".
func expect(t *testing.T, f format.Format, digits string, want ...string) []formattest.Outcome {
	t.Helper()
	decoder, source := decoderOf(t, f), unhex(digits)
	outcomes := formattest.Read(decoder, source)
	got := make([]string, len(outcomes))
	matches := len(got) == len(want)
	for i, o := range outcomes {
		got[i] = o.String()
		switch {
		case o.Record != nil:
			got[i] = fmt.Sprint(o.Record.Origin.Offset, got[i][1:])
		case o.Bad != nil:
			got[i] = fmt.Sprint(o.Bad.Offset, got[i][1:])
		}
		matches = matches && formattest.Matches(got[i], want[i])
	}
	if !matches {
		t.Fatalf("%s gives:\n%s\nwant:\n%s", digits, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	for cut := range len(source) {
		formattest.CheckContract(t, decoder, source, cut)
	}
	return outcomes
}

// write encodes records as one file, whose sequence number is 9.
func write(f format.Format, records ...*udr.Record) (string, error) {
	encoder, err := f.NewEncoder(records[0].Type(), format.WriteOptions{})
	if err != nil {
		return "", err
	}
	file, err := encoder.Begin(nil)
	for i := 0; i < len(records) && err == nil; i++ {
		file, err = encoder.Append(file, records[i])
	}
	if err == nil {
		file, err = encoder.End(file)
	}
	if numbered := encoder.(format.Numbered); err == nil && numbered.HasBlanks() {
		for _, blank := range numbered.Blanks() {
			copy(file[blank.Offset:], blank.Encode(9))
		}
	}
	return string(file), err
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !formattest.Matches(err.Error(), "…"+want+"…") {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestMistakesInAFormatFileNameTheirPlaceAndCure(t *testing.T) {
	const module = rec + " Batch ::= SEQUENCE { name Name, list SEQUENCE OF Rec, total INTEGER } Name ::= OCTET STRING P ::= [PRIVATE 40] SET {}"
	for settings, want := range map[string]string{
		"type: Rek":                                                `f.yaml:3:7: no module defines the type "Rek"; did you mean "Rec"?`,
		"type: Batch\neach: lists":                                 `f.yaml:4:7: Batch has no field "lists"; did you mean "list"?`,
		"type: Batch\neach: name":                                  "Batch.name is not a list",
		"type: Batch\neach: list.id":                               `Batch.list is a list(Rec), and has no field "id"`,
		"type: Batch\neach: list\ncarry: {n: total}":               "f.yaml:5:12: Batch.total does not come before Batch.list",
		"type: Batch\neach: list\ncarry: {a: name, b: name}":       "Batch.name overlaps another path",
		"type: Batch\neach: list\ncarry: {id: name}":               `Rec has two fields named "id"`,
		"type: Batch\neach: list\ncount: name":                     "Batch.name is not an int",
		"type: Batch\ncount: total":                                "count needs each",
		"type: Batch\ncarry: {n: name}":                            "carry needs each",
		"type: Batch\neach: list\nframe: {size: 2}":                "remove each",
		"type: Batch\nconvert: {tbcd: Nme}":                        `f.yaml:4:17: Batch holds no Nme; did you mean "Name"?`,
		"type: Batch\nconvert: {tbcd: Name, bcd: Name}":            "Name is listed twice",
		"type: Batch\nconvert: {tbcd: Rec.id}":                     "Rec_id cannot be converted",
		"type: Batch\nconvert: {tbcd: Rec.sec}":                    `did you mean "secs"?`,
		"type: Rec\noverride: {Rec.id: '[0] Numbr'}":               "f.yaml:4:…M neither defines nor imports Numbr",
		"type: Rec\nproducer: {release: 3, ts_number: 7, node: x}": `producer needs framing: ts32297…release is from 4 to 98, not 3…"x" is not an IP address`,
		"type: Rec\nfiller: [F]":                                   `a filler is one byte in hex, such as FF or 00, not "F"`,
		"type: P\nfiller: [FF]":                                    "FF cannot be filler, since P can start with it",
		"type: Rec\nframe: {size: 3, length_at: 2}":                "a length of 2 bytes at 2 is not within a header of 3",
		"type: Rec\nframe: {size: 9, length_size: 8}":              "a length has 1 to 4 bytes",
		"type: Rec\nframing: ts32297\nfile_header: 4":              "ts32297 has its own headers",
	} {
		_, err := load(t, module, settings)
		expectError(t, err, want)
	}
	_, err := load(t, "T ::= SEQUENCE {\n  a }", "type: T")
	expectError(t, err, `m.asn:3:5: expected a type but found "}"`)

	_, err = mustLoad(t, rec, "type: Rec").NewDecoder(nil, format.ReadOptions{SkipLines: 1})
	expectError(t, err, "skip_lines: the format BER has no setting skip_lines")
}

func TestTypesBeyondTheLimitsAreRefusedQuickly(t *testing.T) {
	var doubling, deep strings.Builder
	for i := range 200 {
		fmt.Fprintf(&deep, "T%d ::= SEQUENCE { a T%d }\n", i, i+1)
		if i < 60 {
			fmt.Fprintf(&doubling, "T%d ::= SEQUENCE { a T%d, b T%[2]d }\n", i, i+1)
		}
	}
	_, err := load(t, doubling.String(), "type: T0")
	expectError(t, err, "more than the limit of 1048576 fields in all")
	_, err = load(t, deep.String(), "type: T0")
	expectError(t, err, "more than the limit of 100 types round it")
}

// The folder has the constructs of TS 32.298: classes, parameters, a name in two
// modules, and imports from modules that are not there.
func TestChargingModulesLoadAsTheyArePublished(t *testing.T) {
	f, err := format.Catalog{Kinds: []format.Kind{ber.Kind}}.Open("testdata/gateway.yaml")
	if err != nil {
		t.Fatal(err)
	}
	const warning = "testdata/charging/generic.asn:…: warning: ObjectInstance is in the module Management, which was not given; it stays raw bytes"
	if !formattest.Matches(f.Warnings.Error(), warning) || len(f.Warnings) != 1 {
		t.Errorf("the warnings are:\n%s", f.Warnings)
	}
	expect(t, f, `BF4F 51  8D09 260326143000 2B 0100  8001 55  8308 00010121436587F9  A406 8004 C0000201  8504 FFFFFFFE
		9607 91440297641032  B003 8001 24  B10C 300A 0603 2A0304 A203 0201 07  B203 8301 AA  B303 8001 01  9F817D 01 07`,
		`0: Record{gatewayRecord: GatewayRecord{recordType: 85, servedIMSI: "001010123456789", address: IPAddress{binary: IPBinaryAddress{v4: 192.0.2.1}}, `+
			`chargingID: 4294967294, openingTime: 2026-03-26T13:30:00Z, diagnostics: Diagnostics{cause: 36}, `+
			`extensions: [Extension_2{identifier: "1.2.3.4", significance: false, information: 020107}], node: 8301aa, `+
			`routing: Diagnostics_2{hops: 1}, servedMSISDN: "442079460123", vendorClass: 7}}`)
	if err := new(udr.Registry).Add(decoderOf(t, f).Routes()[0].Type); err != nil {
		t.Error(err)
	}
}
