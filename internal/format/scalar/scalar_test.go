package scalar_test

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/format/scalar"
	"github.com/weir/weir/pkg/udr"
)

type options = format.ReadOptions

var (
	commas   = options{DecimalMark: ","}
	london   = options{Timezone: "Europe/London"}
	dayFirst = options{Timezone: "Europe/London", TimeLayout: "2/1/2006"}
)

func parse(o options, t *udr.Type, text string) (udr.Value, error) {
	parser := formattest.Must(scalar.NewParser(o))
	return parser.Parse(t, text)
}

func TestValuesAreReadByTheirMeaning(t *testing.T) {
	for _, c := range []struct {
		options    options
		typ        *udr.Type
		text, want string
	}{
		{options{}, udr.StringType, " 007 ", " 007 "},
		{options{}, udr.BoolType, "Yes", "true"},
		{options{}, udr.BoolType, "0", "false"},
		{options{}, udr.IntType, " +060 ", "60"},
		{options{}, udr.IntType, "60.00", "60"},
		{options{}, udr.IntType, "-9223372036854775808", "-9223372036854775808"},
		{options{}, udr.DecimalType, ".5", "0.5"},
		{options{}, udr.DecimalType, "1.234", "1.234"},
		{options{}, udr.DecimalType, "-1.2E-05", "-0.000012"},
		{options{}, udr.DecimalType, "12345678901234567890.123456789", "12345678901234567890.123456789"},
		{options{}, formattest.Money, "0.12000000000000000000000", "0.12"},
		{commas, udr.DecimalType, "1,234", "1.234"},
		{commas, udr.FloatType, "1,5E+3", "1500"},
		{options{}, udr.DurationType, "90s", "1m30s"},
		{options{}, udr.IPType, "2001:DB8::1", "2001:db8::1"},
		{options{}, udr.BytesType, "00FF", "00ff"},
		{london, udr.TimeType, "2026-07-01", "2026-06-30T23:00:00Z"},
		{london, udr.TimeType, "2026-07-01 12:00", "2026-07-01T11:00:00Z"},
		{london, udr.TimeType, "2026-07-01T12:00:01", "2026-07-01T11:00:01Z"},
		{london, udr.TimeType, "2026-07-01 12:00:01.25", "2026-07-01T11:00:01.25Z"},
		{london, udr.TimeType, "2026-07-01T12:00:01Z", "2026-07-01T12:00:01Z"},
		{london, udr.TimeType, "2026-07-01 12:00:01 UTC", "2026-07-01T12:00:01Z"},
		{london, udr.TimeType, "2026-07-01 12:00:01-03", "2026-07-01T15:00:01Z"},
		{london, udr.TimeType, "2026-10-25 01:30:00", "2026-10-25T00:30:00Z"},
		{dayFirst, udr.TimeType, "01/02/2026", "2026-02-01T00:00:00Z"},
		{options{Timezone: "Asia/Tokyo", TimeLayout: "20060102150405-0700"}, udr.TimeType, "20260701120000+0200", "2026-07-01T10:00:00Z"},
	} {
		if got, err := parse(c.options, c.typ, c.text); err != nil || got.String() != c.want || c.typ.Check(got) != nil {
			t.Errorf("%s %q: got %s, %v; want %s", c.typ, c.text, got, err, c.want)
		}
	}
}

