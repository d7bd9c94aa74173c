package pickup

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/sequence"
)

type numberedFile struct {
	day    time.Time
	number int
}

// missedOf returns the files that are missed, with a review after each of those that come.
func missedOf(t *testing.T, files []numberedFile, layout, labelLayout string) (missed []numberedFile) {
	t.Helper()
	numbering, err := newFileNumbers(`_(\d+)\.csv`, 0, Folder{Collector: "disk", Name: "/in"})
	if err != nil {
		t.Fatal(err)
	}
	var series sequence.Series
	senders := map[string]bool{}
	var sender string
	for _, f := range files {
		name := fmt.Sprintf("/in/a_%s_%03d.csv", f.day.Format(layout), f.number)
		sightings, _ := numbering.Sightings(&batch.Audit{Kind: batch.KindSources, Collector: "disk", Source: name, To: 1})
		sender = sightings[0].Sender
		senders[sender] = true
		series.Add(numbering.Counter(), sightings[0])
		series.Review(numbering.Counter(), time.Time{})
		for _, g := range series.Gaps {
			g.Name = "named"
		}
	}
	if len(senders) != 1 {
		t.Fatalf("%s: the senders are %v", layout, senders)
	}
	for _, g := range series.Gaps {
		label := numbering.Label(sender, series.Reading.Sighted(g.Period), 0, 0, 1)
		day, err := time.Parse(labelLayout, label[len("/in/a_"):len(label)-len("_0.csv")])
		if err != nil {
			t.Fatal(err)
		}
		missed = append(missed, numberedFile{day, int(g.Missing.Count())})
	}
	return missed
}

func TestEverySpellingOfADateGivesTheSameGaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	gaps := 0
	for range 12 {
		first := time.Date(2026, 1, 1+random.IntN(365), 0, 0, 0, 0, time.UTC)
		restarts := random.IntN(2) == 0
		var files []numberedFile
		for i := range 4 * (3 + random.IntN(20)) {
			f := numberedFile{first.AddDate(0, 0, i/4), i + 1}
			if restarts {
				f.number = i%4 + 1
			}
			if random.IntN(8) > 0 {
				files = append(files, f)
			}
		}
		want := missedOf(t, files, dayLayout, dayLayout)
		gaps += len(want)
		for layout, labelLayout := range map[string]string{
			"02012006": "02012006", "01-02-2006": "01-02-2006", "060102": "060102", "020106": "020106", "01.02.06": "01.02.06",
			"2-1-2006": "02-01-2006", "2006.1.2": "2006.01.02", "Mon-20060102": "*-20060102", "02012006-Monday": "02012006-*",
			"2Jan06": time.DateOnly, "02-January-2006": time.DateOnly,
		} {
			if got := missedOf(t, files, layout, labelLayout); !slices.Equal(got, want) {
				t.Fatalf("%s from %v: missed %v, want %v", layout, first, got, want)
			}
		}
	}
	if gaps == 0 {
		t.Error("no file was missed")
	}
}

func FuzzFileNumbers(f *testing.F) {
	for _, name := range []string{"a_20260301_001.csv", "a_03-31-2026T12:00_2.csv", "01.03.26/a_7", "a_30Nov26_01.csv", "b_Mar01_001"} {
		f.Add(name)
	}
	numbering, err := newFileNumbers(`_(\d+)`, 0, Folder{Collector: "disk", Name: "/in"})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if strings.Contains(name, "\x00") {
			t.Skip("no file has such a name")
		}
		sightings, _ := numbering.Sightings(&batch.Audit{Kind: batch.KindSources, Collector: "disk", Source: "/in/" + name})
		for _, s := range sightings {
			if label := numbering.Label(s.Sender, s.Day, s.Seen[0].Lo, s.Seen[0].Lo, s.Digits); strings.Contains(label, "\x00") {
				t.Errorf("%q has the label %q", name, label)
			}
		}
	})
}
