package formattest

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/quagmt/udecimal"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/udr"
)

// Must returns value, and panics on an error.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// Money is decimal(4).
var Money = Must(udr.FixedDecimalType(4))

// Scalars has a field of each type that fits in a cell.
var Scalars = Must(udr.RecordType("Scalars",
	udr.Field{Name: "text", Type: udr.StringType},
	udr.Field{Name: "flag", Type: udr.BoolType},
	udr.Field{Name: "count", Type: udr.IntType},
	udr.Field{Name: "ratio", Type: udr.FloatType},
	udr.Field{Name: "rate", Type: udr.DecimalType},
	udr.Field{Name: "charge", Type: Money, Optional: true},
	udr.Field{Name: "at", Type: udr.TimeType, Optional: true},
	udr.Field{Name: "took", Type: udr.DurationType},
	udr.Field{Name: "peer", Type: udr.IPType},
	udr.Field{Name: "raw", Type: udr.BytesType},
))

// Record makes a record from its values, in order.
func Record(t *udr.Type, values ...udr.Value) *udr.Record {
	record := udr.New(t)
	for i, value := range values {
		record.Put(i, value)
	}
	return record
}

// Decimal makes a value from a literal.
func Decimal(literal string) udr.Value { return Must(udr.DecimalValue(udecimal.MustParse(literal))) }

// Pieces draws text that is made of the given pieces.
func Pieces(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(drawn []string) string { return strings.Join(drawn, "") })
}

var awkwardText = Pieces("a", "é", "€", `"`, ",", ";", " ", "\t", "\n", "\r", `\`, "\x00", "<", "\uFEFF")

// DrawRecord draws a record of type typ.
func DrawRecord(t *rapid.T, typ *udr.Type) *udr.Record { return Drawn(nil).record(t, typ) }

func (d Drawn) record(t *rapid.T, typ *udr.Type) *udr.Record {
	record := udr.New(typ)
	for i, field := range typ.Fields() {
		switch own := d[field.Name]; {
		case field.Optional && !rapid.Bool().Draw(t, "present"):
		case own != nil:
			record.Put(i, own.Draw(t, field.Name))
		default:
			record.Put(i, d.value(t, field.Type))
		}
	}
	return record
}

func (d Drawn) value(t *rapid.T, typ *udr.Type) udr.Value {
	switch typ.Kind() {
	case udr.KindString:
		return udr.StringValue(awkwardText.Draw(t, "string"))
	case udr.KindBool:
		return udr.BoolValue(rapid.Bool().Draw(t, "bool"))
	case udr.KindInt:
		return udr.IntValue(rapid.Int64().Draw(t, "int"))
	case udr.KindFloat:
		return udr.FloatValue(rapid.Float64().Draw(t, "float"))
	case udr.KindDecimal:
		return drawDecimal(t, typ)
	case udr.KindTime:
		return udr.TimeValue(time.Unix(rapid.Int64Range(-6e10, 25e10).Draw(t, "seconds"), rapid.Int64Range(0, 1e9).Draw(t, "nanoseconds")))
	case udr.KindDuration:
		return udr.DurationValue(time.Duration(rapid.Int64().Draw(t, "duration")))
	case udr.KindIP:
		size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
		addr, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "ip"))
		return udr.IPValue(addr)
	case udr.KindBytes:
		return udr.BytesValue(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
	case udr.KindRecord:
		return udr.RecordValue(d.record(t, typ))
	case udr.KindMap:
		items := new(udr.Map)
		for range rapid.IntRange(0, 3).Draw(t, "keys") {
			items.Set(d.value(t, typ.Key()), d.value(t, typ.Elem()))
		}
		return udr.MapValue(items)
	}
	items := make([]udr.Value, rapid.IntRange(0, 3).Draw(t, "items"))
	for i := range items {
		items[i] = d.value(t, typ.Elem())
	}
	return udr.ListValue(items)
}

func drawDecimal(t *rapid.T, typ *udr.Type) udr.Value {
	most, fixed := typ.Scale()
	if !fixed {
		most = udr.MaxScale
	}
	high := rapid.Uint64().Draw(t, "high")
	low := rapid.Uint64Min(1).Draw(t, "low")
	scale := rapid.Uint8Max(uint8(most)).Draw(t, "scale")
	return Must(udr.DecimalValue(Must(udecimal.NewFromHiLo(rapid.Bool().Draw(t, "negative"), high, low, scale))))
}

// DrawCuts draws ascending places at which to cut source.
func DrawCuts(t *rapid.T, source string) []int {
	cuts := rapid.SliceOfN(rapid.IntRange(0, len(source)), 1, 4).Draw(t, "cuts")
	slices.Sort(cuts)
	return cuts
}

// CheckRoundTrip draws records of type typ, and checks that f reads back what it
// writes, wherever the source is cut.
func CheckRoundTrip(t *rapid.T, f format.Format, typ *udr.Type, separator string) {
	encoder := Must(f.NewEncoder(typ, format.WriteOptions{Separator: separator, EscapeFormulas: new(false)}))
	written := make([]*udr.Record, rapid.IntRange(1, 4).Draw(t, "records"))
	source := Must(encoder.Begin(nil))
	for i := range written {
		written[i] = DrawRecord(t, typ)
		source = Must(encoder.Append(source, written[i]))
	}
	source = Must(encoder.End(source))
	expectReadBack(t, NewDecoder(t, f, typ, format.ReadOptions{Separator: separator}), string(source), written)
}
