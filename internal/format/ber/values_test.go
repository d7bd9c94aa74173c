package ber_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
)

// value is one element of a type T, and what it reads as.
type value struct {
	typ, digits, want string
	// written is what is written back: the same if empty, and nothing if "-".
	written string
}

func checkValues(t *testing.T, settings string, values []value) {
	t.Helper()
	for _, c := range values {
		t.Run(c.typ+" "+c.digits, func(t *testing.T) {
			f := mustLoad(t, "T ::= "+c.typ, "type: T\n"+settings)
			record := expect(t, f, c.digits, "0: "+c.want)[0].Record
			if record == nil || c.written == "-" {
				return
			}
			if c.written == "" {
				c.written = c.digits
			}
			if got, err := write(f, record); err != nil || got != unhex(c.written) {
				t.Errorf("wrote % X, %v, want %s", got, err, c.written)
			}
		})
	}
}

func TestBuiltInTypes(t *testing.T) {
	checkValues(t, "", []value{
		{"BOOLEAN", "01 01 01", "T{value: true}", "01 01 FF"},
		{"BOOLEAN", "01 00", "BAD_RECORD: a BOOLEAN has 1 byte, not 0; found 01 00 at offset 0", ""},
		{"NULL", "05 00", "T{value: true}", ""},
		{"INTEGER { one(1) }", "02 01 01", "T{value: 1}", ""},
		{"INTEGER", "02 02 FF 7F", "T{value: -129}", ""},
		{"INTEGER", "02 02 00 80", "T{value: 128}", ""},
		{"INTEGER", "02 08 80 00 00 00 00 00 00 00", "T{value: -9223372036854775808}", ""},
		{"INTEGER", "02 82 00 0A 00 00 00 00 00 00 00 00 00 07", "T{value: 7}", "02 01 07"},
		{"INTEGER", "02 09 00 80 00 00 00 00 00 00 00", "BAD_RECORD: the number needs more than 64 bits…", ""},
		{"INTEGER", "02 00", "BAD_RECORD: a number has at least 1 byte…", ""},
		{"INTEGER", "22 03 02 01 07", "BAD_RECORD: expected a primitive element…", ""},
		{"ENUMERATED { a, b }", "0A 01 01", `T{value: "b"}`, ""},
		{"ENUMERATED { a, b }", "0A 01 07", `T{value: "7"}`, ""},
		{"REAL", "09 03 80 FB 05", "T{value: 0.15625}", ""},
		{"REAL", "09 03 E4 01 03", "T{value: -96}", "09 03 C0 05 03"},
		{"REAL", "09 05 02 20 31 2C 35", "T{value: 1.5}", "09 03 80 FF 03"},
		{"REAL", "09 00", "T{value: 0}", ""},
		{"REAL", "09 01 40", "BAD_RECORD: the REAL is malformed, or is not a finite number…", ""},
		{"BIT STRING", "03 02 05 A0", `T{value: "101"}`, ""},
		{"BIT STRING", "23 80 03 02 00 0A 03 02 04 D0 00 00", `T{value: "000010101101"}`, "03 03 04 0A D0"},
		{"BIT STRING", "23 08 03 02 04 D0 03 02 00 0A", "BAD_RECORD: only the last segment…", ""},
		{"BIT STRING", "03 02 08 00", "BAD_RECORD: a BIT STRING starts with…", ""},
		{"BIT STRING { a(0), c(2) }", "03 03 00 30 00", `T{value: ["c", "3"]}`, "03 02 04 30"},
		{"OCTET STRING", "24 80 04 01 AA 24 03 04 01 BB 00 00", "T{value: aabb}", "04 02 AA BB"},
		{"OCTET STRING", "24 03 02 01 07", "BAD_RECORD: a constructed string is made of [UNIVERSAL 4], not [UNIVERSAL 2]…", ""},
		{"OCTET STRING", strings.Repeat("24 80 ", 20) + strings.Repeat("00 00 ", 20), "BAD_RECORD: segments nest deeper than the limit of 16…", ""},
		{"OCTET STRING", "04 81 80" + strings.Repeat(" 00", 128), "T{value: 0000…}", ""},
		{"IA5String", "36 06 04 01 61 04 01 62", `T{value: "ab"}`, "16 02 61 62"},
		{"UTF8String", "0C 02 A5 A5", `T{value: "\xa5\xa5"}`, ""},
		{"BMPString", "1E 04 00 61 20 AC", `T{value: "a€"}`, ""},
		{"BMPString", "1E 03 00 61 20", "BAD_RECORD: expected characters of 2 bytes each…", ""},
		{"UniversalString", "1C 04 00 01 F4 DE", `T{value: "📞"}`, ""},
		{"OBJECT IDENTIFIER", "06 03 88 37 03", `T{value: "2.999.3"}`, ""},
		{"OBJECT IDENTIFIER", "06 02 04 00", `T{value: "0.4.0"}`, ""},
		{"OBJECT IDENTIFIER", "06 0B 69 82 80 80 80 80 80 80 80 80 00", `T{value: "2.25.18446744073709551616"}`, ""},
		{"OBJECT IDENTIFIER", "06 01 88", "BAD_RECORD: the object identifier is malformed…", ""},
		{"RELATIVE-OID", "0D 04 C2 7B 03 02", `T{value: "8571.3.2"}`, ""},
		{"UTCTime", text(23, "5003261430-0500"), "T{value: 1950-03-26T19:30:00Z}", text(23, "500326193000Z")},
		{"GeneralizedTime", text(24, "20260326143000,25+01"), "T{value: 2026-03-26T13:30:00.25Z}", text(24, "20260326133000.25Z")},
		{"GeneralizedTime", text(24, "2026032614.5Z"), "BAD_RECORD: expected a time such as…", ""},
		{"GeneralizedTime", text(24, "20260230000000Z"), "BAD_RECORD: expected a time such as…", ""},
		{"[APPLICATION 16383] NULL", "5F FF 7F 00", "T{value: true}", ""},
		{"ANY", "30 80 05 00 00 00", "T{value: 308005000000}", ""},
	})
}

