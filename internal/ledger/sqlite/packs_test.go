package sqlite

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

var sums = packs{"calls@default", "sum"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// randomState mostly starts its data as the others do, and is sometimes larger than a pack.
func randomState(random *rand.Rand) agent.State {
	state := agent.State{Key: fmt.Sprint("k", random.IntN(3000)), Records: random.Int64N(3), Due: time.UnixMilli(random.Int64N(50)).UTC()}
	switch n := random.IntN(200); n {
	case 0:
	case 1:
		state.Data = bytes.Repeat([]byte{1}, 2*maxPackSize)
	default:
		state.Data = fmt.Append(nil, strings.Repeat("head", 20), strings.Repeat("x", n), random.Int())
	}
	return state
}

func byKey(states []agent.State) map[string]agent.State {
	all := map[string]agent.State{}
	for _, state := range states {
		all[state.Key] = state
	}
	return all
}

// requireStates asks for a log's states in every way that there is.
func requireStates(t *testing.T, l *Ledger, want map[string]agent.State) {
	t.Helper()
	ctx := t.Context()
	var records int64
	for _, state := range want {
		records += state.Records
	}
	if got := must(l.Counts(ctx, sums.scope, ""))[sums.log]; got != records {
		t.Errorf("%d records are counted as %d", records, got)
	}
	var paged, loose []agent.State
	for _, open := range []bool{true, false} {
		start := len(paged)
		for which := (keyed.Due{Open: open, Until: time.Unix(1, 0), Limit: 7}); which.Skip == len(paged)-start; which.Skip += which.Limit {
			paged = append(paged, must(l.DueStates(ctx, sums.scope, sums.log, which))...)
		}
		if !slices.IsSortedFunc(paged[start:], func(a, b agent.State) int { return a.Due.Compare(b.Due) }) {
			t.Error("the pages are not soonest first")
		}
		loose = append(loose, must(l.DueStates(ctx, sums.scope, sums.log, keyed.Due{Open: open, Until: time.Unix(1, 0), Limit: 9999, Loosely: true}))...)
	}
	for way, got := range map[string][]agent.State{
		"by key": must(l.States(ctx, sums.scope, sums.log, append(must(l.Keys(ctx, sums.scope, sums.log, "k")), "none"))),
		"all":    must(sqldb.Collect(l.AllStates(ctx, sums.scope, sums.log))),
		"paged":  paged,
		"loose":  loose,
	} {
		if len(got) != len(want) || !reflect.DeepEqual(byKey(got), want) {
			t.Fatalf("%s: %d states that are not the %d wanted", way, len(got), len(want))
		}
	}
}

func TestPacksHoldWhatAMapWould(t *testing.T) {
	l := must(Open(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), time.Now))
	defer l.Close()
	random := rand.New(rand.NewPCG(1, 2))
	want := map[string]agent.State{}
	for _, change := range []struct{ drops, keeps int }{{5, 1}, {0, 3000}, {10, 10}, {2500, 100}, {30_000, 0}, {0, 500}} {
		var drop []string
		var keep []agent.State
		for range change.drops {
			drop = append(drop, randomState(random).Key)
			delete(want, drop[len(drop)-1])
		}
		for range change.keeps {
			keep = append(keep, randomState(random))
		}
		maps.Copy(want, byKey(keep))
		if err := l.db.Write(t.Context(), func(tx sqldb.Tx) error { return sums.change(tx, drop, keep) }); err != nil {
			t.Fatal(err)
		}
		requireStates(t, l, want)
	}
}

func TestStatesThatWereStoredInRowsOpenWhole(t *testing.T) {
	const first = "migrations/001_ledger.sql"
	path := filepath.Join(t.TempDir(), "ledger.db")
	db := must(sqldb.OpenSQLite(t.Context(), path, fstest.MapFS{first: {Data: must(fs.ReadFile(migrations, first))}}))
	random := rand.New(rand.NewPCG(3, 4))
	want := map[string]agent.State{}
	for range 2000 {
		state := randomState(random)
		want[state.Key] = state
	}
	err := db.Write(t.Context(), func(tx sqldb.Tx) error {
		return sqldb.ExecEach(tx, `INSERT INTO states VALUES (NULL, ?1, ?2, ?3, ?4 > 0, ?4, ?5, ?6)`, slices.Collect(maps.Values(want)),
			func(s agent.State) []any {
				return []any{sums.scope, sums.log, s.Key, s.Records, s.Due.UnixMilli(), s.Data}
			})
	})
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	for range 2 {
		l := must(Open(t.Context(), path, time.Now))
		requireStates(t, l, want)
		if err := l.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func FuzzDecodePack(f *testing.F) {
	f.Add(encodePack([]slot{slotOf(agent.State{Key: "a", Data: []byte("head a")}), slotOf(agent.State{Key: "b", Records: 2, Data: []byte("head")})}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		slots, err := decodePack(nil, stored)
		if err != nil || len(slots) == 0 {
			return
		}
		again, err := decodePack(nil, encodePack(slots))
		if err != nil || !slices.EqualFunc(slots, again, func(a, b slot) bool { return reflect.DeepEqual(a.state(), b.state()) }) {
			t.Errorf("written and read again, it is another: %v", err)
		}
	})
}
