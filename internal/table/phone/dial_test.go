package phone

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

func e164(t testing.TB, dialled, country string) string {
	t.Helper()
	plan, err := PlanOf(country)
	if err != nil {
		t.Fatal(err)
	}
	return plan.E164(dialled)
}

func TestANumberMeansWhatItsCallerMeant(t *testing.T) {
	for _, c := range []struct{ why, country, dialled, want string }{
		{"a trunk prefix", "44", "02079460555", "442079460555"},
		{"an unassigned range", "44", "04999999999", "444999999999"},
		{"an unassigned country", "44", "+999123456789", "999123456789"},
		{"international already", "44", "4520123456", "4520123456"},
		{"a 0 that a spreadsheet has dropped", "44", "2079460555", "442079460555"},
		{"saved as a float", "44", "1214960555.0", "441214960555"},
		{"hyphens", "44", "+1-876-555-0100", "18765550100"},
		{"brackets, dots and a slash", "49", "(030) 231.25/000", "493023125000"},
		{"a copy from a contact", "44", "\u202a+1\u00a0876\u2011555\u20110100\u202c", "18765550100"},
		{"full width", "81", "＋４４　２０７９４６０５５５", "442079460555"},
		{"the key that ends dialling", "44", "0033639980012#", "33639980012"},
		{"a trunk prefix after the code", "33", "+44 (0)20 7946 0555", "442079460555"},
		{"the same where lengths vary", "44", "0049 0171 2345678", "491712345678"},
		{"an area code like the trunk prefix", "44", "+7 812 123 45 67", "78121234567"},
		{"Italy's 0", "39", "0315550123", "390315550123"},
		{"Italy's 0 from abroad", "44", "+39 031 5550123", "390315550123"},
		{"Italy's 0 in an unassigned range", "39", "0330555012", "390330555012"},
		{"a mobile that starts like its country", "39", "3931234567", "393931234567"},
		{"a mobile with its country", "39", "393471234567", "393471234567"},
		{"abroad with no plus", "39", "12025550143", "12025550143"},
		{"no trunk prefix", "34", "912345678", "34912345678"},
		{"a mobile that needs no trunk prefix", "86", "131 2345 6789", "8613123456789"},
		{"an outside line", "34", "0912345678", "34912345678"},
		{"ten digits", "1", "(202) 555-0143", "12025550143"},
		{"eleven digits", "1", "1 876 555 0100", "18765550100"},
		{"North America's exit", "1", "011447700900456", "447700900456"},
		{"00 where that is not the exit", "1", "00447700900456", "447700900456"},
		{"00 where that starts the exit", "66", "00442079460555", "442079460555"},
		{"Australia's exit", "61", "0011442079460555", "442079460555"},
		{"Japan's exit", "81", "010442079460555", "442079460555"},
		{"Russia's exit", "7", "8 10 44 20 7946 0555", "442079460555"},
		{"Russia's trunk", "7", "8 (495) 123-45-67", "74951234567"},
		{"China, seen from Russia", "7", "8613812345678", "8613812345678"},
		{"Hungary's trunk", "36", "06 1 234 5678", "3612345678"},
		{"a carrier's code", "55", "0 21 11 2345 6789", "551123456789"},
		{"Argentina's mobiles", "54", "011 15 2345 6789", "5491123456789"},
		{"an extension", "44", "102", "102"},
		{"an extension that starts like the trunk prefix", "1", "102", "102"},
		{"an extension as long as some numbers", "352", "4021", "4021"},
		{"a local number", "49", "23125000", "23125000"},
		{"letters", "1", "1-800-FLOWERS", "1-800-FLOWERS"},
		{"a feature code", "44", "*97", "*97"},
		{"nothing", "44", "", ""},
	} {
		if got := e164(t, c.dialled, c.country); got != c.want {
			t.Errorf("%s: %q in %s is %q, want %q", c.why, c.dialled, c.country, got, c.want)
		}
	}
}

func TestEveryCountrysExamplesAreReadAsLibphonenumberWritesThem(t *testing.T) {
	abroad := phonenumbers.GetExampleNumberForType("GB", phonenumbers.MOBILE)
	checked := 0
	for region := range phonenumbers.GetSupportedRegions() {
		country := fmt.Sprint(phonenumbers.GetCountryCodeForRegion(region))
		expect := func(written string, number *phonenumbers.PhoneNumber) {
			want := phonenumbers.Format(number, phonenumbers.E164)[1:]
			if read, err := phonenumbers.Parse(written, region); err != nil || phonenumbers.Format(read, phonenumbers.E164)[1:] != want {
				return // the library cannot read it either, as when it prints a pattern for the exit prefix
			}
			checked++
			if got := e164(t, written, country); got != want {
				t.Errorf("%s: %q is %s, want %s", region, written, got, want)
			}
			if _, is := International(want); !is {
				t.Errorf("%s: %s is not taken for international", region, want)
			}
		}
		// A tilde stands for a pause.
		expect(strings.ReplaceAll(phonenumbers.FormatOutOfCountryCallingNumber(abroad, region), "~", ""), abroad)
		for _, kind := range []phonenumbers.PhoneNumberType{phonenumbers.FIXED_LINE, phonenumbers.MOBILE} {
			if number := phonenumbers.GetExampleNumberForType(region, kind); number != nil {
				expect(phonenumbers.Format(number, phonenumbers.NATIONAL), number)
				expect(phonenumbers.Format(number, phonenumbers.INTERNATIONAL), number)
				expect(phonenumbers.Format(number, phonenumbers.E164)[1:], number)
			}
		}
	}
	if checked < 1500 {
		t.Errorf("only %d numbers were checked", checked)
	}
}

func TestAnyOtherByteAtAnyPlaceIsNoDigit(t *testing.T) {
	for length := range 26 {
		for at := range length {
			for c := range 256 {
				text := []byte(strings.Repeat("9", length))
				text[at] = byte(c)
				if IsDigits(string(text)) != (c >= '0' && c <= '9') {
					t.Fatalf("%q", text)
				}
			}
		}
	}
}

func TestPlainDigitsFromAbroadAllocateNothing(t *testing.T) {
	plan, _ := PlanOf("44")
	for _, dialled := range []string{"+33639980012", "0033639980012", "33639980012"} {
		if n := testing.AllocsPerRun(10, func() { International(plan.E164(dialled)) }); n != 0 {
			t.Errorf("%s: %v allocations", dialled, n)
		}
	}
}

func FuzzANumberBecomesDigitsOrStaysAsItIs(f *testing.F) {
	for _, dialled := range []string{"+44 (0)20 7946 0555", "0", "00", "+", "011 15 2345 6789", "８１０#", "s", "\xff1"} {
		f.Add(dialled, uint16(44))
		f.Add(dialled, uint16(54))
	}
	f.Fuzz(func(t *testing.T, dialled string, code uint16) {
		plan := plans()[code%1000]
		if plan == nil {
			return
		}
		got := plan.E164(dialled)
		if got != dialled && !IsDigits(got) {
			t.Errorf("%q became %q", dialled, got)
		}
		if digits, is := International(dialled); is && (!IsDigits(digits) || len(digits) < fewestDigits) {
			t.Errorf("%q is taken for the international %q", dialled, digits)
		}
	})
}

func BenchmarkE164(b *testing.B) {
	plan, _ := PlanOf("44")
	numbers := []string{"02079460555", "+33639980012", "0033639980012"}
	for i := 0; b.Loop(); i++ {
		International(plan.E164(numbers[i%len(numbers)]))
	}
}
