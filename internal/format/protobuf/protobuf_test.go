package protobuf

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/connect/registry"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/pkg/udr"
)

const definition = "schema: testdata/usage.proto\nimports: [testdata/google/type/decimal.proto]\n"

var usage = formattest.Compile(Kind, definition)

func fixture(name string) string { return string(formattest.Must(os.ReadFile("testdata/" + name))) }

func TestAFileOfGooglesLibraryIsReadAndWrittenBack(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, usage, fixture("good.pb")),
		"0: Usage{id…é…-3…-12345678901234567890.0128…2026-03-26T14:30:00.000000001Z…-1m30.5s…DATA…-1…x…-7…octets…0…0.1…ff…}",
		"0: Usage{id…VOICE…}")
	formattest.ExpectWrittenBack(t, usage, 1, fixture("good.pb"))
}

func TestWhatAFieldCannotHoldIsABadRecord(t *testing.T) {
	const unitsAsText, cutShort = "\x03\x12\x01x", "\x02\x0a\x05"
	formattest.Expect(t, formattest.ReadChecked(t, usage, unitsAsText+cutShort+fixture("bad.pb")),
		"0: BAD_RECORD: units: expected int32, but field 2 was written with the wire type 2",
		"0: BAD_RECORD: it is no acme.Usage: cannot parse invalid wire-format data",
		"0: BAD_RECORD: octets: 9223372036854775808 is too large for an int",
		"0: BAD_RECORD: kind: Kind has no value 7; add it to the schema",
		"0: BAD_RECORD: charge: …more than 19 decimal places",
		"0: BAD_RECORD: at: …not in the years 1 to 9999",
		"0: BAD_RECORD: length: …at most 292 years",
		"0: Usage{id…last…}")
}

func TestAVarintIsNeverCutToFit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.proto")
	formattest.Must(0, os.WriteFile(path, []byte(`syntax = "proto2"; import "google/protobuf/wrappers.proto";
		message M {
			optional int32 i = 1; optional uint32 u = 2; optional sint32 s = 3; optional bool b = 4; optional E e = 5;
			repeated int32 list = 6; map<int32, int32> pairs = 7; optional google.protobuf.Int32Value boxed = 8;
			optional group G = 9 { optional int32 i = 1; }
			enum E { A = 0; }
		}`), 0o666))
	f := formattest.Compile(Kind, "schema: "+path)
	varint := func(n int64) string { return string(binary.AppendUvarint(nil, uint64(n))) }
	sized := func(body string) string { return varint(int64(len(body))) + body }
	for body, want := range map[string]string{
		"\x08" + varint(math.MinInt32):   "M{i…-2147483648…",
		"\x08" + varint(math.MaxInt32):   "M{i…2147483647…",
		"\x10" + varint(math.MaxUint32):  "M{…u…4294967295…",
		"\x18" + varint(math.MaxUint32):  "M{…s…-2147483648…",
		"\x4b\x08" + varint(-7) + "\x4c": "M{…G{i…-7…",

		"\x08" + varint(3e9):               "BAD_RECORD: i: 3000000000 does not fit the type int32…",
		"\x08" + varint(math.MinInt32-1):   "BAD_RECORD: i: -2147483649 does not fit…",
		"\x10" + varint(1<<32):             "BAD_RECORD: u: 4294967296 does not fit the type uint32…",
		"\x18" + varint(1<<32):             "BAD_RECORD: s: 2147483648 does not fit the type sint32…",
		"\x20\x02":                         "BAD_RECORD: b: 2 does not fit the type bool…",
		"\x28" + varint(1<<32):             "BAD_RECORD: e: 4294967296 does not fit the type enum…",
		"\x30" + varint(5e9):               "BAD_RECORD: list: 5000000000 does not fit…",
		"\x32" + sized("\x01"+varint(5e9)): "BAD_RECORD: list: 5000000000 does not fit…",
		"\x3a" + sized("\x08"+varint(5e9)): "BAD_RECORD: pairs: key: 5000000000 does not fit…",
		"\x3a" + sized("\x10"+varint(5e9)): "BAD_RECORD: pairs: value: 5000000000 does not fit…",
		"\x3a" + sized("\x12\x01x"):        "BAD_RECORD: pairs: value: expected int32, but field 2 was written with the wire type 2",
		"\x42" + sized("\x08"+varint(5e9)): "BAD_RECORD: boxed: value: 5000000000 does not fit…",
		"\x4b\x08" + varint(5e9) + "\x4c":  "BAD_RECORD: g: i: 5000000000 does not fit…",
	} {
		formattest.Expect(t, formattest.ReadChecked(t, f, sized(body)), "0: "+want)
	}
}

func TestPaddingIsNoRecords(t *testing.T) {
	const units = "\x02\x10\x05"
	nuls := strings.Repeat("\x00", 4096)
	for _, source := range []string{units + nuls, units + nuls + units, units + nuls[:2]} {
		formattest.Expect(t, formattest.ReadChecked(t, usage, source), "0: Usage{…5…}", "failed: offset 3: expected a message but found NUL bytes…")
		formattest.CheckContract(t, formattest.Decoder(usage), source, len(units)+1)
	}
	formattest.Expect(t, formattest.ReadChecked(t, usage, "\x00"+units+"\x00"), "0: Usage{…}", "0: Usage{…5…}", "0: Usage{…}")
}

