package binary_test

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/binary"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) { formattest.Main(m) }

func bytes(text string) string {
	return string(formattest.Must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))))
}

func withFields(settings, fields string) format.Format {
	return formattest.Compile(binary.Kind, settings+"\nrecords: {R: {fields: {"+fields+"}}}")
}

func TestBytesAreReadAndWrittenBack(t *testing.T) {
	for _, c := range []struct{ fields, source, want string }{
		{"a: {type: int, width: 3}, b: {type: int, width: 3, byte_order: little}", "01 02 03 01 02 03", "a: 66051, b: 197121"},
		{"a: {type: int, width: 2, as: signed}, b: {type: decimal, width: 8}", "FF FE FF FF FF FF FF FF FF FF", "a: -2, b: 18446744073709551615"},
		{"a: {type: decimal, width: 9, as: signed, byte_order: little}", "00 00 00 00 00 00 00 00 FF", "a: -18446744073709551616"},
		{"a: {type: bool, bits: 1}, x: {type: padding, bits: 2}, b: {type: int, bits: 9}, c: {type: int, bits: 4, as: signed}", "90 1E", "a: true, b: 257, c: -2"},
		{"a: {as: bcd, width: 3}, b: {type: int, as: bcd, width: 2}", "01 23 4F 00 42", `a: "01234", b: 42`},
		{"a: {as: tbcd, length_prefix: 1}, b: {as: tbcd, width: 3}", "05 51 55 05 21 F3 1A FB FF", `a: "155550123", b: "*1#"`},
		{"a: {type: decimal(2), as: packed, width: 3, implied_point: true}", "01 23 4D", "a: -12.34"},
		{"a: {type: time, width: 4, time_layout: unix}, b: {type: time, as: bcd, width: 3, time_layout: '060102'}", "6A 1D 3C 00 26 06 01", "a: 2026-06-01T08:00:00Z, b: 2026-06-01T00:00:00Z"},
		{"a: {type: float, width: 4}, b: {type: ip, width: 4}, c: {type: bytes, width: 2}, d: {width: 3}", "3F C0 00 00 C0 00 02 01 BE EF 68 69 20", `a: 1.5, b: 192.0.2.1, c: beef, d: "hi"`},
		{"n: {type: int, width: 1}, a: {width: n - 1}, b: {type: list(int), count: n, width: 1}", "02 78 07 08", `n: 2, a: "x", b: [7, 8]`},
		{"a: {type: list(record), count_prefix: 2, fields: {b: {type: int, width: 1}}}", "00 02 07 08", "a: [R_a{b: 7}, R_a{b: 8}]"},
		{"k: {type: int, width: 1}, a: {type: int?, width: 1, when: {k: 1|2}}, b: {type: int?, width: 1, when: {k: 3}}", "03 09", "k: 3, b: 9"},
		{"a: {type: int?, width: 1, absent: 255}, p: {width: 3, fields: {b: {type: int, width: 1}, x: {type: padding, width: rest}}}", "FF 01 00 00", "p: R_p{b: 1}"},
		{
			"t: {length_prefix: 1, tlv: {counts: all}, fields: {user: {tag: 1}, n: {type: int?, tag: 2}, class: {type: list(int), tag: 25}}}",
			"0B 01 04 68 69 19 03 05 19 04 01 00", `t: R_t{user: "hi", class: [5, 256]}`,
		},
	} {
		t.Run(c.want, func(t *testing.T) {
			f := withFields("", c.fields)
			formattest.Expect(t, formattest.ReadChecked(t, f, bytes(c.source+c.source)), "0: R{"+c.want+"}", "0: R{"+c.want+"}")
			formattest.ExpectWrittenBack(t, f, 1, bytes(c.source))
		})
	}
}

var exchange = formattest.Compile(binary.Kind, `
byte_order: little
frame: {after: 1, width: 2, counts: all}
filler: FF
records:
  Head: {role: header, fields: {kind: {type: int, width: 1, value: 0}, number: {type: int, width: 2, fill: sequence}}}
  Call:
    fields:
      kind: {type: int, width: 1, value: 1}
      seconds: {type: int, width: 1}
      parties: {type: list(record), count_prefix: 1, fields: {number: {as: tbcd, length_prefix: 1}}}
      extra: {tlv: {}, fields: {cell: {type: int?, tag: 7, width: 2}}}
  End:
    role: trailer
    fields:
      kind: {type: int, width: 1, value: 9}
      seconds: {type: int, width: 2, sums: Call.seconds}
      number: {type: int, width: 2, as: bcd, fill: sequence}
`)

