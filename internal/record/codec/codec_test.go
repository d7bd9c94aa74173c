package codec_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/udr"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decimal(text string) udr.Value { return must(udr.DecimalValue(udecimal.MustParse(text))) }
func unhex(text string) []byte      { return must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }

func callType(fields ...udr.Field) *udr.Type { return must(udr.RecordType("C", fields...)) }

var (
	id     = udr.Field{Name: "i", Type: udr.StringType, ReadOnly: true}
	charge = udr.Field{Name: "c", Type: must(udr.FixedDecimalType(4)), Optional: true}
	tags   = udr.Field{Name: "t", Type: must(udr.MapType(udr.StringType, udr.ListType(udr.IntType)))}
)

func sampleCall() *udr.Record {
	r := udr.New(callType(id, charge, tags))
	r.Put(0, udr.StringValue("x"))
	r.Put(1, decimal("0.125"))
	r.At(2).Map().Set(udr.StringValue("k"), udr.ListValue([]udr.Value{udr.IntValue(1)}))
	r.AddError("E", "m")
	return r
}

// The bytes below are in users' data folders: in ECS, and hashed as duplicate keys. If
// they change, old entries cannot be replayed and old calls are charged again.
const storedCall = "01 14 0a014303 01690205 0163010405 0174000c050b02" + // the version and the type
	"050178 0405302e313235 0c01 05016b 0b010202" + // the values
	"01 0145 016d" // the error codes

func TestTheBytesOfARecordNeverChange(t *testing.T) {
	if got := codec.Append(nil, sampleCall()); !bytes.Equal(got, unhex(storedCall)) {
		t.Errorf("got %x", got)
	}
}

func TestTheBytesOfAValueNeverChange(t *testing.T) {
	for _, c := range []struct {
		value udr.Value
		want  string
	}{
		{udr.Value{}, "00"},
		{udr.BoolValue(true), "01 01"},
		{udr.IntValue(-300), "02 d704"},
		{udr.FloatValue(1), "03 80808080808080f83f"},
		{udr.FloatValue(0), "03 00"},
		{udr.FloatValue(math.Copysign(0, -1)), "03 00"},
		{decimal("1.5"), "04 03 312e35"},
		{decimal("1.500"), "04 03 312e35"},
		{decimal("-0.00"), "04 01 30"},
		{udr.StringValue("é"), "05 02 c3a9"},
		{udr.TimeValue(time.Unix(1, 2).In(time.FixedZone("", 3600))), "06 02 04"},
		{udr.DurationValue(time.Microsecond), "07 d00f"},
		{udr.IPValue(netip.MustParseAddr("192.0.2.1")), "08 04 c0000201"},
		{udr.IPValue(netip.MustParseAddr("2001:db8::1")), "08 10 20010db8000000000000000000000001"},
		{udr.BytesValue("\xff"), "09 01 ff"},
	} {
		if got := codec.AppendValue(nil, c.value); !bytes.Equal(got, unhex(c.want)) {
			t.Errorf("%s %s is %x, want %s", c.value.Kind(), c.value, got, c.want)
		}
	}
}

func TestDamagedBytesAreRefused(t *testing.T) {
	stored := unhex(storedCall)
	var decoder codec.Decoder
	for size := range stored {
		if r, err := decoder.Decode(stored[:size]); err == nil {
			t.Errorf("the first %d bytes gave %s", size, r)
		}
	}
	if r, err := decoder.Decode(append(stored, 0)); err == nil {
		t.Errorf("a byte too many gave %s", r)
	}
	stored[0] = 2
	if _, err := decoder.Decode(stored); !strings.Contains(fmt.Sprint(err), "version 2") {
		t.Errorf("a later version: %v", err)
	}
}

func TestConvertMatchesFieldsByNameAndMakesNothingUp(t *testing.T) {
	for want, fields := range map[string][]udr.Field{
		`C{c: 0.125, i: "x"}`:                                       {charge, id},
		`C{t: {"k": [1]}}`:                                          {tags, {Name: "new", Type: udr.IntType, Optional: true}},
		"C.new: expected int but got absent":                        {id, {Name: "new", Type: udr.IntType}},
		"C.i: expected bytes but got string":                        {{Name: "i", Type: udr.BytesType}},
		"C.t: expected float but got int":                           {{Name: "t", Type: must(udr.MapType(udr.StringType, udr.ListType(udr.FloatType)))}},
		"C.t: key k: expected int but got string":                   {{Name: "t", Type: must(udr.MapType(udr.IntType, tags.Type.Elem()))}},
		"C.c: 0.125 has more than 2 decimal places; round it first": {{Name: "c", Type: must(udr.FixedDecimalType(2))}},
	} {
		r, err := codec.Convert(sampleCall(), callType(fields...))
		got := fmt.Sprint(err)
		if err == nil {
			got = r.String()
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(unhex(storedCall))
	f.Fuzz(func(t *testing.T, data []byte) {
		var decoder codec.Decoder
		r, err := decoder.Decode(data)
		if err != nil {
			return
		}
		_, _ = codec.Convert(r, r.Type()) // may refuse, but not panic
		stored := codec.Append(nil, r)
		if again := codec.Append(nil, must(decoder.Decode(stored))); !bytes.Equal(again, stored) {
			t.Errorf("stored as %x, and then as %x", stored, again)
		}
	})
}
