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

func newKeeper(t *testing.T, now *time.Time, minIndexed int64) *keeper {
	k := &keeper{T: t, now: now, Keys: &Keys{path: filepath.Join(t.TempDir(), "ledger.db"), minIndexed: minIndexed}}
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
	keys.minIndexed = k.minIndexed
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
	c.AwaitStaged()
	return k.db.Write(k.Context(), func(tx sqldb.Tx) error {
		tx.Then(c.Committed)
		return c.Write(tx, *k.now)
	})
}

func (k *keeper) restart(crash bool) {
	if crash {
		k.ok(k.db.Close())
	} else {
		k.ok(k.Close())
	}
	k.open()
}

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
	plain, indexed := newKeeper(t, &now, math.MaxInt64), newKeeper(t, &now, 1)
	fromIndex := 0
	for step := range 150 {
		keys, commit := make([]int, random.IntN(1500)), random.IntN(5) > 0
		for i := range keys {
			keys[i] = random.IntN(10_000)
		}
		if !slices.Equal(plain.judge(commit, keys...), indexed.judge(commit, keys...)) {
			t.Fatalf("the verdicts differ at step %d", step)
		}
		if slices.Contains(indexed.sets[indexedSet].index.live, true) {
			fromIndex++
		}
		// Now and then all packs are purged, and SQLite uses their rows again.
		now = now.Add([]time.Duration{0, 0, time.Hour, time.Hour, time.Hour, 2 * time.Hour, 3 * time.Hour, 11 * time.Hour}[random.IntN(8)])
		if way := random.IntN(6); way < 3 {
			plain.restart(way == 0)
			indexed.restart(way == 0)
		}
	}
	if fromIndex < 50 {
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
	read := 0
	for _, s := range k.sets[indexedSet].recent.shards {
		read += s.used
	}
	if read != 1 {
		t.Errorf("%d keys were read", read)
	}
}

func TestAnIndexThatIsCutShortIsPassedOver(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1)
	k.judge(true, 1)
	for _, size := range []int64{0, 7, 8, 39, 40, 3000} {
		path := k.sets[indexedSet].indexPath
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
	path := k.sets[indexedSet].indexPath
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
	f.Add(append([]byte{1, 7: 0}, make([]byte, 48)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		if ids, err := new(keyIndex).parse(data); err == nil && len(ids) > len(data)/32 {
			t.Errorf("%d bytes gave %d packs", len(data), len(ids))
		}
	})
}