func text(tag byte, s string) string { return fmt.Sprintf("%02X %02X %X", tag, len(s), s) }

func TestATimeWithNoZoneIsInThatOfTheSetting(t *testing.T) {
	decoder := formattest.NewDecoder(t, mustLoad(t, "T ::= GeneralizedTime", "type: T"), nil, format.ReadOptions{Timezone: "Europe/Paris"})
	formattest.Expect(t, formattest.Read(decoder, unhex(text(24, "202607011200"))), "0: T{value: 2026-07-01T10:00:00Z}")
}

func TestStructures(t *testing.T) {
	const pair = "SEQUENCE { a [0] INTEGER, b [1] INTEGER OPTIONAL }"
	checkValues(t, "", []value{
		{pair, "30 80 80 01 07 00 00", "T{a: 7}", "30 03 80 01 07"},
		{pair, "30 06 81 01 02 80 01 01", "T{a: 1, b: 2}", "30 06 80 01 01 81 01 02"},
		{pair, "30 0C 80 01 01 BF 81 00 80 05 00 00 00 00", "BAD_RECORD: the element is longer than what holds it; found 00 at offset 13", ""},
		{pair, "30 07 80 01 01 9F 63 01 AA", "T{a: 1, _unknown: [9f6301aa]}", ""},
		{pair, "30 03 81 01 02", "BAD_RECORD: a: the field is missing; …; found 30 03 81 01 02 at offset 0", ""},
		{pair, "30 06 80 01 01 80 01 02", "BAD_RECORD: a: the field comes twice; found 80 01 02 at offset 5", ""},
		{pair, "10 00", "BAD_RECORD: expected a constructed element…", ""},
		{pair, "31 00", "BAD_RECORD: expected the tag [UNIVERSAL 16] of T, not [UNIVERSAL 17]…", ""},
		{"SEQUENCE { a INTEGER, b INTEGER, ... }", "30 09 02 01 01 02 01 02 02 01 03", "T{a: 1, b: 2, _unknown: [020103]}", ""},
		{"SET { b [1] NULL, a [0] NULL }", "31 04 81 00 80 00", "T{b: true, a: true}", "31 04 80 00 81 00"},
		{"SET OF INTEGER", "31 06 02 01 02 02 01 01", "T{value: [2, 1]}", "31 06 02 01 01 02 01 02"},
		{"SEQUENCE { a [0] INTEGER DEFAULT 5, b [1] SET OF NULL DEFAULT {}, c [2] BIT STRING { x(1) } DEFAULT { x } }", "30 03 80 01 05", `T{a: 5, b: [], c: ["x"]}`, "30 00"},
		{"[0] EXPLICIT [1] EXPLICIT INTEGER", "A0 80 A1 03 02 01 07 00 00", "T{value: 7}", "A0 05 A1 03 02 01 07"},
		{"[0] EXPLICIT NULL", "A0 04 05 00 05 00", "BAD_RECORD: expected one whole element within the explicit tag [0]…", ""},
		{"CHOICE { a [0] NULL, inner CHOICE { b [1] NULL } }", "81 00", "T{inner: T_inner{b: true}}", ""},
		{"CHOICE { a [0] NULL }", "89 00", "BAD_RECORD: T has no alternative with the tag [9]…", ""},
		{"CHOICE { a [0] NULL, ... }", "89 00", "T{_unknown: [8900]}", ""},
		{"SEQUENCE { c [0] CHOICE { a [0] NULL } }", "30 04 A0 02 89 00", "T{c: T_c{_unknown: [8900]}}", ""},
		{"SEQUENCE { c CHOICE { a [0] NULL, ... } }", "30 02 89 00", "T{_unknown: [8900]}", ""},
		{"SEQUENCE { list [0] SEQUENCE OF SET { n [0] INTEGER } }", "30 0B A0 09 31 03 80 01 01 31 02 80 00", "BAD_RECORD: list.1.n: a number has at least 1 byte; found 80 00 at offset 11", ""},
		{"SEQUENCE { a ANY, b INTEGER }", "30 06 02 01 01 02 01 02", "T{a: 020101, b: 2}", ""},
		{"SEQUENCE { a Gone OPTIONAL, b [0] NULL }", "30 02 80 00", "T{b: true}", ""},
		{"SEQUENCE { a Gone OPTIONAL, b [0] NULL }", "30 04 04 00 80 00", "T{a: 0400, b: true}", ""},
		{"SET { a Gone, b Lost }", "31 02 04 00", "T{_unknown: [0400]}", ""},
		{"SET { a [0] Gone, b [1] Gone }", "31 07 80 01 AA A1 02 05 00", "T{a: aa, b: 0500}", "-"},
		{"SET { a [0] NULL, b [0] INTEGER DEFAULT 1 }", "31 02 80 00", "T{_unknown: [8000]}", ""},
		{"SEQUENCE { n INTEGER, next [0] T OPTIONAL }", "30 08 02 01 01 A0 03 02 01 02", "T{n: 1, next: a003020102}", ""},
	})
}