func TestNothingIsGuessedOrRounded(t *testing.T) {
	for _, c := range []struct {
		options    options
		typ        *udr.Type
		text, want string
	}{
		{options{}, udr.IntType, "1.000", "…thousands separator…"},
		{options{}, udr.IntType, "1,000", "is not a whole number"},
		{options{}, udr.IntType, "1.5", "is not a whole number"},
		{options{}, udr.IntType, "4.4E+11", "is in scientific notation…"},
		{options{}, udr.IntType, "9223372036854775808", "is too large"},
		{options{}, udr.DecimalType, "0,5", `…set decimal_mark: ","`},
		{commas, udr.DecimalType, "1.234", `…set decimal_mark: "." if that is meant, or else remove the thousands separator`},
		{options{}, udr.DecimalType, "1,234.50", "is not a number; write it with no thousands separator…"},
		{options{}, udr.DecimalType, "1e-20", "has more than 19 decimal places"},
		{options{}, udr.DecimalType, strings.Repeat("9", 39), "is too large"},
		{options{}, formattest.Money, "0.12345", "has more decimal places than decimal(4) holds"},
		{options{}, udr.FloatType, "NaN", "is not a number"},
		{options{}, udr.FloatType, "1e999", "is too large"},
		{options{}, udr.BoolType, "maybe", "is not true, false…"},
		{options{}, udr.DurationType, "90", "is not a duration with a unit…"},
		{options{}, udr.IPType, "fe80::1%eth0", "is not an IP address"},
		{options{}, udr.BytesType, "abc", "is not bytes in hex"},
		{options{}, udr.TimeType, "01/02/2024", `…set time_layout: "2/1/2006" if the day is first, or "1/2/2006" if the month is`},
		{options{}, udr.TimeType, "31.01.2024 10:00", `…set time_layout: "2.1.2006 15:04"`},
		{options{}, udr.TimeType, "2026-02-29 10:00:00", "is not a time…"},
		{options{}, udr.TimeType, "2026-02-28 24:00:00", "is not a time…"},
		{options{}, udr.TimeType, "2026-02-28 1 :00:00", "is not a time…"},
		{dayFirst, udr.TimeType, "2026-02-01 10:00:00", `is not a time in the time_layout "2/1/2006"…`},
	} {
		if got, err := parse(c.options, c.typ, c.text); !formattest.Matches(fmt.Sprint(err), fmt.Sprintf("%q %s", c.text, c.want)) {
			t.Errorf("%s %q: got %s, %v; want %s", c.typ, c.text, got, err, c.want)
		}
	}
}

func TestALayoutThatWouldMisreadIsAMistake(t *testing.T) {
	for _, layout := range []string{"DD/MM/YYYY", "02/01", "2006-01-02 03:04", "2006-01-02 15:04 MST"} {
		if _, err := scalar.NewParser(options{TimeLayout: layout}); !formattest.Matches(fmt.Sprint(err), "time_layout: …") {
			t.Errorf("%q: got %v", layout, err)
		}
	}
}

func TestWhatCannotBeReadBackIsNotWritten(t *testing.T) {
	for typ, value := range map[*udr.Type]udr.Value{
		udr.FloatType:    udr.FloatValue(math.Inf(1)),
		udr.TimeType:     udr.TimeValue(time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)),
		udr.IntType:      {},
		formattest.Money: formattest.Decimal("0.00001"),
	} {
		if text, err := scalar.Append(nil, typ, value); err == nil {
			t.Errorf("%s %s was written as %q", typ, value, text)
		}
	}
}

func TestFixedDecimalsHaveExactlyTheirPlaces(t *testing.T) {
	for literal, want := range map[string]string{
		"0": "0.0000", "-0.5": "-0.5000", "12.345600": "12.3456", "0.0012": "0.0012", "123456789012345678901": "123456789012345678901.0000",
	} {
		if got, err := scalar.Append(nil, formattest.Money, formattest.Decimal(literal)); string(got) != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", literal, got, err, want)
		}
	}
}

// FuzzParse compares numbers with math/big, and times with their general parser.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-12.50", "1.2e-5", "9223372036854775807", "2026-03-29 01:30:00", "2026-03-29T01:30:00Z"} {
		f.Add(seed)
	}
	parser := formattest.Must(scalar.NewParser(london))
	f.Fuzz(func(t *testing.T, text string) {
		for _, typ := range []*udr.Type{udr.IntType, udr.DecimalType, formattest.Money} {
			if value, err := parser.Parse(typ, text); err == nil {
				got, _ := new(big.Rat).SetString(value.String())
				if want, valid := new(big.Rat).SetString(strings.TrimSpace(text)); !valid || got.Cmp(want) != 0 {
					t.Errorf("%s %q was read as %s", typ, text, value)
				}
			}
		}
		quick, quickErr := parser.Parse(udr.TimeType, text)
		general, generalErr := parser.Parse(udr.TimeType, "  "+text)
		if (quickErr == nil) != (generalErr == nil) || quickErr == nil && !quick.Equal(general) {
			t.Errorf("%q is %s, %v, but after spaces %s, %v", text, quick, quickErr, general, generalErr)
		}
	})
}