const head, call, end = "00 0500 0201", "01 0C00 3C 01 02 21F3 07020100", "09 0700 3C00 0258"

func TestFramedRecordsAreToldApartAndNumbered(t *testing.T) {
	formattest.Expect(t, formattest.ReadChecked(t, exchange, bytes(head+"FF FF"+call+end+"FF")),
		`0: Call{kind: 1, seconds: 60, parties: [Call_parties{number: "123"}], extra: Call_extra{cell: 1}}`)
	formattest.ExpectWrittenBack(t, exchange, 258, bytes(head+call+end))
}

func TestABadRecordInAFrameCostsOnlyItself(t *testing.T) {
	for record, want := range map[string]string{
		"01 0800 00 01 09 21F3":          "parties.0.number: expected 9 bytes but found 21 F3",
		"01 0800 00 01 02 2FF3":          "parties.0.number: F is no digit of tbcd (the bytes are 2F F3)",
		"01 0800 00 00 070501":           "extra: at the tag 7: expected 5 bytes but found 01",
		"01 0A00 00 00 0703010203":       "extra.cell: no field takes the last 1 bytes, 03…",
		"01 0D00 00 00 0702010007020100": "extra.cell: the tag 7 appears twice…",
		"05 0400 00":                     "expected a row of Head (kind 0), Call (kind 1), End (kind 9) but found 05 00",
	} {
		got := formattest.ReadChecked(t, exchange, bytes(head+record+call+end))
		formattest.Expect(t, got, "0: BAD_RECORD: "+want, "0: Call…")
		if got[0].Bad.Offset != 5 || got[0].Bytes != bytes(record) {
			t.Errorf("kept % X from offset %d", got[0].Bytes, got[0].Bad.Offset)
		}
	}
}

func TestWithNoFrameOnlyABadValueCanBePassed(t *testing.T) {
	f := withFields("", "k: {type: int, width: 1, value: 1}, a: {as: bcd, width: 1}, n: {type: int, as: bcd, width: 1}, b: {width: n}")
	for source, want := range map[string][]string{
		"01 1A 00 01 12 00": {"0: BAD_RECORD: a: A is no digit of bcd (the bytes are 1A)", "0: R{…"},
		"01 12 0A 01 12 00": {"failed: offset 0: n: A is no digit…the next record cannot be found"},
		"01 12 00 02 12 00": {"0: R{…", "failed: offset 3: expected a row of R (k 1) but found 02 12 00; …cannot be found"},
		"01 12 05 78":       {"failed: offset 0: b: the file ends 4 bytes into a record…"},
	} {
		formattest.Expect(t, formattest.Read(formattest.Decoder(f), bytes(source)), want...)
	}
}

func TestALengthAloneAllocatesNothing(t *testing.T) {
	for _, c := range []struct{ settings, fields, source, want string }{
		{"frame: 4", "a: {width: rest}", "7FFFFFFF 00", "failed: offset 0: the length 7F FF FF FF makes a record of 2147483651 bytes…"},
		{"frame: {width: 1, counts: all}", "a: {width: rest}", "00", "failed: offset 0: the length 00 makes a record of 0 bytes…"},
		{"", "a: {length_prefix: 4}", "FFFFFFFF 00", "failed: offset 0: a: 4294967295 bytes are more than the limit…"},
		{"", "n: {type: int, width: 1}, a: {type: list(bytes), count_prefix: 4, width: n}", "00 FFFFFFFF", "failed: …more than the limit of 100000 items…"},
		{"", "a: {type: list(int), count_prefix: 4, width: 16}", "FFFFFFFF" + strings.Repeat("00", 2<<20), "failed: …beyond the limit of 1 MiB"},
	} {
		formattest.Expect(t, formattest.Read(formattest.Decoder(withFields(c.settings, c.fields)), bytes(c.source)), c.want)
	}
}

