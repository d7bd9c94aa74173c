package udr_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/pkg/udr"
)

var (
	money = must(udr.FixedDecimalType(2))
	party = must(udr.RecordType("Party",
		udr.Field{Name: "number", Type: udr.StringType},
		udr.Field{Name: "zone", Type: udr.IntType, Optional: true},
	))
	call = must(udr.RecordType("Call",
		udr.Field{Name: "id", Type: udr.StringType, ReadOnly: true},
		udr.Field{Name: "charge", Type: money},
		udr.Field{Name: "caller", Type: party},
		udr.Field{Name: "callee", Type: party, Optional: true},
		udr.Field{Name: "carrier", Type: party, Optional: true, ReadOnly: true},
		udr.Field{Name: "legs", Type: must(udr.TableType(party))},
		udr.Field{Name: "byName", Type: must(udr.MapType(udr.StringType, party))},
	))
)

func TestEachTypeHasANotationAndAZeroThatFitsIt(t *testing.T) {
	for text, typ := range map[string]*udr.Type{
		"bool": udr.BoolType, "int": udr.IntType, "float": udr.FloatType, "decimal": udr.DecimalType, "decimal(2)": money,
		"string": udr.StringType, "time": udr.TimeType, "duration": udr.DurationType, "ip": udr.IPType, "bytes": udr.BytesType,
		"Call": call, "list(list(int))": udr.ListType(udr.ListType(udr.IntType)),
		"table(Party)": must(udr.TableType(party)), "map(int, Party)": must(udr.MapType(udr.IntType, party)),
	} {
		if err := typ.Check(typ.Zero()); err != nil || typ.String() != text {
			t.Errorf("%s is written %s, and its zero gives %v", text, typ, err)
		}
	}
	if zero := udr.TimeType.Zero().Time(); !zero.IsZero() {
		t.Errorf("the zero time is %v", zero)
	}
}

func TestImpossibleTypesAreRefused(t *testing.T) {
	errorOf := func(_ *udr.Type, err error) error { return err }
	id := udr.Field{Name: "id", Type: udr.IntType}
	for want, err := range map[string]error{
		"a decimal has 0 to 19 places, not 20":         errorOf(udr.FixedDecimalType(20)),
		"a decimal has 0 to 19 places, not -1":         errorOf(udr.FixedDecimalType(-1)),
		"a map's key is a string or an int, not float": errorOf(udr.MapType(udr.FloatType, udr.IntType)),
		"a table's rows are records, not int":          errorOf(udr.TableType(udr.IntType)),
		`T has two fields named "id"`:                  errorOf(udr.RecordType("T", id, id)),
		"field 2 of T needs a name and a type":         errorOf(udr.RecordType("T", id, udr.Field{Name: "x"})),
	} {
		if fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCheckSaysWhereAValueDoesNotFit(t *testing.T) {
	counts := must(udr.MapType(udr.StringType, udr.IntType))
	for _, c := range []struct {
		typ   *udr.Type
		value udr.Value
		want  string
	}{
		{money, decimal("1.2500"), "<nil>"},
		{money, decimal("1.255"), "1.255 has more than 2 decimal places; round it first"},
		{udr.StringType, udr.BytesValue("a"), "expected string but got bytes"},
		{udr.IntType, udr.Value{}, "expected int but got absent"},
		{call, party.Zero(), "expected Call but got Party"},
		{udr.ListType(udr.IntType), list(one, a), "item 1: expected int but got string"},
		{counts, mapOf(one, one), "key 1: expected string but got int"},
		{counts, mapOf(a, b), "key a: expected int but got string"},
	} {
		if got := fmt.Sprint(c.typ.Check(c.value)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestTheRegistryFindsTypesAtAnyDepth(t *testing.T) {
	var registry udr.Registry
	for _, typ := range []*udr.Type{udr.ListType(call), call, udr.IntType} {
		if err := registry.Add(typ); err != nil {
			t.Fatal(err)
		}
	}
	if found, _ := registry.Find("Party"); found != party || !slices.Equal(registry.Names(), []string{"Call", "Party"}) {
		t.Errorf("found %v among %v", found, registry.Names())
	}
	if _, found := registry.Find("party"); found {
		t.Error("letter case is ignored")
	}
	if err := registry.Add(must(udr.RecordType("Party"))); fmt.Sprint(err) != "two different types are named Party" {
		t.Errorf("a second Party: %v", err)
	}
}
