package ber_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

// everything has each kind of type. A field's name says which values it can hold.
const everything = `
	File ::= [APPLICATION 1] SEQUENCE { sender [0] UTF8String, events [1] SEQUENCE OF Event, count [2] INTEGER }
	Event ::= CHOICE { call [APPLICATION 9] Call, data [APPLICATION 300] Data, ... }
	Call ::= SEQUENCE { id INTEGER, other INTEGER, flag [0] BOOLEAN DEFAULT TRUE, null [1] NULL OPTIONAL, enum [2] ENUMERATED { a, b, ... },
		text [3] EXPLICIT UTF8String, wide [4] UniversalString, raw [PRIVATE 5000] OCTET STRING OPTIONAL, ratio [5] REAL, bits [6] BIT STRING,
		names [7] BIT STRING { a(0), b(9) }, oid [8] OBJECT IDENTIFIER, at [9] GeneralizedTime, second [10] UTCTime, parts [11] SEQUENCE OF Part, ... }
	Data ::= SET { tbcd [9] OCTET STRING, bcd [1] OCTET STRING, address [40] OCTET STRING, stamp [3] OCTET STRING, ip [4] OCTET STRING, part [5] Part OPTIONAL }
	Part ::= CHOICE { n [0] INTEGER, matrix [1] SEQUENCE OF SEQUENCE OF INTEGER, any [2] ANY }`

const conversions = "convert: {tbcd: Data.tbcd, bcd: Data.bcd, address: Data.address, timestamp: Data.stamp, ip: Data.ip}\n"

var layouts = []string{
	"type: Event",
	"type: Event\nfiller: [FF, 00]\nfile_header: 2\nframe: {size: 5, length_at: 1, length_size: 3}",
	"type: Event\nframe: {size: 4, length_size: 4, little_endian: true, inclusive: true}",
	"type: File\neach: events\ncarry: {sender: sender}\ncount: count",
	"type: Event\nframing: ts32297\nproducer: {release: 17, ts_number: 7, node: 192.0.2.1}",
}

var texts = map[string]string{
	"enum": `a|b|[2-9]`, "bits": `[01]*`, "oid": `([01]\.[1-3]?[0-9]|2\.[1-9][0-9]{0,9})(\.[1-9][0-9]{0,30})*`,
	"tbcd": `[0-9*#abc]*`, "bcd": `[0-9a-e]*`, "address": `[0-9]*`, "sender": `X`, "text": `(?s).*`, "wide": `.*`,
}

func draw(t *rapid.T, name string, typ *udr.Type) udr.Value {
	switch kind := typ.Kind(); {
	case texts[name] != "":
		return udr.StringValue(rapid.StringMatching(texts[name]).Draw(t, name))
	case name == "null":
		return udr.BoolValue(true)
	case name == "any":
		return udr.BytesValue(unhex(rapid.SampledFrom([]string{"05 00", "30 80 02 01 07 00 00"}).Draw(t, name)))
	case name == "second", name == "stamp":
		return udr.TimeValue(time.Unix(rapid.Int64Range(1e9, 2e9).Draw(t, name), 0))
	case name == "names":
		return udr.ListValue([]udr.Value{udr.StringValue("a"), udr.StringValue("3"), udr.StringValue("b")}[rapid.IntRange(0, 3).Draw(t, name):])
	case kind == udr.KindFloat:
		return udr.FloatValue(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(t, name))
	case kind == udr.KindList:
		items := make([]udr.Value, rapid.IntRange(0, 3).Draw(t, "items"))
		for i := range items {
			items[i] = draw(t, name, typ.Elem())
		}
		return udr.ListValue(items)
	case kind == udr.KindRecord:
		return udr.RecordValue(drawRecord(t, typ))
	}
	return formattest.DrawRecord(t, ownType(udr.Field{Name: name, Type: typ})).At(0)
}

