package sqlite

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

const manyKeys = 5 * maxPackSize / keySize / 2

// claimMany claims the keys of a series in a new batch, and counts the new.
func (k *keeper) claimMany(series byte) (_ *Claims, fresh int) {
	c := k.begin()
	claims := make([]agent.KeyClaim, manyKeys)
	for i := range claims {
		binary.LittleEndian.PutUint32(claims[i].Key[:], uint32(i)<<8|uint32(series))
	}
	k.ok(c.Claim(k.Context(), dedupe.Set{Agent: indexedSet.agent, Window: time.Hour}, claims))
	for _, claim := range claims {
		if claim.Verdict == agent.KeyNew {
			fresh++
		}
	}
	return c, fresh
}

func (k *keeper) commit(attempt *Claims, _ int) {
	k.ok(k.tryCommit(attempt))
}

func (k *keeper) expectFresh(series byte, want int) {
	k.Helper()
	attempt, fresh := k.claimMany(series)
	attempt.GiveUp()
	if fresh != want {
		k.Errorf("%d keys of series %d are new, want %d", fresh, series, want)
	}
}

func (k *keeper) files() []string {
	paths, err := filepath.Glob(k.pathOf("*"))
	k.ok(err)
	return paths
}

func (k *keeper) expectFiles(want int) {
	k.Helper()
	if got := k.files(); len(got) != want {
		k.Fatalf("the files with packs are %q, want %d", got, want)
	}
}

func TestStagedKeysCountOnlyOnceTheyCommit(t *testing.T) {
	now := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)
	k := newKeeper(t, &now, 1<<40)
	k.commit(k.claimMany(1))
	k.claimMany(2)
	k.expectFiles(2)
	k.restart(true)
	k.judge(true, 1)
	k.expectFiles(1)
	for range 2 { // each gives its keys up again
		k.expectFresh(2, manyKeys)
		k.expectFresh(1, 0)
	}
	for began := time.Now(); len(k.files()) > 1; time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the files of attempts that have ended stay")
		}
	}
}

func TestStagedKeysAreKeptFromTheirCommit(t *testing.T) {
	now := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)
	k := newKeeper(t, &now, 1<<40)
	slow, _ := k.claimMany(1)
	now = now.Add(2 * time.Hour)
	k.commit(k.claimMany(2))
	k.commit(slow, 0)
	now = now.Add(time.Hour - time.Second)
	k.commit(k.claimMany(3))
	k.expectFresh(1, 0)
	k.restart(false)
	k.expectFresh(1, 0)
	now = now.Add(2 * time.Second)
	k.commit(k.claimMany(4))
	k.expectFiles(2)
	k.expectFresh(1, manyKeys)
}

func TestAReaderLeavesStagedKeysAlone(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1<<40)
	commits, _ := k.claimMany(1)
	reader := k.openAnother()
	k.ok(errors.Join(reader.Close(), reader.db.Close()))
	k.claimMany(2)
	k.commit(commits, 0)
	k.restart(true)
	k.expectFresh(1, 0)
	k.expectFresh(2, manyKeys)
}

func TestABatchWhoseStagedKeysHaveGoneDoesNotCommit(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1<<40)
	attempt, _ := k.claimMany(1)
	k.ok(os.Remove(k.files()[0]))
	if err := k.tryCommit(attempt); err == nil {
		t.Fatal("it has committed")
	}
	k.restart(true)
	k.expectFresh(1, manyKeys)
}

func TestKeysThatCannotGoToAFileGoToTheLedger(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1<<40)
	k.ok(os.WriteFile(k.pathOf(""), nil, 0o666))
	k.commit(k.claimMany(1))
	k.restart(true)
	k.expectFresh(1, 0)
}

func TestKeysSurviveAFirstCommitThatFails(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1<<40)
	k.ok(k.db.Exec(k.Context(), `CREATE TRIGGER refuse BEFORE INSERT ON key_packs BEGIN SELECT raise(ABORT, 'no'); END`))
	attempt, _ := k.claimMany(1)
	if k.tryCommit(attempt) == nil {
		t.Fatal("it has committed")
	}
	k.ok(k.db.Exec(k.Context(), `DROP TRIGGER refuse`))
	k.commit(attempt, 0)
	k.restart(true)
	k.expectFresh(1, 0)
}

func TestAFileStaysUntilItsLastPackIsPurged(t *testing.T) {
	now := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)
	k := newKeeper(t, &now, 1<<40)
	attempt, _ := k.claimMany(1)
	future := []agent.KeyClaim{{Key: [keySize]byte{'7'}, Time: now.AddDate(0, 0, 3)}}
	k.ok(attempt.Claim(k.Context(), dedupe.Set{Agent: indexedSet.agent, Window: time.Hour}, future))
	k.commit(attempt, 0)
	now = now.AddDate(0, 0, 1)
	k.judge(true, 8)
	k.restart(true)
	k.expectSeen([]int{7})
	now = now.AddDate(0, 0, 3)
	k.judge(true, 9)
	k.expectFiles(0)
}

func TestASweepLeavesWhatIsNotTheLedgers(t *testing.T) {
	k := newKeeper(t, new(time.Now()), 1<<40)
	k.commit(k.claimMany(1))
	k.ok(os.WriteFile(k.pathOf("id_ed25519"), nil, 0o666))
	k.ok(errors.Join(k.Close(), os.Remove(k.path)))
	k.open()
	k.judge(true, 1)
	k.expectFiles(2)
}

func TestADamagedFileOfKeysIsNamed(t *testing.T) {
	for name, damage := range map[string]func(k *keeper, path string){
		"one byte":  func(k *keeper, path string) { k.overwrite(path, maxPackSize+7, []byte("x")) },
		"cut short": func(k *keeper, path string) { k.ok(os.Truncate(path, (manyKeys-1)*keySize)) },
		"gone":      func(k *keeper, path string) { k.ok(os.Remove(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			k := newKeeper(t, new(time.Now()), 1<<40)
			k.commit(k.claimMany(1))
			path := k.files()[0]
			damage(k, path)
			k.restart(false)
			if err := k.tryClaim(); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), "weir restore") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestPacksThatWereStagedInRowsDoNotCount(t *testing.T) {
	k := &keeper{T: t, now: new(time.Now()), Keys: &Keys{path: filepath.Join(t.TempDir(), "ledger.db"), tableKeys: 1 << 40}}
	earlier := t.TempDir()
	k.ok(os.CopyFS(filepath.Join(earlier, "migrations"), os.DirFS("../../../ledger/sqlite/migrations")))
	later, err := filepath.Glob(filepath.Join(earlier, "migrations", "*"))
	k.ok(err)
	for _, path := range later[4:] {
		k.ok(os.Remove(path))
	}
	db, err := sqldb.OpenSQLite(t.Context(), k.path, os.DirFS(earlier))
	k.ok(err)
	for key, staged := range map[byte]bool{'1': false, '2': true} {
		k.ok(db.Exec(t.Context(), `INSERT INTO key_packs (scope, agent, kept_from, newest, keys, staged) VALUES (?, ?, ?, 0, ?, ?)`,
			indexedSet.scope, indexedSet.agent, k.now.Unix(), (&[keySize]byte{key})[:], staged))
	}
	k.ok(db.Close())
	k.open()
	if got := k.judge(true, 1, 2); got[0] != agent.KeySeen || got[1] != agent.KeyNew {
		t.Errorf("the verdicts are %v", got)
	}
	k.ok(k.Close())
}
