package table_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/record/arena"
	"github.com/weir/weir/internal/table"
)

const (
	lastDay      = 12
	modelColumns = "prefix,area,origin,from,rate"
)

type code struct{ Prefix, Origin string }

var codes = []code{{"44", ""}, {"44", "33"}, {"447", ""}, {"447", "3"}, {"447", "33"}, {"4474", ""}, {"49", ""}}

// modelRow has the day 0 if it gives none, and the rate 0 if it deletes.
type modelRow struct {
	code
	Day, Rate int
}

type modelNotice struct {
	Full        bool
	Day, Number int
	Rows        []modelRow
}

func (n modelNotice) start(r modelRow) int {
	if n.Full {
		return max(r.Day, n.Day)
	}
	return cmp.Or(r.Day, n.Day)
}

// drawNotices returns a first A-Z, and then other notices in any order.
func drawNotices(t *rapid.T) []modelNotice {
	notices := []modelNotice{{Full: true, Day: 1, Rows: []modelRow{{code{"33", ""}, 0, 1}}}}
	for _, number := range rapid.Permutation([]int{1, 2, 9, 10, 11, 12}).Draw(t, "numbers")[:rapid.IntRange(1, 6).Draw(t, "notices")] {
		n := modelNotice{Full: rapid.Bool().Draw(t, "full"), Day: rapid.IntRange(2, 8).Draw(t, "day"), Number: number}
		row := rapid.Custom(func(t *rapid.T) modelRow {
			return modelRow{rapid.SampledFrom(codes).Draw(t, "code"), rapid.IntRange(0, lastDay-1).Draw(t, "from"), rapid.IntRange(0, 4).Draw(t, "rate")}
		})
		n.Rows = rapid.SliceOfNDistinct(row, 1, 10, func(r modelRow) modelRow { return modelRow{r.code, cmp.Or(r.Day, n.Day), 0} }).Draw(t, "rows")
		notices = append(notices, n)
	}
	return notices
}

// drawFile saves a notice in one of several ways.
func drawFile(t *rapid.T, n modelNotice) (name, content string) {
	name = fmt.Sprintf("%s_2026-01-%02d_%d.csv", map[bool]string{true: "az", false: "up"}[n.Full], n.Day, n.Number)
	layout := rapid.SampledFrom([]string{"2006-01-02", "2006-01-02 15:04:05", "2 Jan 2006"}).Draw(t, "dates")
	content = modelColumns + ",Change\n"
	for _, r := range n.Rows {
		from, priced := "", strconv.Itoa(r.Rate)+","
		if r.Day > 0 {
			from = day(r.Day).Format(layout)
		}
		if r.Rate == 0 {
			priced = ",Delete"
		}
		content += strings.Join([]string{r.Prefix[:2], r.Prefix[2:], r.Origin, from, priced}, ",") + "\n"
	}
	return name, strings.ReplaceAll(content, ",", rapid.SampledFrom([]string{",", ";", "\t"}).Draw(t, "separator"))
}

func drawFolder(t *rapid.T, notices []modelNotice) folder {
	f := folder{}
	for _, n := range notices {
		name, content := drawFile(t, n)
		f[name] = content
	}
	return f
}

// modelRate sorts the notices by time, and has each that has begun for a code by that day overwrite its rate.
func modelRate(notices []modelNotice, c code, today int) (rate int) {
	byTime := func(a, b modelNotice) int { return cmp.Or(a.Day-b.Day, a.Number-b.Number) }
	for _, n := range slices.SortedFunc(slices.Values(notices), byTime) {
		rows := slices.DeleteFunc(slices.Clone(n.Rows), func(r modelRow) bool { return r.code != c })
		slices.SortFunc(rows, func(a, b modelRow) int { return cmp.Or(a.Day, n.Day) - cmp.Or(b.Day, n.Day) })
		if n.Full && len(rows) == 0 && n.Day <= today {
			rate = 0
		}
		for _, r := range rows {
			if n.start(r) <= today {
				rate = r.Rate
			}
		}
	}
	return rate
}

// modelCall returns the rate of a call, or "", given that of each code.
func modelCall(call code, rateOf func(code) int) string {
	inForce := slices.DeleteFunc(slices.Clone(codes), func(c code) bool { return !strings.HasPrefix(call.Prefix, c.Prefix) || rateOf(c) == 0 })
	for _, c := range slices.Backward(inForce) {
		if c.Prefix == inForce[len(inForce)-1].Prefix && strings.HasPrefix(call.Origin, c.Origin) {
			return strconv.Itoa(rateOf(c))
		}
	}
	return ""
}

func expectModel(t *rapid.T, rates *table.Table, modelled func(c code, today int) int) {
	for today := 1; today <= lastDay; today++ {
		for _, call := range codes {
			want := modelCall(call, func(c code) int { return modelled(c, today) })
			got := rateOf(rates.LookupFrom(new(arena.Arena), nil, call.Prefix+subscriber, call.Origin+subscriber, day(today)))
			if got != want {
				t.Fatalf("%v on day %d: got the rate %q, want %q", call, today, got, want)
			}
		}
	}
}

func TestAFolderAgreesWithSortingItsNoticesByTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		notices := drawNotices(t)
		rates := loadFolder(t, modelColumns, table.Settings{}, drawFolder(t, notices))
		expectModel(t, rates, func(c code, today int) int { return modelRate(notices, c, today) })
	})
}

func TestABadCellInAnyNoticeIsNamedAndLoadsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		notices := drawNotices(t)
		f := drawFolder(t, notices)
		name, content := drawFile(t, rapid.SampledFrom(notices).Draw(t, "bad notice"))
		lines := strings.Split(content, "\n")
		line := rapid.IntRange(2, len(lines)-1).Draw(t, "bad line")
		lines[line-1] = "x" + lines[line-1]
		rates := newFolderTable(modelColumns, table.Settings{})
		err := rates.Load(f.with(name, strings.Join(lines, "\n")).bundle())
		if want := fmt.Sprintf("notices/%s:%d: prefix: ", name, line); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Fatalf("got %v, want %s", err, want)
		}
		expectModel(t, rates, func(code, int) int { return 0 })
	})
}
