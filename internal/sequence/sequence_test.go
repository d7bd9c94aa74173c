package sequence

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// keeper treats a series as package gaps does: it names each gap, and stores the series between two reviews.
type keeper struct {
	Counter
	series *Series
	// named counts the gaps that have been given a name.
	named int
}

func newKeeper(c Counter) *keeper { return &keeper{Counter: c, series: new(Series)} }

func (k *keeper) add(day, number int64) {
	k.series.Add(k.Counter, Sighting{Day: day, Seen: Set{{number, number}}})
}

func (k *keeper) addFile(day int64, text string) {
	number, _ := strconv.ParseInt(text, 10, 64)
	k.series.Add(k.Counter, Sighting{Day: day, Seen: Set{{number, number}}, Digits: len(text), Padded: len(text) > 1 && text[0] == '0', Fresh: true})
}

func (k *keeper) review(t *testing.T) {
	t.Helper()
	stored, err := json.Marshal(k.series)
	if err != nil {
		t.Fatal(err)
	}
	k.series = new(Series)
	if err := json.Unmarshal(stored, k.series); err != nil {
		t.Fatal(err)
	}
	k.series.Review(k.Counter, time.Time{})
	for _, g := range k.series.Gaps {
		if g.Name == "" {
			k.named++
			g.Name = fmt.Sprint(k.named)
		}
	}
}

func (k *keeper) String() string {
	var parts []string
	for _, g := range k.series.Gaps {
		for _, r := range g.Missing {
			parts = append(parts, fmt.Sprintf("%d-%d", k.series.Number(k.Counter, r.Lo), k.series.Number(k.Counter, r.Hi)))
		}
	}
	return strings.Join(parts, " ")
}

// missing returns each number that is, as often as it is.
func (k *keeper) missing() (all []int64) {
	for _, g := range k.series.Gaps {
		for _, r := range g.Missing {
			for at := r.Lo; at <= r.Hi; at++ {
				all = append(all, k.series.Number(k.Counter, at))
			}
		}
	}
	slices.Sort(all)
	return all
}

func TestWhatIsMissingFromTheNumbersOfFiles(t *testing.T) {
	// A bar starts the next day.
	for files, want := range map[string]string{
		"1 2 5":                                   "3-4",
		"202611 202612 202701":                    "",
		"202611 202702":                           "202612-202612 202701-202701",
		"2612 2701 2703":                          "2702-2702",
		"202612 202613 202701":                    "202614-202700",
		"1 8":                                     "2-7",
		"8 9 10 11":                               "",
		"003 001":                                 "2-2",
		"001 700":                                 "2-699",
		"099 500 800 999 1000 1002":               "100-499 501-799 801-998 1001-1001",
		"9998 9999 0000 0001":                     "",
		"9998 9999 0001 0002":                     "",
		"0000 0001 9998 9999":                     "",
		"9998 0000 0002":                          "9999-9999 1-1",
		"9997 0002":                               "9998-9999 1-1",
		"00 01 02 98 99":                          "",
		"001 002 003 001 002":                     "",
		"001 002 003 001 003":                     "2-2",
		"001 002 003 004 002 005":                 "",
		"1 5000000000000":                         "2-4999999999999",
		"|001 002 003 |001 002":                   "",
		"|001 002 003 |002 003":                   "1-1",
		"|001 003 |002":                           "2-2 1-1",
		"|500 502 |501":                           "",
		"|001 003 |001 002 003":                   "2-2",
		"|01 02 03 |01 02 03 |04 05":              "1-3",
		"|01 02 |01 02 |01 |02 03 |01 02":         "1-1",
		"|01 |01 |02 |01 |02":                     "1-1 1-1",
		"|50 51 |01 02 |03 04":                    "",
		"|01 |02 |03 |01 |02 |03":                 "",
		"|01 |01 |01 |01 |01 |02 |03 |04 |05 |06": "1-1 1-2 1-3",
		"|001 002 |003 004":                       "",
		"|001 002 |004 005":                       "3-3",
		"|001 002 004 005 |003 006":               "",
		"|9998 9999 |0000 0001":                   "",
		"|9997 9998 |0001":                        "9999-9999",
		"|9999 0000 |0002":                        "1-1",
		"|01 02 03 04 05 |05 06 07":               "",
		"|001 002 003 |001 002 |001 003 |":        "2-2",
	} {
		k := newKeeper(Counter{})
		var day int64
		for _, text := range strings.Fields(files) {
			text, isNextDay := strings.CutPrefix(text, "|")
			if isNextDay {
				day++
			}
			if text != "" {
				k.addFile(day, text)
			}
		}
		k.review(t)
		if got := k.String(); got != want {
			t.Errorf("%s: got %q, want %q", files, got, want)
		}
	}
}

// holesOf is the plain model: the positions between the lowest and the highest that have not come.
func holesOf(seen map[int64]bool) (holes []int64) {
	all := slices.Sorted(maps.Keys(seen))
	for at := all[0]; at < all[len(all)-1]; at++ {
		if !seen[at] {
			holes = append(holes, at)
		}
	}
	return holes
}

func TestInAnyOrderAGapIsNamedOnceAndHoldsWhatTheModelMisses(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		k := newKeeper(Counter{})
		seen, missed := map[int64]bool{}, map[int64]bool{}
		opened := 0
		for range 60 {
			number := 1 + random.Int64N(50)
			seen[number] = true
			k.add(0, number)
			k.review(t)
			want := holesOf(seen)
			for _, at := range want {
				if !missed[at] && seen[at-1] {
					opened++
				}
				missed[at] = true
			}
			if got := k.missing(); !slices.Equal(got, want) || k.named != opened {
				t.Fatalf("seed %d: %v are missing in %d named gaps, want %v in %d", seed, got, k.named, want, opened)
			}
		}
	}
}