func TestWhatStaysRawIsWarnedOf(t *testing.T) {
	for typ, want := range map[string]string{
		"SET { a [0] Gone, b [1] Gone }":     "m.asn:2:19: warning: M neither defines nor imports Gone; it stays raw bytes",
		"SET { a [0] NULL, b [0] NULL }":     "T.a and b both have the tag [0]; it stays raw bytes in _unknown until one is overridden",
		"SET OF T":                           "T holds itself, so the inner one stays raw bytes",
		"SET { COMPONENTS OF Gone }":         "its components stay raw bytes in _unknown",
		"SET { a REAL DEFAULT 1.5, b NULL }": "the default of T.a is not applied, so the field may be absent",
	} {
		warnings := mustLoad(t, "T ::= "+typ, "type: T").Warnings
		expectError(t, warnings, want)
		if len(warnings) != 1 {
			t.Errorf("%s has %d warnings", typ, len(warnings))
		}
	}
}

func TestConversions(t *testing.T) {
	const octets = "OCTET STRING"
	for name, values := range map[string][]value{
		"text": {{octets, "04 02 45 55", `T{value: "EU"}`, ""}},
		"bcd": {
			{octets, "04 03 26 20 9F", `T{value: "26209"}`, ""},
			{octets, "04 02 21 F3", "BAD_RECORD: in BCD no digit follows the filler F; the halves of each byte may be the other way round…", ""},
		},
		"tbcd": {
			{octets, "04 04 21 BA F3 FF", `T{value: "12*#3"}`, "04 03 21 BA F3"},
			{"[3] Gone", "83 01 21", `Gone{value: "12"}`, ""},
			{"SEQUENCE OF OCTET STRING", "30 03 04 01 21", `T{value: ["12"]}`, ""},
		},
		"address": {
			{octets, "04 07 91 44 02 97 64 10 32", `T{value: "442079460123"}`, ""},
			{octets, "04 06 91 51 55 05 21 F3", `T{value: "155550123"}`, ""},
			{octets, "04 03 11 80 21", "BAD_RECORD: an address starts with a byte such as 91; try the conversion directory_number…", ""},
		},
		"directory_number": {{octets, "04 03 11 80 21", `T{value: "12"}`, "04 02 91 21"}, {octets, "04 02 91 21", `T{value: "12"}`, ""}},
		"timestamp": {
			{octets, "04 09 26 12 31 23 30 00 2D 05 30", "T{value: 2027-01-01T05:00:00Z}", "04 09 27 01 01 05 00 00 2B 00 00"},
			{octets, "04 09 26 02 30 00 00 00 2B 00 00", "BAD_RECORD: expected a time as the 9 bytes…", ""},
			{octets, "04 09 26 01 0A 00 00 00 2B 00 00", "BAD_RECORD: expected a time as the 9 bytes…", ""},
		},
		"ip": {{octets, "04 04 C0 00 02 01", "T{value: 192.0.2.1}", ""}, {octets, "04 01 C0", "BAD_RECORD: an IP address has 4 or 16 bytes, not 1…", ""}},
		"unsigned": {
			{"INTEGER", "02 01 FF", "T{value: 255}", "02 02 00 FF"},
			{octets, "04 02 80 00", "T{value: 32768}", "-"},
			{"INTEGER", "02 08 FF 00 00 00 00 00 00 00", "BAD_RECORD: the number needs more than 64 bits…", ""},
		},
	} {
		checkValues(t, "convert: {"+name+": T}", values)
	}
}

func TestTheMostParticularConversionApplies(t *testing.T) {
	f := mustLoad(t, "T ::= SEQUENCE { a Digits, b Number, c Number } Number ::= Digits Digits ::= OCTET STRING",
		"type: T\nconvert: {tbcd: Digits, address: Number, bcd: T.c}")
	expect(t, f, "30 0C 04 02 91 21 04 02 91 21 04 02 91 21", `0: T{a: "1912", b: "12", c: "9121"}`)
}
