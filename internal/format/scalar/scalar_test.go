package scalar_test

import (
	"errors"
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
	pacific  = options{Timezone: "America/Los_Angeles", TimeLayout: "2006-01-02 15:04 MST"}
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
		{options{}, udr.DecimalType, "1.2E7", "12000000"},
		{options{}, udr.DecimalType, "1.5e+21", "1500000000000000000000"},
		{options{}, udr.DecimalType, "0.00012000000000000002", "0.00012"},
		{options{}, udr.DecimalType, "-1.2345678901234567e-07", "-0.0000001234567890123"},
		{options{}, udr.DecimalType, "0.30000000000000004", "0.30000000000000004"},
		{options{}, formattest.Money, "0.30000000000000004", "0.3"},
		{options{}, udr.DecimalType, "-1,234.50", "-1234.5"},
		{options{}, udr.IntType, "1,234,567", "1234567"},
		{commas, udr.IntType, "1\u00a0200", "1200"},
		{commas, udr.DecimalType, "1.234,5", "1234.5"},
		{commas, udr.FloatType, "1\u00a0234,5", "1234.5"},
		{options{}, udr.DurationType, "90s", "1m30s"},
		{options{}, udr.DurationType, "00:05:36", "5m36s"},
		{options{}, udr.DurationType, "-100:00:00.5", "-100h0m0.5s"},
		{options{}, udr.DurationType, "PT1H5M", "1h5m0s"},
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
		{london, udr.TimeType, "2026-07-01 12:00:01 GMT", "2026-07-01T12:00:01Z"},
		{london, udr.TimeType, "2026-10-25 01:30:00 BST", "2026-10-25T00:30:00Z"},
		{london, udr.TimeType, "1.7.2026 12:00", "2026-07-01T11:00:00Z"},
		{london, udr.TimeType, "7/31/2026 1:05 PM", "2026-07-31T12:05:00Z"},
		{london, udr.TimeType, "1774600000250", "2026-03-27T08:26:40.25Z"},
		{pacific, udr.TimeType, "2026-11-01 01:30 PDT", "2026-11-01T08:30:00Z"},
		{pacific, udr.TimeType, "2026-11-01 01:30 PST", "2026-11-01T09:30:00Z"},
		{pacific, udr.TimeType, "2026-11-01 01:30 GMT", "2026-11-01T01:30:00Z"},
		{options{Timezone: "Europe/London", TimeLayout: "Mon, 02 Jan 2006 15:04:05 GMT"}, udr.TimeType, "Wed, 01 Jul 2026 12:00:00 GMT", "2026-07-01T12:00:00Z"},
		{options{Timezone: "Europe/London", TimeLayout: "20060102T150405Z"}, udr.TimeType, "20260701T120000Z", "2026-07-01T12:00:00Z"},
		{options{Timezone: "Europe/Berlin", TimeLayout: "02.01.2006 15:04 CET"}, udr.TimeType, "25.10.2026 02:30 CET", "2026-10-25T01:30:00Z"},
		{options{TimeLayout: "unix"}, udr.TimeType, "1774600000.1", "2026-03-27T08:26:40.1Z"},
		{options{TimeLayout: "unix"}, udr.TimeType, "1.7746e9", "2026-03-27T08:26:40Z"},
		{options{TimeLayout: "unix_ms"}, udr.TimeType, "1774600000250.5", "2026-03-27T08:26:40.2505Z"},
		{options{TimeLayout: "unix_ns"}, udr.TimeType, "1774600000000000001", "2026-03-27T08:26:40.000000001Z"},
		{dayFirst, udr.TimeType, "2026-02-01 10:00:00", "2026-02-01T10:00:00Z"},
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
		{commas, udr.DecimalType, "1,234.50", "is not a number; write it with no thousands separator…"},
		{options{}, udr.DecimalType, "4.47701E+11", "is in scientific notation…"},
		{options{}, udr.DecimalType, "0.12345678901234567891", "has more than 19 decimal places"},
		{options{}, formattest.Money, "123456789012.34567", "has more decimal places than decimal(4) holds"},
		{options{}, formattest.Money, "0.3333333333333333", "has more decimal places than decimal(4) holds"},
		{options{}, udr.DecimalType, "1e-20", "has more than 19 decimal places"},
		{options{}, udr.DecimalType, strings.Repeat("9", 39), "is too large"},
		{options{}, formattest.Money, "0.12345", "has more decimal places than decimal(4) holds"},
		{options{}, udr.FloatType, "NaN", "is not a number"},
		{options{}, udr.FloatType, "1e999", "is too large"},
		{options{}, udr.BoolType, "maybe", "is not true, false…"},
		{options{}, udr.DurationType, "90", "is not a duration such as…"},
		{options{}, udr.DurationType, "05:36", "could be hours and minutes, or minutes and seconds…"},
		{pacific, udr.TimeType, "2026-11-01 01:30 CST", "has CST, which is no abbreviation in the time zone America/Los_Angeles…"},
		{pacific, udr.TimeType, "2026-11-01 01:30 GMT+3", "has GMT+3, which is no abbreviation…"},
		{options{}, udr.TimeType, "2026-11-01 01:30 PDT", "has PDT, which is no abbreviation in the time zone UTC…"},
		{options{TimeLayout: "unix_ms"}, udr.TimeType, "1774600000", "is in another unit; set time_layout: unix"},
		{options{TimeLayout: "unix"}, udr.TimeType, "1774600000000", "is in another unit; set time_layout: unix_ms"},
		{options{TimeLayout: "unix"}, udr.TimeType, "20260327", "would be in the year 1970…"},
		{options{TimeLayout: "unix_ms"}, udr.TimeType, "1.7746E+12", "is not a time…"},
		{options{}, udr.TimeType, "2026032709", "is not a time…"},
		{options{}, udr.IPType, "fe80::1%eth0", "is not an IP address"},
		{options{}, udr.BytesType, "abc", "is not bytes in hex"},
		{options{}, udr.TimeType, "01/02/2024", `…set time_layout: "2/1/2006" if the day is first, or "1/2/2006" if the month is`},
		{options{}, udr.TimeType, "31.01.24 10:00", `…set time_layout: "2.1.06 15:04"`},
		{options{}, udr.TimeType, "2026-02-29 10:00:00", "is not a time…"},
		{options{}, udr.TimeType, "2026-02-28 24:00:00", "is not a time…"},
		{options{}, udr.TimeType, "2026-02-28 1 :00:00", "is not a time…"},
		{dayFirst, udr.TimeType, "2/13/2026", `is not a time in the time_layout "2/1/2006"…`},
	} {
		if got, err := parse(c.options, c.typ, c.text); !formattest.Matches(fmt.Sprint(err), fmt.Sprintf("%q %s", c.text, c.want)) {
			t.Errorf("%s %q: got %s, %v; want %s", c.typ, c.text, got, err, c.want)
		}
	}
}