func TestBatchesOfACounterThatWrapsAgreeWithTheModel(t *testing.T) {
	const wrap = 999
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 2))
		lowest := int64(seed % 2)
		numberAt := func(position int64) int64 { return lowest + position%(wrap+1-lowest) }
		seen := map[int64]bool{}
		var batches []Set
		for position := 500 + random.Int64N(400); len(batches) < 60; {
			var positions []int64
			for range 1 + random.IntN(100) {
				position++
				if random.IntN(200) > 0 {
					positions = append(positions, position)
				}
			}
			random.Shuffle(len(positions), func(i, j int) { positions[i], positions[j] = positions[j], positions[i] })
			tally := Tally{Wrap: wrap}
			for _, at := range positions {
				seen[at] = true
				tally.Add(numberAt(at))
			}
			if positions != nil {
				batches = append(batches, tally.Seen())
			}
		}
		k := newKeeper(Counter{Wrap: wrap})
		for near := range slices.Chunk(batches, 3) {
			for _, i := range append(random.Perm(len(near)), 0) { // one comes twice
				k.series.Add(k.Counter, Sighting{Seen: near[i]})
				k.review(t)
			}
		}
		var want []int64
		for _, at := range holesOf(seen) {
			want = append(want, numberAt(at))
		}
		slices.Sort(want)
		if got := k.missing(); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v are missing, want %v", seed, got, want)
		}
	}
}

func TestDaysInAnyOrderAgreeWithTheModel(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 3))
		restarts := seed%3 > 0
		k := newKeeper(Counter{Daily: seed%3 == 2})
		var files [][2]int64
		var want []int64
		var number int64
		for day := int64(1); day <= 5; day++ {
			if restarts {
				number = 0
			}
			count := 12 + random.IntN(10)
			for i := range count {
				number++
				canBeMissed := i < count-1 && (day > 1 || i > 0)
				if canBeMissed && random.IntN(10) == 0 {
					want = append(want, number)
				} else {
					files = append(files, [2]int64{day, number})
				}
			}
		}
		for _, i := range random.Perm(len(files)) {
			k.addFile(files[i][0], fmt.Sprintf("%04d", files[i][1]))
			if random.IntN(8) == 0 {
				k.review(t)
			}
		}
		k.review(t)
		slices.Sort(want)
		if got := k.missing(); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %v are missing, want %v", seed, got, want)
		}
	}
}

func TestOldDaysAreForgottenButNotTheirGaps(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		k := newKeeper(Counter{})
		var number int64
		for day := int64(1); day <= 2*keptPeriods; day++ {
			if restarts {
				number = 0
			}
			for i := range 3 {
				number++
				if day != 1 || i != 1 {
					k.addFile(day, fmt.Sprintf("%04d", number))
				}
			}
			k.review(t)
		}
		if k.String() != "2-2" || k.named != 1 {
			t.Errorf("restarts %v: got %q in %d named gaps", restarts, k, k.named)
		}
		k.addFile(1, "0002")
		k.review(t)
		k.review(t)
		if k.String() != "" || len(k.series.Periods) != keptPeriods {
			t.Errorf("restarts %v: got %q, and %d periods", restarts, k, len(k.series.Periods))
		}
	}
}

func TestALateFileClosesTheOldestDeadline(t *testing.T) {
	hour := func(n float64) time.Time { return time.Unix(int64(n*3600), 0) }
	next := func(after time.Time) time.Time { return after.Add(time.Hour) }
	expect := func(d *Deadlines, want ...time.Time) {
		t.Helper()
		if !slices.EqualFunc(d.Missed, want, func(n *Notice, at time.Time) bool { return n.Since.Equal(at) }) {
			t.Fatalf("got %v, want %v", d.Missed, want)
		}
	}
	d := &Deadlines{Due: hour(1)}
	d.Arrive(hour(0.2), next)
	d.Arrive(hour(0.4), next)
	d.Pass(hour(4), next)
	expect(d, hour(2), hour(3), hour(4))
	d.Missed[0].Dismissed = true
	d.Arrive(hour(4.5), next)
	expect(d, hour(4))

	// Nobody looked at 1, so the second file may be as old as the first.
	d = &Deadlines{Due: hour(1)}
	d.Arrive(hour(1.5), next)
	d.Arrive(hour(1.5), next)
	d.Pass(hour(2), next)
	expect(d, hour(2))
}

func TestACounterThatGoesBackToItsStartSeemsReset(t *testing.T) {
	// A bar starts the next batch.
	for records, want := range map[string]bool{
		"1 2 3 4 | 1 2":      true,
		"1 2 3 4 5 6 | 2 3":  true,
		"1 2 3 1 3":          true,
		"100 101 102 | 100":  true,
		"1 2 3 4 | 4 5":      false,
		"1 1":                false,
		"5 6 7 | 3 1 2":      false,
		"100 101 102 | 101 ": false,
	} {
		k := newKeeper(Counter{Endless: true})
		got := false
		for batch := range strings.SplitSeq(records, "|") {
			var tally Tally
			for text := range strings.FieldsSeq(batch) {
				number, _ := strconv.ParseInt(text, 10, 64)
				tally.Add(number)
			}
			sighting := Sighting{Seen: tally.Seen(), Twice: tally.Twice()}
			got = k.series.SeemsReset(k.Counter, sighting)
			k.series.Add(k.Counter, sighting)
		}
		if got != want {
			t.Errorf("%s: got %v, want %v", records, got, want)
		}
	}
}
