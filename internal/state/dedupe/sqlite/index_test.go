package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

var indexedSet = keySetName{"calls@default", "dedupe"}

// keeper claims keys in a ledger's file that it can open anew.
type keeper struct {
	*testing.T
	*Keys
	now *time.Time
}

func newKeeper(t *testing.T, now *time.Time, tableKeys int) *keeper {
	k := &keeper{T: t, now: now, Keys: &Keys{path: filepath.Join(t.TempDir(), "ledger.db"), tableKeys: tableKeys}}
	k.open()
	t.Cleanup(func() { k.ok(k.Close()) })
	return k
}

func (k *keeper) ok(err error) {
	k.Helper()
	if err != nil {
		k.Fatal(err)
	}
}

func (k *keeper) openAnother() *Keys {
	db, err := sqldb.OpenSQLite(k.Context(), k.path, os.DirFS("../../../ledger/sqlite"))
	k.ok(err)
	keys := New(db, k.path, func() time.Time { return *k.now })
	keys.tableKeys = k.tableKeys
	return keys
}

func (k *keeper) open() { k.Keys = k.openAnother() }

func (k *keeper) Close() error { return errors.Join(k.Keys.Close(), k.db.Close()) }

// begin starts an attempt, whose lease ends as the ledger's would.
func (k *keeper) begin() (c *Claims) {
	k.Sweep(k.Context())
	leased := *k.now
	c = k.Begin(indexedSet.scope, func() bool {
		if k.now.After(leased) {
			c.GiveUp()
		}
		return k.now.After(leased)
	})
	return c
}

func (k *keeper) tryCommit(c *Claims) error {
	if err := c.Sync(); err != nil {
		return err
	}
	return k.db.Write(k.Context(), func(tx sqldb.Tx) error {
		tx.Then(c.Committed)
		return c.Write(tx, *k.now)
	})
}

func (k *keeper) restart(crash bool) {
	k.ok(k.Close())
	if paths := pathsFrom(k.path + "-keys"); crash && len(paths) > 0 { // which a cut of power may lose
		k.ok(os.Remove(paths[0]))
	}
	k.open()
}

// indexes waits for the set's upkeep, and counts them.
func (k *keeper) indexes() int {
	set := k.sets[indexedSet]
	set.upkeep.Wait()
	return len(set.indexes)
}

// indexPath returns that of the latest.
func (k *keeper) indexPath() string { return k.sets[indexedSet].indexes[k.indexes()-1].file.Name() }

// judge claims keys in a new batch, which it commits or leaves open.
func (k *keeper) judge(commit bool, keys ...int) (verdicts []agent.Verdict) {
	c := k.begin()
	claims := make([]agent.KeyClaim, len(keys))
	for i, key := range keys {
		copy(claims[i].Key[:], fmt.Sprint(key))
	}
	k.ok(c.Claim(k.Context(), dedupe.Set{Agent: indexedSet.agent, Window: 10 * time.Hour}, claims))
	if commit {
		k.ok(k.tryCommit(c))
	}
	for _, claim := range claims {
		verdicts = append(verdicts, claim.Verdict)
	}
	return verdicts
}

func TestLong_AnIndexChangesNoVerdict(t *testing.T) {
	now, random := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC), rand.New(rand.NewPCG(1, 2))
	plain, indexed := newKeeper(t, &now, math.MaxInt), newKeeper(t, &now, 1)
	fromIndex := 0
	for step := range 150 {
		keys, commit := make([]int, random.IntN(1500)), random.IntN(5) > 0
		for i := range keys {
			keys[i] = random.IntN(10_000)
		}
		if !slices.Equal(plain.judge(commit, keys...), indexed.judge(commit, keys...)) {
			t.Fatalf("the verdicts differ at step %d", step)
		}
		if step%2 == 0 && indexed.indexes() > 0 { // at the others, claims meet the upkeep at work
			fromIndex++
		}
		// Now and then all packs are purged, and SQLite uses their rows again.
		now = now.Add([]time.Duration{0, 0, time.Hour, time.Hour, time.Hour, 2 * time.Hour, 3 * time.Hour, 11 * time.Hour}[random.IntN(8)])
		if way := random.IntN(6); way < 3 {
			plain.restart(way == 0)
			indexed.restart(way == 0)
		}
	}
	if fromIndex < 25 {
		t.Errorf("an index was in use at only %d steps", fromIndex)
	}
}