func TestALayoutThatWouldMisreadIsAMistake(t *testing.T) {
	for _, layout := range []string{
		"DD/MM/YYYY", "%Y-%m-%d", "02/01", "2006-01-02 03:04", "2006-01-02 hh:mm", "2006-01-02 15:01:05", "2006-01-02 12:00",
		"2006-01-02 15:05:04", "2006-01-02 04:05", "2006-01-02 15:04 CET",
	} {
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
				if !isRightlyRead(got, strings.TrimSpace(text)) {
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

// isRightlyRead allows for thousands separators, and for what a printed float has in its 16th digit.
func isRightlyRead(got *big.Rat, text string) bool {
	if strings.LastIndex(text, ",") > strings.LastIndex(text, ".") && strings.Count(text, ",") == 1 || strings.Count(text, ".") > 1 {
		text = strings.NewReplacer(".", "", ",", ".").Replace(text)
	}
	text = strings.NewReplacer(",", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "").Replace(text)
	want, valid := new(big.Rat).SetString(text)
	if !valid || len(text) < 16 {
		return valid && got.Cmp(want) == 0
	}
	lost, _ := new(big.Rat).Sub(got, want).Float64()
	size, _ := want.Float64()
	return math.Abs(lost) <= max(math.Abs(size)*1e-14, 1e-19)
}

// readAll reads the values of one field of a source, and writes what becomes of each.
func readAll(o options, habits scalar.Habits, typ *udr.Type, texts string) string {
	plain := formattest.Must(scalar.NewParser(o))
	parser := plain.Within(&habits)
	var read []string
	for text := range strings.SplitSeq(texts, "|") {
		switch value, err := parser.ParseField(0, typ, text); {
		case errors.Is(err, format.ErrInconsistent):
			read = append(read, "fails")
		case err != nil:
			read = append(read, "bad")
		default:
			read = append(read, value.String())
		}
	}
	return strings.Join(read, "|")
}

func TestASourceShowsItsDecimalMark(t *testing.T) {
	for _, c := range []struct {
		semicolons  bool
		texts, want string
	}{
		{true, "1,234|0,5|2", "1.234|0.5|2"},
		{true, "1.234|0.5", "1.234|0.5"},
		{true, "0,5|0.25|1,234", "0.5|0.25|bad"},
		{true, "0,5|1.234", "0.5|bad"},
		{true, "0.5|1,234", "0.5|bad"},
		{true, "1.234|0,5", "1.234|fails"},
		{true, "1,234|1.234", "1.234|fails"},
		{true, "1,234|1,234.5", "1.234|fails"},
		{true, "1.500|1.234.567", "1.5|fails"},
		{true, "1.234.567|1,500", "1234567|1.5"},
		{false, "1,234|0,5|1,234", "bad|0.5|1.234"},
	} {
		if got := readAll(options{}, scalar.Habits{Semicolons: c.semicolons}, udr.DecimalType, c.texts); got != c.want {
			t.Errorf("%s: got %s, want %s", c.texts, got, c.want)
		}
	}
}

func TestASourceShowsWhichIsTheDay(t *testing.T) {
	for texts, want := range map[string]string{
		"01/04/2026|04/04/2026|15/04/2026|01/04/2026": "bad|2026-04-04|2026-04-15|2026-04-01",
		"4/15/2026|1/4/2026":                          "2026-04-15|2026-01-04",
		"15/04/2026|01/04/2026|04/15/2026":            "2026-04-15|2026-04-01|fails",
		"15/04/2026|04/15/2026|01/04/2026":            "2026-04-15|2026-04-15|bad",
	} {
		if got := strings.ReplaceAll(readAll(options{}, scalar.Habits{}, udr.TimeType, texts), "T00:00:00Z", ""); got != want {
			t.Errorf("%s: got %s, want %s", texts, got, want)
		}
	}
}

func TestOneSenderShowsNothingOfAnother(t *testing.T) {
	if got := readAll(options{Unrelated: true}, scalar.Habits{}, udr.TimeType, "15/04/2026|01/04/2026"); got != "2026-04-15T00:00:00Z|bad" {
		t.Errorf("got %s", got)
	}
}

func TestOnlyTheOrderOfASourceMovesATimeToTheRepeatedHour(t *testing.T) {
	for name, c := range map[string]struct{ local, utc string }{
		"half-hourly":           {"00:30|01:00|01:30|01:00|01:30|02:00", "23:30|00:00|00:30|01:00|01:30|02:00"},
		"meters side by side":   {"00:30|01:00|01:00|01:30|01:30|01:00|01:00", "23:30|00:00|00:00|00:30|00:30|01:00|01:00"},
		"meter after meter":     {"00:30|01:30|01:00|02:00|00:30|01:30|01:00", "23:30|00:30|01:00|02:00|23:30|00:30|01:00"},
		"only that hour":        {"01:00|01:30|01:00|01:30", "00:00|00:30|00:00|00:30"},
		"newest first":          {"02:00|01:30|01:00|01:30|01:00", "02:00|00:30|00:00|00:30|00:00"},
		"calls as they ended":   {"00:50|01:10|01:05|01:50|01:10", "23:50|00:10|00:05|00:50|00:10"},
		"hourly, and so unsure": {"00:00|01:00|01:00|02:00", "23:00|00:00|00:00|02:00"},
	} {
		read := readAll(london, scalar.Habits{}, udr.TimeType, "2026-10-25 "+strings.ReplaceAll(c.local, "|", "|2026-10-25 "))
		if got := strings.NewReplacer("2026-10-24T", "", "2026-10-25T", "", ":00Z", "").Replace(read); got != c.utc {
			t.Errorf("%s: got %s, want %s", name, got, c.utc)
		}
	}
}
