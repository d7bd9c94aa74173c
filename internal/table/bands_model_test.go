package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/pkg/udr"
)

// modelBand has its times in half hours. Day 7 is a holiday.
type modelBand struct {
	name     string
	days     []int
	from, to int
}

// drawBands cuts some groups of days into bands, and leaves a few of those to Other.
func drawBands(t *rapid.T, validFrom string) (bands []modelBand, lines []string) {
	groups := make([][]int, 3)
	for day := range 8 {
		group := rapid.IntRange(0, 2).Draw(t, "group")
		groups[group] = append(groups[group], day)
	}
	for _, days := range slices.DeleteFunc(groups, func(days []int) bool { return days == nil }) {
		var names []string
		for _, day := range days {
			names = append(names, strings.Fields("Sun mon Tuesday WED Thu Fri Sa Holiday")[day])
		}
		for to := 0; to < 48; {
			from := to
			to = min(from+rapid.IntRange(1, 40).Draw(t, "length"), 48)
			if from > 0 && rapid.IntRange(0, 3).Draw(t, "left") == 0 {
				continue
			}
			b := modelBand{fmt.Sprint(validFrom, "#", len(bands)), days, from, to}
			bands = append(bands, b)
			lines = append(lines, fmt.Sprintf("%s,%s,%d:%02d,%d:%02d,%s", b.name, strings.Join(names, " "), from/2, from%2*30, to/2, to%2*30, validFrom))
		}
	}
	bands = append(bands, modelBand{validFrom + "#other", []int{0, 1, 2, 3, 4, 5, 6, 7}, 0, 48})
	return bands, append(lines, validFrom+"#other,Other,,,"+validFrom)
}

func modelBandAt(bands []modelBand, local, holiday time.Time) string {
	day := int(local.Weekday())
	if local.YearDay() == holiday.YearDay() {
		day = 7
	}
	hour, minute, _ := local.Clock()
	half := 2*hour + minute/30
	return bands[slices.IndexFunc(bands, func(b modelBand) bool { return b.from <= half && half < b.to && slices.Contains(b.days, day) })].name
}

type modelPiece struct {
	band    string
	start   time.Time
	seconds int64
}

// clockChanges has clocks that go forward and back, at midnight, by half an hour and by a whole day, and a leap year's end.
var clockChanges = [][2]string{
	{"Europe/London", "2026-03-29T01:00:00Z"}, {"Europe/London", "2026-10-25T01:00:00Z"}, {"America/New_York", "2026-11-01T06:00:00Z"},
	{"America/Sao_Paulo", "2017-10-15T03:00:00Z"}, {"America/Sao_Paulo", "2018-02-18T02:00:00Z"}, {"Australia/Lord_Howe", "2026-04-04T15:00:00Z"},
	{"Pacific/Apia", "2011-12-30T10:00:00Z"}, {"America/New_York", "2040-12-31T00:00:00Z"}, {"Asia/Kathmandu", "1969-12-31T18:30:00Z"},
}

func TestACallIsSplitAsIfSecondBySecond(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		place := rapid.SampledFrom(clockChanges).Draw(t, "place")
		zone := formattest.Must(time.LoadLocation(place[0]))
		change := formattest.Must(time.Parse(time.RFC3339, place[1]))
		near := func(label string) time.Time {
			return change.Add(time.Duration(rapid.IntRange(-8*3600, 8*3600).Draw(t, label)) * time.Second)
		}
		holiday := near("holiday").AddDate(0, 0, rapid.IntRange(-1, 1).Draw(t, "days")).In(zone)
		renewed := near("renewed")
		early, earlyLines := drawBands(t, "")
		late, lateLines := drawBands(t, renewed.Format(time.RFC3339))
		// A call may reach into the next year or the last, which must have dates too.
		midsummers := fmt.Sprintf("GB,%d-06-21\nGB,%d-06-21\n", holiday.Year()-1, holiday.Year()+1)
		bands := newBands(midsummers + "GB," + holiday.Format(time.DateOnly) + "\n")
		lines := rapid.Permutation(append(earlyLines, lateLines...)).Draw(t, "lines")
		if err := bands.Load([]byte(bandsHeader + strings.Join(lines, "\n"))); err != nil {
			t.Fatal(err)
		}

		// Two calls in three reach the change.
		start := change.Add(-time.Duration(rapid.IntRange(0, 6*3600_000).Draw(t, "milliseconds before")) * time.Millisecond)
		seconds := rapid.Int64Range(0, 3600).Draw(t, "seconds") + 7*3600*rapid.Int64Range(0, 2).Draw(t, "long")
		var want []modelPiece
		for second := range seconds {
			at := start.Add(time.Duration(second) * time.Second)
			inForce := late
			if at.Before(renewed) {
				inForce = early
			}
			name := modelBandAt(inForce, at.In(zone), holiday)
			if len(want) == 0 || want[len(want)-1].band != name {
				want = append(want, modelPiece{band: name, start: at})
			}
			want[len(want)-1].seconds++
		}

		keys := []udr.Value{udr.StringValue("GB")}
		// A few more stretches than pieces must do.
		pieces, _, found := bands.Split(new(arena.Arena), keys, start, seconds, zone, 2*len(want)+8)
		var got []modelPiece
		for _, piece := range pieces {
			r := piece.Record()
			got = append(got, modelPiece{r.At(0).Record().At(0).Text(), r.At(1).Time(), r.At(2).Int()})
		}
		if !found || !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		for _, piece := range want {
			if name := bands.Band(new(arena.Arena), keys, piece.start, zone).At(0).Text(); name != piece.band {
				t.Fatalf("at %s: got %s, want %s", piece.start, name, piece.band)
			}
		}
	})
}