func TestAValueIsNeverCutToFit(t *testing.T) {
	for _, c := range []struct {
		settings, field string
		value           udr.Value
		want            string
	}{
		{"", "type: int, width: 1", udr.IntValue(256), "a: 256 does not fit 8 bits"},
		{"", "type: int, width: 1, as: signed", udr.IntValue(-129), "a: -129 does not fit 8 bits"},
		{"", "type: int, width: 1", udr.IntValue(-1), `a: "-1" is no unsigned whole number`},
		{"", "as: bcd, width: 1", udr.StringValue("123"), "a: the value takes 2 bytes, and not 1"},
		{"", "as: tbcd, width: 2", udr.StringValue("1F2"), `a: "1F2" has more than the digits of tbcd`},
		{"", "length_prefix: 1", udr.StringValue(strings.Repeat("x", 256)), "a: the size 256 does not fit a prefix of 1 bytes"},
		{"", "type: int?, width: 1", udr.Value{}, "a: the value takes 0 bytes, and not 1"},
		{"filler: '00'", "type: int, width: 2", udr.IntValue(5), "the record starts with 00, which would be read as filler"},
	} {
		f := withFields(c.settings, "a: {"+c.field+"}")
		if _, err := formattest.Write(f, 1, formattest.Record(f.OwnRoutes()[0].Type, c.value)); fmt.Sprint(err) != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

const everything = `flag: {type: bool, bits: 1}, small: {type: int, bits: 15, as: signed}, n: {type: int, width: 8, as: signed},
  big: {type: decimal(2), as: packed, length_prefix: 1, implied_point: true}, ratio: {type: float, width: 8}, peer: {type: ip, length_prefix: 1},
  number: {as: tbcd, width: 5}, at: {type: time?, width: 4, time_layout: unix, absent: 0}, text: {length_prefix: 2},
  legs: {type: list(record), count_prefix: 1, fields: {raw: {type: bytes, length_prefix: 2}, took: {type: duration, length_prefix: 1}}},
  tags: {length_prefix: 2, tlv: {length_width: 2}, fields: {x: {type: int?, as: signed, tag: 1}, names: {type: list(string), tag: 2}}}`

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	for _, settings := range []string{"", "byte_order: little\nframe: {after: 3, width: 3}"} {
		formattest.CheckOwnRoundTrip(t, withFields(settings, everything), formattest.Drawn{
			"small": formattest.Ints(-1<<14, 1<<14-1), "number": formattest.Texts("[0-9*#abc]{0,10}"), "at": formattest.Seconds,
		})
	}
	formattest.CheckOwnRoundTrip(t, withFields("length: 9\nencoding: IBM037", "a: {width: 3}, b: {type: int, as: text, width: 4}, x: {type: padding, width: rest}"),
		formattest.Drawn{"a": formattest.Texts("[a-zé]{0,3}"), "b": formattest.Ints(-999, 9999)})
}

func TestEveryMistakeInADefinitionIsNamed(t *testing.T) {
	cases := map[string]string{}
	for fields, want := range map[string]string{
		"a: int":                                                     "the field needs width, bits or length_prefix",
		"a: {type: int, bits: 3}":                                    "the bit fields end 5 bits short of a whole byte; add padding",
		"a: {width: rest}":                                           "nothing says where the rest ends…",
		"a: {type: list(int), width: 1}":                             "a list needs count or count_prefix",
		"a: {type: decimal(2), width: 2}":                            "these bytes hold no decimal mark; set implied_point: true",
		"a: {width: b}, b: {width: 1}":                               `R has no field "b" before this point…`,
		"a: {length_prefix: 1, value: x}":                            "a field with a value, and all before it, must have a constant width",
		"a: {type: float, width: 2}":                                 "a float has a width of 4 or 8",
		"a: {width: 1, tag: 1}":                                      "a tag is only for a field within one that has tlv",
		"a: {width: 1}, b: {width: 1, when: {a: x}}":                 "when is for an optional field…",
		"a: {width: 9, tlv: {}, fields: {b: {tag: 1}, c: {tag: 1}}}": "another field has the tag 1",
	} {
		cases["records: {R: {fields: {"+fields+"}}}"] = want
	}
	formattest.ExpectMistakes(t, binary.Kind, cases)
}

func FuzzRead(f *testing.F) {
	unframed := withFields("", everything)
	seed := formattest.Must(formattest.Write(unframed, 1, formattest.Records(f, unframed,
		bytes("8001 0000000000000005 02123C 3FF8000000000000 04C0000201 21F3FFFFFF 6A1D3C00 000178 01 0001AA 023173 0008 01000107 02000178"))...))
	formattest.FuzzSources(f, []string{bytes(head + call + end), seed, "\x00" + string(rune(len(seed))) + seed}, exchange, unframed, withFields("frame: 2", everything))
}