func TestAStartReadsOnlyTheKeysThatTheIndexLacks(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 3)
	k.judge(true, 1, 2, 3)
	k.restart(false)
	k.judge(true, 4)
	k.restart(false)
	if got := k.judge(false, 1, 2, 3, 4); slices.ContainsFunc(got, func(v agent.Verdict) bool { return v != agent.KeySeen }) {
		t.Errorf("got the verdicts %v", got)
	}
	if read := k.sets[indexedSet].recent.used; read != 1 {
		t.Errorf("%d keys were read", read)
	}
}

func TestMemoryAndIndexesStayFewHoweverManyKeysCome(t *testing.T) {
	const batches, size = 70, 100
	k := newKeeper(t, new(time.Now()), 2*size)
	for batch := range batches {
		k.judge(true, upTo((batch + 1) * size)[batch*size:]...)
		if indexes, used := k.indexes(), k.sets[indexedSet].recent.used; indexes > 3*(mergeWidth-1) || used > 2*size {
			t.Fatalf("after %d batches there are %d indexes, and %d keys in memory", batch+1, indexes, used)
		}
	}
	k.expectSeen(upTo(batches * size))
	*k.now = k.now.Add(11 * time.Hour)
	k.judge(true, -1)
	if left := pathsFrom(k.path + "-keys"); k.indexes() > 0 || len(left) > 0 {
		t.Errorf("all their keys are purged, but %v are left", left)
	}
}

func TestKeysThatNoIndexHasAreSpilledAsTheyAreRead(t *testing.T) {
	k := newKeeper(t, new(time.Now()), math.MaxInt)
	for batch := range 10 {
		k.judge(true, upTo((batch + 1) * 100)[batch*100:]...)
	}
	earlier := k.path + "-keys2-0123456789abcdef"
	k.ok(os.WriteFile(earlier, nil, 0o666))
	k.tableKeys = 250
	k.restart(false)
	k.expectSeen(upTo(1000))
	if _, err := os.Stat(earlier); k.indexes() == 0 || k.sets[indexedSet].recent.used > 250 || err == nil {
		t.Errorf("%d keys are in memory, and of the earlier index: %v", k.sets[indexedSet].recent.used, err)
	}
}

func TestAnIndexThatIsCutShortIsPassedOver(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1)
	k.judge(true, 1)
	for _, size := range []int64{0, 7, 8, 39, 40, 3000} {
		path := k.indexPath()
		k.ok(k.Close())
		k.ok(os.Truncate(path, size))
		k.open()
		if got := k.judge(false, 1, 2); !slices.Equal(got, []agent.Verdict{agent.KeySeen, agent.KeyNew}) {
			t.Errorf("with %d bytes left, got the verdicts %v", size, got)
		}
	}
}

func TestAnIndexThatHasLostAKeyIsNotCarriedOn(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1)
	k.judge(true, 123456)
	path := k.indexPath()
	k.ok(k.Close())
	index, err := os.ReadFile(path)
	k.ok(err)
	index[bytes.Index(index, []byte("123456"))+keySize+1] = 0xff // in its owner
	k.ok(os.WriteFile(path, index, 0o666))
	k.open()
	k.judge(true, 2)
	k.restart(false)
	if got := k.judge(false, 123456, 2); !slices.Equal(got, []agent.Verdict{agent.KeySeen, agent.KeySeen}) {
		t.Errorf("got the verdicts %v", got)
	}
}

func TestANewLedgerIgnoresTheIndexOfAnOldOne(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1)
	k.judge(true, 1)
	k.ok(k.Close())
	k.ok(os.Remove(k.path))
	k.open()
	k.judge(true, 2) // in a pack of the same row, time and size
	k.restart(true)
	if got := k.judge(false, 1, 2); !slices.Equal(got, []agent.Verdict{agent.KeyNew, agent.KeySeen}) {
		t.Errorf("got the verdicts %v", got)
	}
}

func TestTheHashThatIndexesDependOnStays(t *testing.T) {
	if got := hash(&[keySize]byte{1, 2, 3, 15: 4}); got != 0xb80105692ce3ccb5 {
		t.Errorf("got %#x; another hash needs another indexName", got)
	}
}

func FuzzIndex(f *testing.F) {
	var empty bytes.Buffer
	if err := encodeIndex(&empty, make([]packID, 1), func(to []slot, _ int) ([]slot, error) { return to, nil }); err != nil {
		f.Fatal(err)
	}
	f.Add(empty.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		x := new(keyIndex)
		err := x.parse(bytes.NewReader(data), int64(len(data)))
		free(x.summaries)
		if err == nil && (len(x.ids) > len(data)/32 || x.keys > int64(len(data)/keySize)) {
			t.Errorf("%d bytes gave %d packs and %d keys", len(data), len(x.ids), x.keys)
		}
	})
}
