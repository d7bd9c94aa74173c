package udr_test

import (
	"errors"
	"slices"
	"testing"
	"unsafe"

	"github.com/weir/weir/pkg/udr"
)

const blankCall = `Call{id: "", charge: 0, caller: Party{number: ""}, legs: [], byName: {}}`

func set(t *testing.T, r *udr.Record, name string, v udr.Value) {
	t.Helper()
	if err := r.Set(name, v); err != nil {
		t.Fatal(err)
	}
}

// fullCall has a record in each kind of place that can hold one.
func fullCall(t *testing.T) *udr.Record {
	r := udr.New(call)
	r.Origin = udr.Origin{Source: "calls.csv", Line: 3, Offset: 80}
	r.Put(0, a)
	set(t, r, "callee.zone", one)
	set(t, r, "legs", list(party.Zero()))
	set(t, r, "byName", mapOf(a, party.Zero()))
	r.AddError("LATE", "by a day")
	return r
}

func parties(r *udr.Record) []*udr.Record {
	return []*udr.Record{
		must(r.Get("caller")).Record(), must(r.Get("callee")).Record(),
		must(r.Get("legs")).List()[0].Record(), must(r.Get("byName")).Map().Get(a).Record(),
	}
}

func TestNewRecordsHoldZerosAndShareNothing(t *testing.T) {
	other := udr.New(call)
	set(t, other, "caller.number", a)
	must(other.Get("byName")).Map().Set(a, party.Zero())
	if got := udr.New(call).String(); got != blankCall {
		t.Errorf("got %s", got)
	}
}

func TestADottedSetMakesTheRecordsOnItsWay(t *testing.T) {
	r := udr.New(call)
	if v := must(r.Get("callee.number")); !v.IsAbsent() {
		t.Errorf("within an absent record lies %v", v)
	}
	set(t, r, "callee.zone", two)
	if got := must(r.Get("callee")).String(); got != `Party{number: "", zone: 2}` {
		t.Errorf("got %s", got)
	}
	set(t, r, "callee", udr.Value{})
	if r.String() != blankCall {
		t.Errorf("the optional field was not cleared: %s", r)
	}
}

func TestARefusedSetSaysWhyAndChangesNothing(t *testing.T) {
	for _, c := range []struct {
		name  string
		value udr.Value
		want  string
	}{
		{"id", a, "Call.id: the field is read-only"},
		{"carrier.number", a, "Call.carrier.number: the field is read-only"},
		{"callee.zone", a, "Call.callee.zone: expected int but got string"},
		{"charge", udr.Value{}, "Call.charge: expected decimal(2) but got absent"},
		{"charge", decimal("0.001"), "Call.charge: 0.001 has more than 2 decimal places; round it first"},
		{"callee.numbr", a, `Party has no field "numbr"`},
		{"charge.cents", one, `decimal(2) has no field "cents"`},
		{"", one, `Call has no field ""`},
	} {
		r := udr.New(call)
		if err := r.Set(c.name, c.value); err == nil || err.Error() != c.want || r.String() != blankCall {
			t.Errorf("%s: got %v and %s, want %s", c.name, err, r, c.want)
		}
	}
}

func TestAMissingFieldNamesTheTypeThatLacksIt(t *testing.T) {
	_, err := udr.New(call).Get("caller.numbr")
	if missing, is := errors.AsType[*udr.NoFieldError](err); !is || missing.Type != party || missing.Name != "numbr" {
		t.Errorf("got %#v", err)
	}
}

func TestASealedRecordRefusesEveryChange(t *testing.T) {
	r := fullCall(t)
	r.Seal()
	for i, inner := range parties(r) {
		if err := inner.Set("number", a); !errors.Is(err, udr.ErrSealed) {
			t.Errorf("inner record %d: %v", i, err)
		}
	}
	if err := r.Set("caller.number", a); !errors.Is(err, udr.ErrSealed) {
		t.Errorf("Set: %v", err)
	}
	for name, change := range map[string]func(){
		"Put": func() { r.Put(0, b) }, "AddError": func() { r.AddError("X", "") },
		"ClearErrors": r.ClearErrors, "CopyFrom": func() { r.CopyFrom(udr.New(call)) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, udr.ErrSealed) {
					t.Errorf("panicked with %v", err)
				}
			}()
			change()
		})
	}
}

func TestACopyIsEqualOpenAndIndependent(t *testing.T) {
	original := fullCall(t)
	original.Seal()
	before := original.String()
	copied := udr.New(call)
	copied.CopyFrom(original)
	for name, r := range map[string]*udr.Record{"Clone": original.Clone(), "CopyFrom": copied} {
		if r.String() != before || r.Origin != original.Origin || !slices.Equal(r.Errors(), original.Errors()) {
			t.Errorf("%s gives %s from %v with %v", name, r, r.Origin, r.Errors())
		}
		for _, inner := range parties(r) {
			set(t, inner, "number", b)
		}
		r.Errors()[0].Code = "CHANGED"
		if original.String() != before || original.Errors()[0].Code != "LATE" {
			t.Errorf("%s: the original is now %s with %v", name, original, original.Errors())
		}
	}
}

func TestACloneLetsGoOfTheReadBuffer(t *testing.T) {
	if unsafe.StringData(a.Clone().Text()) == unsafe.StringData(a.Text()) {
		t.Error("the clone points into the same memory")
	}
}

func TestResetMakesARecordAsGoodAsNew(t *testing.T) {
	r := fullCall(t)
	r.Seal()
	r.Reset()
	if r.String() != blankCall || r.Sealed() || r.Origin != (udr.Origin{}) || len(r.Errors()) > 0 {
		t.Errorf("got %s from %v with %v", r, r.Origin, r.Errors())
	}
	set(t, r, "caller.number", a)
}

func TestErrorCodesAreListedOldestFirstUntilCleared(t *testing.T) {
	r := udr.New(party)
	for _, code := range []string{"A", "B", "C"} {
		r.AddError(code, "")
	}
	extended := append(r.Errors(), udr.ErrorCode{Code: "MINE"})
	r.AddError("D", "")
	if !slices.Equal(r.Errors(), []udr.ErrorCode{{Code: "A"}, {Code: "B"}, {Code: "C"}, {Code: "D"}}) || extended[3].Code != "MINE" {
		t.Errorf("the record has %v and the caller %v", r.Errors(), extended)
	}
	r.ClearErrors()
	if len(r.Errors()) > 0 {
		t.Errorf("left: %v", r.Errors())
	}
}

func TestReusingAFlatRecordAllocatesNothing(t *testing.T) {
	r, other := udr.New(party), udr.New(party)
	if n := testing.AllocsPerRun(10, func() { r.Reset(); r.Put(0, a); r.Seal(); other.CopyFrom(r) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
