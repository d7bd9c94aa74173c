package table_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/format/formattest"
	"github.com/weir/weir/internal/table"
)

func modelKind(before, after int) table.ChangeKind {
	switch {
	case before == after:
		return ""
	case before == 0:
		return table.Added
	case after == 0:
		return table.Removed
	case after > before:
		return table.Raised
	}
	return table.Lowered
}

// changeOn returns the change of a code that covers a day, if there is one.
func changeOn(changes []table.Change, c code, today int) table.Change {
	for _, change := range changes {
		covers := !change.From.After(day(today)) && (change.Until.IsZero() || change.Until.After(day(today)))
		if covers && c == (code{change.Prefix, change.Origin}) {
			return change
		}
	}
	return table.Change{}
}

func TestAProposalAgreesWithComparingEachDay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := drawNotices(t)
		others := all[:len(all)-1]
		present := drawFolder(t, others)
		name, content := drawFile(t, all[len(all)-1])
		if rapid.Bool().Draw(t, "in the folder already") {
			present = present.with(name, content)
		}
		rates := newFolderTable(modelColumns, table.Settings{})
		proposal := formattest.Must(rates.Propose(present.bundle(), "inbox/"+name, []byte(content)))
		changes := proposal.Changes()
		changedOn := map[code][]int{}
		for _, c := range codes {
			for today := 1; today <= lastDay; today++ {
				before, after := modelRate(others, c, today), modelRate(all, c, today)
				got := changeOn(changes, c, today)
				if got.Kind != modelKind(before, after) {
					t.Fatalf("%v on day %d: got %+v, want %d -> %d", c, today, got, before, after)
				}
				if got.Kind == "" {
					continue
				}
				changedOn[c] = append(changedOn[c], today)
				wrongBefore := got.From.Equal(day(today)) && cmp.Or(got.Before["rate"], "0") != strconv.Itoa(before)
				if wrongBefore || cmp.Or(got.After["rate"], "0") != strconv.Itoa(after) {
					t.Fatalf("%v on day %d: got %+v, want %d -> %d", c, today, got, before, after)
				}
			}
		}

		proposal.LoadBefore(rates)
		expectModel(t, rates, func(c code, today int) int { return modelRate(others, c, today) })

		now := rapid.IntRange(1, lastDay).Draw(t, "now")
		proposal.LoadAsIfInForce(rates, day(now))
		expectModel(t, rates, func(c code, today int) (rate int) {
			if !slices.ContainsFunc(changedOn[c], func(changed int) bool { return changed >= now }) {
				return modelRate(all, c, today)
			}
			for _, changed := range changedOn[c] {
				if changed >= now {
					rate = cmp.Or(modelRate(all, c, changed), rate)
				}
			}
			return rate
		})
	})
}

func TestAProposalShowsWhatACodeFallsTo(t *testing.T) {
	rates := newFolderTable("prefix,from,rate", table.Settings{})
	proposal := formattest.Must(rates.Propose(january.bundle(), "up_2026-02-01.csv", []byte(upHeader+"447,,,delete\n336,,4,\n49,,,delete\n")))
	got := string(formattest.Must(json.Marshal(proposal.Changes())))
	want := `[{"kind":"added","prefix":"336","from":"2026-02-01T00:00:00Z","after":{"rate":"4"},"fallback":{"prefix":"33","values":{"rate":"3"}}},` +
		`{"kind":"removed","prefix":"447","from":"2026-02-01T00:00:00Z","before":{"rate":"2"},"fallback":{"prefix":"44","values":{"rate":"1"}}}]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, want := strings.Join(proposal.Warnings, "\n"), `up_2026-02-01.csv:4 deletes prefix "49", which is not in force`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestANewFileNeedNotRepeatThePast(t *testing.T) {
	rates := newTable("prefix,from,rate", table.Settings{})
	proposal := formattest.Must(rates.Propose([]byte(azHeader+"44,2026-01-01,1\n33,2026-01-01,3\n"), "new.csv", []byte(azHeader+"44,2026-04-01,2\n33,2026-04-01,3.0\n")))
	changes := proposal.Changes()
	if len(changes) != 1 || changes[0].Kind != table.Raised || len(proposal.Warnings) != 1 {
		t.Errorf("got %+v and %q, want one rise and a warning", changes, proposal.Warnings)
	}
	proposal.LoadAsIfInForce(rates, day(20))
	expect(t, rates, "44", "2026-01-15 00:00:00", "2")
	expect(t, rates, "33", "2026-01-15 00:00:00", "3")
}
