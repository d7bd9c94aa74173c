package query

import (
	"cmp"
	"encoding/json"
	"slices"
	"testing"

	"github.com/weir/weir/pkg/agent"
)

// Rows commit in any order, pages end anywhere, and any part of a page commits.
func FuzzEachRowIsReadOnce(f *testing.F) {
	f.Add([]byte{9, 3, 200, 4, 5, 1, 2, 0, 255, 7, 8, 6})
	f.Add([]byte{1, 3, 5, 7, 9, 11, 2, 4, 6, 8, 10, 12})
	f.Fuzz(func(t *testing.T, commits []byte) {
		var table, read []int64
		mark := agent.Mark{Done: true}
		readPage := func(page, committed int) {
			n, err := restore(mark)
			if err != nil {
				t.Fatal(err)
			}
			unread := slices.DeleteFunc(slices.Clone(table), func(value int64) bool {
				return value <= n.Last && !slices.ContainsFunc(n.Gaps, func(gap span) bool { return gap[0] <= value && value <= gap[1] })
			})
			w := walk{note: &n}
			page = min(page, len(unread))
			for _, value := range unread[:page] {
				w.take(value, 10)
			}
			w.finish(page == len(unread))
			committed = min(committed, page)
			read = append(read, unread[:committed]...)
			mark.Note, _ = json.Marshal(n)
			mark.Position.Offset, mark.Done = int64(10*committed), committed == page
		}
		for i, commit := range commits {
			if at, has := slices.BinarySearch(table, int64(int8(commit))); !has {
				table = slices.Insert(table, at, int64(int8(commit)))
			}
			if i%3 == 2 {
				readPage(1+int(commit%4), 1+int(commit%3))
			}
		}
		readPage(len(table), len(table))
		slices.Sort(read)
		if !slices.Equal(read, table) {
			t.Fatalf("the table holds %v, but %v were read", table, read)
		}
	})
}

func FuzzADamagedListOfRowsGivesAnErrorOrGapsInOrder(f *testing.F) {
	f.Add([]byte{2, 20, 4, 20}, int64(10))
	f.Add([]byte{2, 0x80}, int64(0))
	f.Fuzz(func(t *testing.T, rows []byte, committed int64) {
		n := note{Rows: rows}
		if n.reopen(committed) == nil && !slices.IsSortedFunc(n.Gaps, func(a, b span) int { return cmp.Compare(a[0], b[0]) }) {
			t.Fatalf("got %v", n.Gaps)
		}
	})
}
