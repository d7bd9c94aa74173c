package udr_test

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/weir/weir/pkg/udr"
)

type Hop struct {
	Bytes   uint32
	Seconds int
}

func (h Hop) Speed() int { return int(h.Bytes) / h.Seconds }

type stamped struct{ At time.Time }

type Flow struct {
	stamped
	CallerID string
	HTTPPeer netip.Addr
	CellIDs  []int
	Charge   udr.Decimal `places:"2"`
	Hold     *time.Duration
	Raw      []byte `udr:"payload"`
	Skipped  func() `udr:"-"`
	First    Hop
	Hops     []Hop
	Ratios   map[string]float64
	Roaming  bool
	msisdn   string
}

func (f *Flow) GetMSISDN() string { return f.msisdn }
func (f Flow) Length() int        { return len(f.Hops) }
func (f Flow) String() string     { return "no field" }
func (f Flow) Validate() error    { return nil }
func (f Flow) Clone() Flow        { return f }

func (f *Flow) SetMSISDN(number string) error {
	f.msisdn = strings.TrimPrefix(number, "+")
	if strings.Contains(number, " ") {
		return errors.New("a number has no spaces")
	}
	return nil
}

func newFlow() Flow {
	return Flow{
		stamped: stamped{time.Date(2026, 3, 1, 0, 0, 0, 5, time.UTC)}, CallerID: "a", HTTPPeer: netip.MustParseAddr("10.0.0.1"),
		CellIDs: []int{1, 2}, Charge: udecimal.MustParse("1.25"), Hold: new(time.Second), Raw: []byte{1}, First: Hop{10, 2},
		Hops: []Hop{{9, 3}}, Ratios: map[string]float64{"x": 0.5}, Roaming: true, msisdn: "44",
	}
}

func flowRecord(t *testing.T) *udr.Record {
	r := udr.New(udr.TypeFor[Flow]())
	if err := r.SetFrom(newFlow()); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAStructIsARecordType(t *testing.T) {
	var fields []string
	for _, f := range udr.TypeFor[Flow]().Fields() {
		fields = append(fields, fmt.Sprint(f.Name, " ", f.Type, map[bool]string{true: "?"}[f.Optional], map[bool]string{true: " readonly"}[f.ReadOnly]))
	}
	want := "at time, caller_id string, http_peer ip, cell_ids list(int), charge decimal(2), hold duration?, payload bytes, first Hop, " +
		"hops list(Hop), ratios map(string, float), roaming bool, length int? readonly, msisdn string"
	if got := strings.Join(fields, ", "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	var registry udr.Registry
	if err := errors.Join(registry.Add(udr.TypeFor[Flow]()), registry.Add(udr.TypeFor[*Hop]())); err != nil || len(registry.Names()) != 2 {
		t.Errorf("a nested type is not the one that stands alone: %v, %v", registry.Names(), err)
	}
}

func TestAStructComesBackFromItsRecord(t *testing.T) {
	r, back := flowRecord(t), Flow{Skipped: func() {}}
	if err := r.Scan(&back); err != nil || !reflect.DeepEqual(back, newFlow()) {
		t.Errorf("got %#v, %v", back, err)
	}
	if err := errors.Join(r.Set("hold", udr.Value{}), r.Scan(&back)); err != nil || back.Hold != nil {
		t.Errorf("an absent field became %v, %v", back.Hold, err)
	}
}

func TestGettersFollowTheOtherFields(t *testing.T) {
	r := flowRecord(t)
	err := errors.Join(r.Set("first.seconds", udr.IntValue(5)), r.Set("msisdn", udr.StringValue("+33")))
	hops, _ := r.Get("hops")
	hops.List()[0].Record().Put(0, udr.IntValue(30))
	if err := errors.Join(err, r.Compute()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"first: Hop{bytes: 10, seconds: 5, speed: 2}", "[Hop{bytes: 30, seconds: 3, speed: 10}]", `length: 1, msisdn: "33"`} {
		if !strings.Contains(r.String(), want) {
			t.Errorf("%s lacks %s", r, want)
		}
	}
}

func TestWhatAStructCannotHoldIsRefusedAndUndone(t *testing.T) {
	for want, c := range map[string]struct {
		field string
		value udr.Value
	}{
		"the field is read-only":              {"first.speed", udr.IntValue(1)},
		"a number has no spaces":              {"msisdn", udr.StringValue("4 4")},
		"Hop.bytes: -1 does not fit a uint32": {"first.bytes", udr.IntValue(-1)},
		"Hop.speed: its method panicked":      {"first.seconds", udr.IntValue(0)},
	} {
		r := flowRecord(t)
		if err := r.Set(c.field, c.value); !strings.Contains(fmt.Sprint(err), want) || r.String() != flowRecord(t).String() {
			t.Errorf("expected %q but got %v, and %s", want, err, r)
		}
	}
	fine, sealed := newFlow(), flowRecord(t)
	fine.Charge = udecimal.MustParse("0.125")
	sealed.Seal()
	for want, err := range map[string]error{
		"Flow.charge: 0.125 has more than 2": flowRecord(t).SetFrom(&fine),
		"cannot set a Flow record from":      flowRecord(t).SetFrom(Hop{}),
		"has been routed":                    sealed.SetFrom(newFlow()),
		"expected Hop but got Flow":          sealed.Scan(new(Hop)),
		"expected a pointer":                 sealed.Scan(Flow{}),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("expected %q but got %v", want, err)
		}
	}
}

type lopsided struct{ n int }

func (l lopsided) N() int       { return l.n }
func (l *lopsided) SetN(string) {}

func TestATypeWithNoDescriptorSaysWhy(t *testing.T) {
	type tree struct{ Branches []tree }
	type piped struct{ Pipe chan int }
	type timed struct{ time.Time }
	type placed struct {
		N int `places:"2"`
	}
	for want, value := range map[string]any{
		"tree.Branches: udr_test.tree cannot hold itself": tree{},
		"piped.Pipe: a record cannot hold a chan int":     piped{},
		"timed.Time: only a plain struct can be embedded": timed{},
		"placed.N: places is a number, and only for":      placed{},
		"lopsided.N: SetN must take one int":              lopsided{},
		"needs a name":                                    struct{ N int }{},
		"a map's key is a string or an int":               map[bool]int{},
		"item 0: it is nil":                               []*Hop{nil},
		"is too large for an int":                         uint64(1 << 63),
	} {
		if _, err := udr.ValueOf(value); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("expected %q but got %v", want, err)
		}
	}
}
