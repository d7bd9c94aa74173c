package signature_test

import (
	"math"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/pkg/udr"
)

func TestASignatureNeverChanges(t *testing.T) {
	inner, _ := udr.RecordType("Party", udr.Field{Name: "number", Type: udr.StringType})
	outer, _ := udr.RecordType("Call", udr.Field{Name: "seconds", Type: udr.IntType}, udr.Field{Name: "callee", Type: inner})
	party, call := udr.New(inner), udr.New(outer)
	party.Put(0, udr.StringValue("447700900123"))
	call.Put(0, udr.IntValue(60))
	call.Put(1, udr.RecordValue(party))
	got := signature.Of(call)
	if want := (signature.Signature{0, 213305255788576, 4503599644180488, 0}); got != want {
		t.Errorf("got %#v", got)
	}
	if probe := signature.For("callee.number", udr.StringValue("447700900123")); got[probe.Word]&probe.Bits != probe.Bits {
		t.Error("it lacks the nested field")
	}
}

func TestEqualValuesHaveOneProbe(t *testing.T) {
	decimal := func(text string) udr.Value {
		v, _ := udr.DecimalValue(udecimal.MustParse(text))
		return v
	}
	noon := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	for _, pair := range [][2]udr.Value{
		{decimal("1.50"), decimal("1.5")}, {decimal("-0.0"), decimal("0")}, {udr.FloatValue(math.Copysign(0, -1)), udr.FloatValue(0)},
		{udr.TimeValue(noon), udr.TimeValue(noon.In(time.FixedZone("", 3600)))},
	} {
		if signature.For("a", pair[0]) != signature.For("a", pair[1]) {
			t.Errorf("%s and %s differ", pair[0], pair[1])
		}
	}
}
