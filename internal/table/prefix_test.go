package table_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/table"
)

func TestCountryAndAreaCodeMakeOnePrefix(t *testing.T) {
	rates := load(t, table.Settings{PrefixSeparators: ";"}, "prefix,area,rate\n44,,1\n+44,20; 121,2\n44,69-71,3\n39,06,4\n")
	for number, want := range map[string]string{"44113": "1", "4420": "2", "44121": "2", "4470": "3", "4472": "1", "3906": "4", "396": ""} {
		expect(t, rates, number, "", want)
	}
}

func TestADashMeansWhatTheSettingSays(t *testing.T) {
	ranges := load(t, table.Settings{PrefixDash: "range"}, "prefix,rate\n44,1\n447400-09,2\n49172-49174,3\n")
	for number, want := range map[string]string{"447399": "1", "447400": "2", "447409": "2", "447410": "1", "49173": "3"} {
		expect(t, ranges, number, "", want)
	}
	joined := load(t, table.Settings{PrefixDash: "join"}, "prefix,rate\n44,1\n447400-09,2\n1-876-4,3\n")
	for number, want := range map[string]string{"447400": "1", "44740009": "2", "447405": "1", "18764": "3"} {
		expect(t, joined, number, "", want)
	}
}

func TestCodesThatCanMeanTwoThingsAreRefused(t *testing.T) {
	for _, c := range []struct{ dash, content, want string }{
		{"", "prefix,rate\n447400-09,1", "2: prefix: …is no range…prefix_dash: range or join"},
		{"range", "prefix,rate\n1-876,1", "2: prefix: …is no range…"},
		{"range", "prefix,rate\n447495-05,1", "2: prefix: …is no range…"},
		{"range", "prefix,rate\n4474-5-6,1", "2: prefix: …is no range…"},
		{"join", "prefix,rate\n49172-49174,1", "2: prefix: …looks like a range…"},
		{"", "prefix,area,rate\n44,20 21,1", "2: area: …may be one prefix or several…"},
		{"", "prefix,area,rate\n44,+4420,1", "2: area: …is not an area code…"},
		{"", "prefix,area,rate\n44; 33,20,1", "2: prefix: …is not one country code…"},
		{"", "prefix,area,rate\n,20,1", "2: prefix: the prefix is empty…"},
		{"", "prefix,area,rate\n1,876,1\n1876,,2", "3: line 2 and line 3 overlap…"},
	} {
		header, _, _ := strings.Cut(c.content, "\n")
		err := newTable(header, table.Settings{PrefixSeparators: ";", PrefixDash: c.dash}).Load([]byte(c.content))
		if !formattest.Matches(fmt.Sprint(err), "rates.csv:"+c.want) {
			t.Errorf("%q: got %v, want %s", c.content, err, c.want)
		}
	}
}

func TestAShortRangeAgreesWithCountingItOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := rapid.IntRange(0, 99).Draw(t, "low")
		high := rapid.IntRange(low, 99).Draw(t, "high")
		content := rapid.SampledFrom([]string{"prefix,rate\n4474%02d-%02d,1\n", "prefix,area,rate\n44,74%02d-%02d,1\n"}).Draw(t, "columns")
		rates := load(t, table.Settings{PrefixDash: "range"}, fmt.Sprintf(content, low, high))
		for n := range 100 {
			found := rates.Lookup(new(arena.Arena), nil, fmt.Sprintf("4474%02d%s", n, subscriber), day(1)) != nil
			if found != (low <= n && n <= high) {
				t.Fatalf("4474%02d: found is %v", n, found)
			}
		}
	})
}

func FuzzCodes(f *testing.F) {
	f.Add("44", "7400-09; 20", "33, 350-352", true)
	f.Add("+1", "876-4", "1-876", false)
	f.Fuzz(func(t *testing.T, country, area, origin string, isRange bool) {
		settings := table.Settings{PrefixSeparators: ",;", PrefixDash: "join"}
		if isRange {
			settings.PrefixDash = "range"
		}
		rates := newTable("prefix,area,origin,rate", settings)
		if err := rates.Load(fmt.Appendf(nil, "prefix,area,origin,rate\n%q,%q,%q,1\n", country, area, origin)); err == nil {
			rates.LookupFrom(new(arena.Arena), nil, country+area, origin, day(1))
		}
	})
}