func TestAWrongLengthFailsTheFile(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, usage, "\x00\xff\xff\xff\x7f"), "0: Usage{…}", "failed: offset 1: expected a message's length…")
	formattest.Expect(t, formattest.ReadChecked(t, usage, "\x05\x0a"), "failed: offset 0: the file ends within a message…")
}

func TestNothingIsCutToBeWritten(t *testing.T) {
	for field, c := range map[string]struct {
		value udr.Value
		want  string
	}{
		"units":  {udr.IntValue(1 << 31), "units: 2147483648 does not fit the type int32"},
		"octets": {udr.IntValue(-1), "octets: -1 does not fit the type uint64"},
		"kind":   {udr.StringValue("SMS"), `kind: Kind has no value "SMS"`},
		"number": {udr.StringValue("44"), "number and imsi are both set, and party takes only one"},
	} {
		record := formattest.Records(t, usage, fixture("good.pb"))[0]
		formattest.Must(0, record.Set(field, c.value))
		if _, err := formattest.Write(usage, 1, record); fmt.Sprint(err) != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestASchemaThatWeirCannotHoldIsAMistake(t *testing.T) {
	cases := map[string]string{
		"schema: testdata/usage.proto": "…usage.proto:7:8: list a file under imports whose path ends in google/type/decimal.proto",
		definition + "message: Usag":   `…no message "Usag"; did you mean "Usage"?`,
	}
	for field, want := range map[string]string{"M next": "…the message M holds itself…", "map<bool, M2> m": "…m.proto:1:…", "map<bool, int32> m": "…M.m: a map's key…"} {
		path := filepath.Join(t.TempDir(), "m.proto")
		formattest.Must(0, os.WriteFile(path, []byte(`syntax = "proto3"; message M { `+field+` = 1; }`), 0o666))
		cases["schema: "+path] = want
	}
	formattest.ExpectMistakes(t, Kind, cases)
}

func codecOf(message string) *codec {
	file := formattest.Must(compile("usage.proto", fixture("usage.proto"), registryImport))
	c := &codec{message: formattest.Must(findMessage(file, message)), types: exact.Types{}}
	c.typ = formattest.Must(c.recordType(c.message, 0))
	return c
}

func TestAMessageFollowsItsIndexes(t *testing.T) {
	legs := formattest.Decoder(formattest.Compile(Kind, definition+"message: Usage.Leg\nconfluent: {id: 9}"))
	const header, leg = "\x00\x00\x00\x00\x09", "\x04\x00\x00\x08\x0d"
	got := formattest.Read(legs, header+leg)
	formattest.Expect(t, got, "0: Leg{cell…-7}")
	formattest.Expect(t, formattest.Read(legs, header+"\x00"), "0: BAD_RECORD: expected acme.Usage.Leg, but it was written as acme.Usage")
	formattest.Expect(t, formattest.Read(legs, header+"\x02\x02"), "0: BAD_RECORD: the indexes after…")
	if written, err := codecOf("Usage.Leg").appendIndexed(nil, got[0].Record); string(written) != leg || err != nil {
		t.Errorf("got % X, %v", written, err)
	}
}

func TestAWritersSchemaMustMeanTheSame(t *testing.T) {
	c := codecOf("Usage")
	for change, want := range map[[2]string]string{
		{"int32 units = 2", "int32 count = 2; string note = 20"}: "<nil>",
		{"int32 units", "sint32 units"}:                          "units: expected int32, but it was written as sint32",
		{"int32 units", "int64 units"}:                           "units: expected int32, but it was written as int64",
		{"units = 2", "units = 20"}:                              "units: expected it as field 2, but it was written as field 20",
		{"sint64 cell", "repeated sint64 cell"}:                  "legs: cell: expected sint64, but it was written as repeated sint64",
		{"DATA = 1", "DATA = 2"}:                                 "kind: expected DATA as 1, but it was written as 2",
		{"Timestamp at", "Duration at"}:                          "at: expected google.protobuf.Timestamp, but it was written as google.protobuf.Duration",
	} {
		parse := formattest.Must(c.resolve(registry.Schema{Text: strings.Replace(fixture("usage.proto"), change[0], change[1], 1)}))
		if _, err := parse("\x00\x10\x03", new(arena.Arena)); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", change[1], err, want)
		}
	}
}

func FuzzFileAndMessage(f *testing.F) {
	f.Add(fixture("good.pb"), uint(9))
	f.Add(fixture("bad.pb"), uint(9))
	files := formattest.Decoder(usage)
	messages := formattest.Decoder(formattest.Compile(Kind, definition+"confluent: {id: 9}"))
	f.Fuzz(func(t *testing.T, source string, cut uint) {
		formattest.CheckContract(t, files, source, int(cut%uint(len(source)+1)))
		formattest.CheckContract(t, messages, "\x00\x00\x00\x00\x09"+source)
	})
}
