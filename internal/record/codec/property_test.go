package codec_test

import (
	"bytes"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/quagmt/udecimal"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/pkg/udr"
)

func TestMain(m *testing.M) {
	// The command line can still choose other values.
	must(0, flag.Set("rapid.seed", "1"))
	must(0, flag.Set("rapid.checks", "500"))
	must(0, flag.Set("rapid.nofailfile", "true"))
	os.Exit(m.Run())
}

func drawType(t *rapid.T, depth int) *udr.Type {
	leaves := []*udr.Type{
		udr.BoolType, udr.IntType, udr.FloatType, udr.DecimalType, udr.StringType, udr.TimeType, udr.DurationType, udr.IPType, udr.BytesType,
		must(udr.FixedDecimalType(rapid.IntRange(0, udr.MaxScale).Draw(t, "scale"))),
	}
	switch rapid.IntRange(0, 5*min(depth, 1)).Draw(t, "shape") {
	case 2:
		return drawRecordType(t, depth-1)
	case 3:
		return udr.ListType(drawType(t, depth-1))
	case 4:
		return must(udr.TableType(drawRecordType(t, depth-1)))
	case 5:
		return must(udr.MapType(rapid.SampledFrom([]*udr.Type{udr.StringType, udr.IntType}).Draw(t, "key"), drawType(t, depth-1)))
	}
	return rapid.SampledFrom(leaves).Draw(t, "leaf")
}

func drawRecordType(t *rapid.T, depth int) *udr.Type {
	fields := make([]udr.Field, rapid.IntRange(0, 5).Draw(t, "fields"))
	for i := range fields {
		fields[i] = udr.Field{
			Name: fmt.Sprint("f", i), Type: drawType(t, depth),
			Optional: rapid.Bool().Draw(t, "optional"), ReadOnly: rapid.Bool().Draw(t, "readonly"),
		}
	}
	return must(udr.RecordType(rapid.String().Draw(t, "name"), fields...))
}

func drawValue(t *rapid.T, typ *udr.Type) udr.Value {
	switch typ.Kind() {
	case udr.KindRecord:
		r := udr.New(typ)
		for i, field := range typ.Fields() {
			if !field.Optional || rapid.Bool().Draw(t, "present") {
				r.Put(i, drawValue(t, field.Type))
			}
		}
		return udr.RecordValue(r)
	case udr.KindList, udr.KindTable:
		items := make([]udr.Value, rapid.IntRange(0, 3).Draw(t, "items"))
		for i := range items {
			items[i] = drawValue(t, typ.Elem())
		}
		return udr.ListValue(items)
	case udr.KindMap:
		m := new(udr.Map)
		for range rapid.IntRange(0, 3).Draw(t, "keys") {
			m.Set(drawValue(t, typ.Key()), drawValue(t, typ.Elem()))
		}
		return udr.MapValue(m)
	}
	return drawPrimitive(t, typ)
}

func drawPrimitive(t *rapid.T, typ *udr.Type) udr.Value {
	n := rapid.Int64().Draw(t, "number")
	switch typ.Kind() {
	case udr.KindBool:
		return udr.BoolValue(n%2 == 0)
	case udr.KindInt:
		return udr.IntValue(n)
	case udr.KindFloat:
		return udr.FloatValue(rapid.Float64().Draw(t, "float"))
	case udr.KindDecimal:
		most, fixed := typ.Scale()
		if !fixed {
			most = udr.MaxScale
		}
		scale := uint8(rapid.IntRange(0, most).Draw(t, "places"))
		return must(udr.DecimalValue(must(udecimal.NewFromHiLo(n < 0, rapid.Uint64().Draw(t, "hi"), rapid.Uint64().Draw(t, "lo"), scale))))
	case udr.KindTime:
		return udr.TimeValue(time.Unix(n>>24, rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds")))
	case udr.KindDuration:
		return udr.DurationValue(time.Duration(n))
	case udr.KindIP:
		size := rapid.SampledFrom([]int{0, 4, 16}).Draw(t, "size")
		addr, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "address"))
		return udr.IPValue(addr)
	case udr.KindBytes:
		return udr.BytesValue(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
	}
	return udr.StringValue(rapid.String().Draw(t, "text"))
}

func TestAnyRecordComesBackAsItWas(t *testing.T) {
	var decoder codec.Decoder // shared, so that its memory of the last type is put to the test
	rapid.Check(t, func(t *rapid.T) {
		r := drawValue(t, drawRecordType(t, 3)).Record()
		for _, code := range rapid.SliceOfN(rapid.String(), 0, 2).Draw(t, "codes") {
			r.AddError(code, "why "+code)
		}
		stored := codec.Append(nil, r)
		decoded := must(decoder.Decode(stored))
		back := must(codec.Convert(decoded, r.Type()))
		if !udr.RecordValue(back).Equal(udr.RecordValue(r)) || !slices.Equal(back.Errors(), r.Errors()) {
			t.Fatalf("%s with %v came back as %s with %v", r, r.Errors(), back, back.Errors())
		}
		if again := codec.Append(nil, decoded); !bytes.Equal(again, stored) {
			t.Fatalf("stored as %x, and then as %x", stored, again)
		}
	})
}

func TestValuesHaveTheSameBytesExactlyWhenTheyAreEqual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ := drawType(t, 2)
		v, w := drawValue(t, typ), drawValue(t, typ)
		if same := bytes.Equal(codec.AppendValue(nil, v), codec.AppendValue(nil, w)); same != v.Equal(w) {
			t.Fatalf("%s and %s have the same bytes: %t", v, w, same)
		}
	})
}
