package udr_test

import (
	"errors"
	"math"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func decimal(text string) udr.Value     { return must(udr.DecimalValue(udecimal.MustParse(text))) }
func list(items ...udr.Value) udr.Value { return udr.ListValue(items) }

func mapOf(pairs ...udr.Value) udr.Value {
	m := new(udr.Map)
	for pair := range slices.Chunk(pairs, 2) {
		m.Set(pair[0], pair[1])
	}
	return udr.MapValue(m)
}

var (
	one, two = udr.IntValue(1), udr.IntValue(2)
	a, b     = udr.StringValue("a"), udr.StringValue("b")
)

// samples are all different.
var samples = []struct {
	value      udr.Value
	kind, text string
}{
	{udr.Value{}, "absent", ""},
	{udr.BoolValue(true), "bool", "true"},
	{one, "int", "1"},
	{udr.FloatValue(1.5), "float", "1.5"},
	{decimal("1.5"), "decimal", "1.5"},
	{decimal("-1.5"), "decimal", "-1.5"},
	{a, "string", "a"},
	{udr.BytesValue("a"), "bytes", "61"},
	{udr.TimeValue(time.Unix(1, 0)), "time", "1970-01-01T00:00:01Z"},
	{udr.TimeValue(time.Unix(1, 5e8)), "time", "1970-01-01T00:00:01.5Z"},
	{udr.DurationValue(1), "duration", "1ns"},
	{udr.IPValue(netip.MustParseAddr("192.0.2.1")), "ip", "192.0.2.1"},
	{udr.IPValue(netip.MustParseAddr("::ffff:192.0.2.1")), "ip", "::ffff:192.0.2.1"},
	{udr.RecordValue(udr.New(party)), "record", `Party{number: ""}`},
	{list(a, b), "list", `["a", "b"]`},
	{list(b, a), "list", `["b", "a"]`},
	{mapOf(a, one), "map", `{"a": 1}`},
	{mapOf(b, two, a, one), "map", `{"a": 1, "b": 2}`},
}

func TestEachValueKnowsItsKindAndNotation(t *testing.T) {
	for _, s := range samples {
		if s.value.Kind().String() != s.kind || s.value.String() != s.text {
			t.Errorf("got %s %s, want %s %s", s.value.Kind(), s.value, s.kind, s.text)
		}
	}
}

func TestAValueEqualsItsCloneAndNothingElse(t *testing.T) {
	for i, s := range samples {
		for j, other := range samples {
			if got := s.value.Equal(other.value.Clone()); got != (i == j) {
				t.Errorf("%s %s equals %s %s: %t", s.kind, s.text, other.kind, other.text, got)
			}
		}
	}
	if !decimal("1.5").Equal(decimal("1.500")) {
		t.Error("trailing zeros make a decimal differ")
	}
}

func TestAccessorsOfAnotherKindGiveZero(t *testing.T) {
	for _, s := range samples {
		v := s.value
		for kind, filled := range map[string]bool{
			"bool": v.Bool(), "int": v.Int() != 0, "float": v.Float() != 0, "decimal": !v.Decimal().IsZero(),
			"time": !v.Time().IsZero(), "duration": v.Duration() != 0, "ip": v.IP().IsValid(),
			"record": v.Record() != nil, "list": v.List() != nil, "map": v.Map() != nil,
		} {
			if filled != (kind == s.kind) {
				t.Errorf("the %s of %s %s is filled: %t", kind, s.kind, s.text, filled)
			}
		}
		if filled := v.Text() != ""; filled != (s.kind == "string" || s.kind == "bytes") {
			t.Errorf("the text of %s %s is %q", s.kind, s.text, v.Text())
		}
	}
}

func TestExtremeValuesComeBackWhole(t *testing.T) {
	if got := udr.IntValue(math.MinInt64).Int(); got != math.MinInt64 {
		t.Errorf("int: %d", got)
	}
	for _, at := range []time.Time{{}, time.Date(9999, 12, 31, 23, 59, 59, 999999999, time.FixedZone("", 3600))} {
		if got := udr.TimeValue(at).Time(); !got.Equal(at) || got.Location() != time.UTC {
			t.Errorf("%v came back as %v", at, got)
		}
	}
	const widest = "-34028236692093846346.3374607431768211455"
	if got := decimal(widest).String(); got != widest {
		t.Errorf("decimal: %s", got)
	}
}

func TestOnlyADecimalThatIsTooLargeOverflows(t *testing.T) {
	huge := udecimal.MustParse("340282366920938463463374607431768211456")
	if _, err := udr.DecimalValue(huge); !errors.Is(err, udr.ErrOverflow) {
		t.Errorf("2^128: %v", err)
	}
	if v, err := udr.DecimalValue(huge.Add64(7).Sub(huge)); err != nil || v.String() != "7" {
		t.Errorf("a small result of large operands: %v, %v", v, err)
	}
}

func TestAMapIsReadInKeyOrderAndSkipsWhatTheLoopRemoves(t *testing.T) {
	m := mapOf(udr.IntValue(10), a, two, a, udr.IntValue(-1), a, one, a).Map()
	var keys []int64
	for key := range m.All() {
		keys = append(keys, key.Int())
		m.Set(two, udr.Value{})
	}
	if !slices.Equal(keys, []int64{-1, 1, 10}) || m.Len() != 3 {
		t.Errorf("read %v, and %d are left", keys, m.Len())
	}
}

func TestANilMapCanBeRead(t *testing.T) {
	var m *udr.Map
	for range m.All() {
		t.Error("it has a key")
	}
	if m.Len() != 0 || !m.Get(a).IsAbsent() || !udr.MapValue(m).IsAbsent() {
		t.Error("it is not empty")
	}
}