func drawRecord(t *rapid.T, typ *udr.Type) *udr.Record {
	record := udr.New(typ)
	unknown, _ := typ.Index("_unknown")
	isChoice, chosen := typ.String() == "Event" || typ.String() == "Part", rapid.IntRange(0, unknown-1).Draw(t, "alternative")
	for i, field := range typ.Fields() {
		switch {
		case i > unknown, isChoice && i == chosen, !isChoice && i < unknown && (!field.Optional || rapid.Bool().Draw(t, "present")):
			record.Put(i, draw(t, field.Name, field.Type))
		case i == unknown && !isChoice && rapid.Bool().Draw(t, "extended"):
			record.Put(i, udr.ListValue([]udr.Value{udr.BytesValue(unhex("9F 63 01 AA"))}))
		}
	}
	return record
}

func drawFile(t *rapid.T, f format.Format) ([]*udr.Record, string) {
	records := make([]*udr.Record, rapid.IntRange(1, 4).Draw(t, "records"))
	for i := range records {
		records[i] = drawRecord(t, decoderOf(t, f).Routes()[0].Type)
	}
	file, err := write(f, records...)
	if err != nil {
		t.Fatal(err)
	}
	return records, file
}

func allLayouts(t testing.TB) (formats []format.Format) {
	for _, layout := range layouts {
		formats = append(formats, mustLoad(t, everything, conversions+layout))
	}
	return formats
}

func TestWhatIsWrittenIsReadBackWhereverTheFileIsCut(t *testing.T) {
	for _, f := range allLayouts(t) {
		rapid.Check(t, func(t *rapid.T) {
			written, file := drawFile(t, f)
			read := formattest.ReadGrowing(t, decoderOf(t, f), file, formattest.DrawCuts(t, file)...)
			if !slices.EqualFunc(read, written, func(o formattest.Outcome, r *udr.Record) bool {
				return udr.RecordValue(o.Record).Equal(udr.RecordValue(r))
			}) {
				t.Fatalf("wrote %v as % X, but read %v", written, file, read)
			}
		})
	}
}

func FuzzReader(f *testing.F) {
	formats := allLayouts(f)
	for layout, written := range formats {
		files := rapid.Custom(func(t *rapid.T) string { _, file := drawFile(t, written); return file })
		for seed := range 4 {
			f.Add(uint8(layout), files.Example(seed), uint16(20*seed))
		}
	}
	f.Fuzz(func(t *testing.T, layout uint8, file string, cut uint16) {
		decoder := decoderOf(t, formats[int(layout)%len(formats)])
		// The bytes of a record that is too long are not waited for, so a cut does change those.
		if !slices.ContainsFunc(formattest.Read(decoder, file), func(o formattest.Outcome) bool { return o.Bad != nil && o.Bad.Code == format.CodeTooLong }) {
			formattest.CheckContract(t, decoder, file, int(cut)%(len(file)+1))
		}
	})
}

// FuzzDefinition checks that, whatever the module, a record that can be written can be read again.
func FuzzDefinition(f *testing.F) {
	f.Add("T ::= Event "+everything, unhex("7F 82 2C 00"))
	f.Add("T ::= SEQUENCE { a [0] Gone OPTIONAL, b BIT STRING { x(1) } DEFAULT { x }, c CHOICE { t T, n INTEGER, ... }, d ANY OPTIONAL }", unhex("30 05 02 01 07 05 00"))
	f.Add("T ::= SEQUENCE OF CHOICE { a [0] REAL, b OBJECT IDENTIFIER, c [1] EXPLICIT UTCTime }", unhex("30 08 80 03 80 FB 05 06 01 2A"))
	f.Fuzz(func(t *testing.T, definitions, file string) {
		compiled, err := load(t, definitions, "type: T")
		if err != nil {
			return
		}
		decoder := decoderOf(t, compiled)
		for _, o := range formattest.Read(decoder, file) {
			if o.Record == nil {
				continue
			}
			if written, err := write(compiled, o.Record); err == nil {
				if again := formattest.Read(decoder, written); len(again) != 1 || again[0].Record == nil {
					t.Fatalf("%s is written as % X, which reads as %v", o.Record, written, again)
				}
			}
		}
	})
}
