package ber_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

func ownType(fields ...udr.Field) *udr.Type { return formattest.Must(udr.RecordType("Own", fields...)) }

var idField = udr.Field{Name: "id", Type: udr.IntType, Optional: true}

func TestAWorkflowsTypeIsWrittenByItsFieldsNames(t *testing.T) {
	f := mustLoad(t, rec, "type: Rec")
	if got, err := write(f, formattest.Record(ownType(idField), udr.IntValue(7))); err != nil || got != unhex("A1 03 80 01 07") {
		t.Errorf("wrote % X, %v", got, err)
	}
	for typ, want := range map[*udr.Type]string{
		ownType(idField): "id: the field is absent, but the module requires it",
		ownType(udr.Field{Name: "secs", Type: udr.IntType}):         "Own has no field id, which Rec requires",
		ownType(udr.Field{Name: "id", Type: udr.StringType}):        "id: expected int but got string",
		ownType(idField, udr.Field{Name: "sec", Type: udr.IntType}): `sec: Rec has no such field; did you mean "secs"?`,
	} {
		_, err := write(f, udr.New(typ))
		expectError(t, err, want)
	}
}

func TestWhatIsWrittenKeepsToTheModulesLimits(t *testing.T) {
	text, number := udr.StringValue, udr.IntValue
	list := func(size int) udr.Value { return udr.ListValue(slices.Repeat([]udr.Value{number(1)}, size)) }
	for _, c := range []struct {
		typ, settings string
		fits, breaks  udr.Value
		want          string
	}{
		{"OCTET STRING (SIZE (3..8))", "convert: {tbcd: T}", text("0010200000000141"), text("00102000000001412345"), "it has 10 bytes, but the module allows SIZE (3..8)"},
		{"[1] Code (SIZE (2..MAX)) Code ::= IA5String (SIZE (1..most)) most INTEGER ::= 3", "", text("abc"), text("abcd"), "SIZE (1..3)"},
		{"[1] Code (SIZE (2..MAX)) Code ::= IA5String (SIZE (1..3))", "", text("ab"), text("a"), "SIZE (2..MAX)"},
		{`IA5String (FROM ("a".."z") ^ SIZE (1 | 3))`, "", text("abc"), text("ab"), "SIZE (1 | 3)"},
		{"UTF8String (SIZE (1) | SIZE (2))", "", text("éé"), text("abc"), "it has 3 characters"},
		{"BMPString (SIZE (2))", "", text("ab"), text("a"), "it has 1 characters"},
		{"BIT STRING (SIZE (3))", "", text("010"), text("0100"), "it has 4 bits"},
		{"INTEGER (-1..255)", "", number(-1), number(256), "it is 256, but the module allows (-1..255)"},
		{"INTEGER (0<..<9)", "", number(8), number(0), "(1..8)"},
		{"INTEGER (0..18446744073709551615)", "", number(math.MaxInt64), number(-1), "it is -1"},
		{"INTEGER { low(1), high(5) } (low..high)", "", number(5), number(6), "(1..5)"},
		{"SEQUENCE SIZE (1..2) OF INTEGER", "", list(2), list(3), "it has 3 items"},
		{"SET (SIZE (1..2)) OF INTEGER", "", list(1), list(0), "it has 0 items"},
		{"SEQUENCE OF INTEGER (2..3)", "", list(0), list(1), "it is 1"},
		// An extensible constraint, or one that is not understood, forbids nothing.
		{"INTEGER (0..5, ...) (0..9)", "", number(9), number(10), "(0..9)"},
		{"INTEGER (0..5 | unknown) (0..9)", "", number(9), number(10), "(0..9)"},
		{"IA5String (SIZE (1, ...)) (SIZE (1..2))", "", text("ab"), text("abc"), "SIZE (1..2)"},
	} {
		f := mustLoad(t, "T ::= "+c.typ, "type: T\n"+c.settings)
		typ := decoderOf(t, f).Routes()[0].Type
		if _, err := write(f, formattest.Record(typ, c.fits)); err != nil {
			t.Errorf("%s: %v", c.typ, err)
		}
		_, err := write(f, formattest.Record(typ, c.breaks))
		expectError(t, err, c.want)
	}
}

func TestAValueThatWouldReadBackAsAnotherIsRefused(t *testing.T) {
	text, bytes := udr.StringValue, func(digits string) udr.Value { return udr.BytesValue(unhex(digits)) }
	for _, c := range []struct {
		typ, settings, field string
		value                udr.Value
		want                 string
	}{
		{"NULL", "", "value", udr.BoolValue(false), "a NULL is true or absent"},
		{"ENUMERATED { usage }", "", "value", text("usge"), `did you mean "usage"?`},
		{"BIT STRING", "", "value", text("012"), "is not zeros and ones"},
		{"OBJECT IDENTIFIER", "", "value", text("1.40"), "is not an object identifier"},
		{"BMPString", "", "value", text("📞"), "does not fit in 2 bytes"},
		{"UTCTime", "", "value", udr.TimeType.Zero(), "is not a whole second in the years 1950 to 2049"},
		{"OCTET STRING", "convert: {tbcd: T}", "value", text("+44"), "has more than the TBCD digits"},
		{"OCTET STRING", "frame: {size: 1, length_size: 1}", "value", udr.BytesValue(string(make([]byte, 300))), "the length 304 does not fit"},
		{"ANY", "", "value", bytes("05 00 05"), "expected the bytes of one whole element"},
		{"[0] Gone", "", "value", bytes("AA"), "how Gone is written is not known"},
		{"SET { a [0] NULL OPTIONAL }", "", "_unknown", udr.ListValue([]udr.Value{bytes("80 00")}), "the tag [0] belongs to a field"},
		{"CHOICE { a [0] NULL }", "", "a", udr.Value{}, "one of its fields must be present, not 0"},
	} {
		f := mustLoad(t, "T ::= "+c.typ, "type: T\n"+c.settings)
		record := udr.New(decoderOf(t, f).Routes()[0].Type)
		if err := record.Set(c.field, c.value); err != nil {
			t.Fatal(err)
		}
		_, err := write(f, record)
		expectError(t, err, c.want)
	}
}

