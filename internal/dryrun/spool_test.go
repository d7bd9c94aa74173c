package dryrun

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/state/keyed"
)

func TestSpoolSortsStablyAcrossItsRuns(t *testing.T) {
	dir, tries := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		tries++
		s := &spool{path: filepath.Join(dir, strconv.Itoa(tries)), runSize: rapid.IntRange(1, 20*itemOverhead).Draw(t, "runSize")}
		var want, got []keyed.Item
		for i, place := range rapid.SliceOfN(rapid.Int64Range(0, 8), 0, 60).Draw(t, "places") {
			want = append(want, keyed.Item{Key: strconv.FormatInt(place/3, 10), Offset: place % 3, Records: int64(i)})
			if err := s.add(want[i]); err != nil || s.size >= s.runSize {
				t.Fatalf("it holds %d bytes: %v", s.size, err)
			}
		}
		for item, err := range s.sorted() {
			got = append(got, item)
			if err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(want, byPlace)
		if !slices.EqualFunc(got, want, func(a, b keyed.Item) bool { return a.Records == b.Records }) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
