package exact_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/pkg/udr"
)

type Wanted struct {
	Charge udr.Decimal
	Hosts  []string
	Note   *string
}

func TestFieldsAreFittedByName(t *testing.T) {
	type Given struct {
		Extra  bool
		Hosts  []netip.Addr
		Charge *int
	}
	fit := formattest.Must(exact.NewFitter(udr.TypeFor[Given](), udr.TypeFor[Wanted]()))
	got, err := fit(formattest.Must(udr.ValueOf(Given{Hosts: []netip.Addr{netip.IPv6Loopback()}, Charge: new(3)})))
	if want := formattest.Must(udr.ValueOf(Wanted{Charge: formattest.Decimal("3").Decimal(), Hosts: []string{"::1"}})); err != nil || !got.Equal(want) {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := fit(formattest.Must(udr.ValueOf(Given{}))); fmt.Sprint(err) != "charge: it is absent, but the schema needs it" {
		t.Errorf("with no charge: %v", err)
	}
}

func TestATypeThatCannotFitIsRefused(t *testing.T) {
	type Inexact struct{ Charge float64 }
	type Misspelt struct{ Charg int }
	for from, want := range map[*udr.Type]string{
		udr.TypeFor[Inexact]():  "charge: the schema has decimal, but the record has float; convert it in a script",
		udr.TypeFor[Misspelt](): `the schema needs the field "charge", which Misspelt lacks; did you mean "charg"?`,
	} {
		if _, err := exact.NewFitter(from, udr.TypeFor[Wanted]()); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAWholeFloatKeepsItsDigits(t *testing.T) {
	if whole, share := exact.Widen(1<<30), exact.Widen(0.1); whole != 1<<30 || share != 0.1 {
		t.Errorf("got %v and %v", whole, share)
	}
	if narrow, err := exact.Narrow(1073741800); err == nil {
		t.Errorf("1073741800 would be written as %.0f", narrow)
	}
}