func TestAnEnvelopeIsWrittenFromTheFirstRecordAndTheCount(t *testing.T) {
	typ := ownType(idField, udr.Field{Name: "sender", Type: udr.StringType})
	record := func(id udr.Value, sender string) *udr.Record {
		return formattest.Record(typ, id, udr.StringValue(sender))
	}
	encoder := formattest.Must(mustLoad(t, batch, eachOfBatch).NewEncoder(typ, format.WriteOptions{}))
	file := formattest.Must(encoder.Begin(nil))

	file, err := encoder.Append(file, record(udr.Value{}, "W"))
	expectError(t, err, "id: the field is absent")
	file = formattest.Must(encoder.Append(file, record(udr.IntValue(1), "X")))
	file, err = encoder.Append(file, record(udr.IntValue(2), "Y"))
	expectError(t, err, "sender differs from that of the file's first record")

	file = formattest.Must(encoder.End(file))
	if string(file) != unhex("A0 80 A0 03 80 01 58 A2 80 30 80 A1 03 80 01 01 00 00 00 00 83 01 01 00 00") {
		t.Errorf("wrote % X", file)
	}
	_, err = mustLoad(t, batch, "type: File\neach: batch.list\ncarry: {places: batch.head.places}").NewEncoder(ownType(idField), format.WriteOptions{})
	expectError(t, err, "the module requires File.batch.head.sender, which is neither carried nor the count")
}

func TestTheHeadersOfTS32297AreWritten(t *testing.T) {
	const framing = "type: Rec\nframing: ts32297\n"
	record := formattest.Record(ownType(idField), udr.IntValue(7))
	// The clock of a bubble stands at midnight on 1 January.
	const afterRelease = "10800800 10800800 00000001 00000009 00 FFFFFFFF 00000000 00000000 0000FFFF C0000201 00 0000 0000"
	for release, want := range map[string]string{
		"8":  "0000003D 00000034 A2 A2" + afterRelease + "0005 A2 27 A1 03 80 01 07",
		"17": "00000040 00000036 E2 E2" + afterRelease + "07 07 0005 E2 27 07 A1 03 80 01 07",
	} {
		f := mustLoad(t, rec, framing+"producer: {version: 2, ts_number: 7, node: 192.0.2.1, release: "+release+"}")
		synctest.Test(t, func(t *testing.T) {
			if got, err := write(f, record); err != nil || got != unhex(want) {
				t.Errorf("wrote % X, %v", got, err)
			}
		})
	}
	_, err := write(mustLoad(t, rec, framing), record)
	expectError(t, err, "set producer")
}

const summed = `File ::= [0] SEQUENCE { number [0] IA5String, list [1] SEQUENCE OF Rec, first [2] Stamp, last [3] GeneralizedTime, total [4] INTEGER }
Stamp ::= SEQUENCE { local [0] OCTET STRING, offset [1] OCTET STRING }
` + rec

func TestAFileHasItsNumberAndTheSumsAndTimesOfItsRecords(t *testing.T) {
	f := mustLoad(t, summed, "type: File\neach: list\nsequence: {at: number, digits: 2}\nsums: {cents: total}\nearliest: first\nlatest: last")
	typ := ownType(idField, udr.Field{Name: "cents", Type: udr.IntType, Optional: true}, udr.Field{Name: "time", Type: udr.TimeType})
	record := func(cents udr.Value, hour int) *udr.Record {
		return formattest.Record(typ, udr.IntValue(1), cents, udr.TimeValue(time.Date(2026, 3, 27, hour, 0, 0, 0, time.UTC)))
	}
	got, err := write(f, record(udr.IntValue(7), 10), record(udr.IntValue(-2), 11), record(udr.IntValue(1), 9))
	want := unhex("A0 80 80 02 30 39 A1 80"+strings.Repeat("A1 03 80 01 01", 3)+"00 00 A2 17 80 0E") + "20260327090000\x81\x05+0000" +
		"\x83\x0f20260327110000Z" + unhex("84 01 06 00 00")
	if err != nil || got != want {
		t.Errorf("wrote % X, %v", got, err)
	}
	_, err = write(f, record(udr.Value{}, 10))
	expectError(t, err, "cents is absent, but the file's trailer needs it")
	_, err = write(f, record(udr.IntValue(math.MaxInt64), 10), record(udr.IntValue(1), 10))
	expectError(t, err, "would not fit 64 bits")
	_, err = write(f, formattest.Record(ownType(idField), udr.IntValue(1)))
	expectError(t, err, "the trailer needs a field cents of the type int")
	for settings, want := range map[string]string{
		"sequence: {at: total, digits: 5}": "File.total is not a text",
		"written: [first]":                 "File.first does not come before File.list",
		"latest: total":                    "File.total is not a time",
	} {
		_, err := load(t, summed, "type: File\neach: list\n"+settings)
		expectError(t, err, want)
	}
}
