package sqlite

import (
	"encoding/binary"
	"errors"
	"testing"
	"time"

	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

const manyKeys = 5 * maxPackSize / keySize / 2

// claimMany claims the keys of a series in a new batch, waits until its full packs are staged, and counts the new.
func (k *keeper) claimMany(series byte) (_ *Claims, fresh int) {
	c := k.begin()
	claims := make([]agent.KeyClaim, manyKeys)
	for i := range claims {
		binary.LittleEndian.PutUint32(claims[i].Key[:], uint32(i)<<8|uint32(series))
	}
	k.ok(c.Claim(k.Context(), dedupe.Set{Agent: indexedSet.agent, Window: time.Hour}, claims))
	c.AwaitStaged()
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

func (k *keeper) stagedPacks() (count int) {
	_, err := k.db.Read(k.Context()).Get([]any{&count}, `SELECT count(*) FROM key_packs WHERE staged`)
	k.ok(err)
	return count
}

func TestStagedKeysCountOnlyOnceTheyCommit(t *testing.T) {
	now := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)
	k := newKeeper(t, &now, 1<<40)
	k.commit(k.claimMany(1))
	k.claimMany(2)
	if got := k.stagedPacks(); got != 2 {
		t.Fatalf("%d packs are staged, want 2", got)
	}
	k.restart(true)
	k.judge(true, 1)
	if k.stagedPacks() != 0 {
		t.Error("the first batch after a start has left staged packs")
	}
	for range 2 { // each gives its keys up again
		k.expectFresh(2, manyKeys)
		k.expectFresh(1, 0)
	}
	for began := time.Now(); k.stagedPacks() > 0; time.Sleep(time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the packs of attempts that have ended stay staged")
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
	k.ok(k.db.Exec(k.Context(), `DELETE FROM key_packs WHERE id = (SELECT max(id) FROM key_packs)`))
	if err := k.tryCommit(attempt); err == nil {
		t.Fatal("it has committed")
	}
	k.restart(true)
	k.expectFresh(1, manyKeys)
}

func TestKeysSurviveFailedWritesBeforeTheirCommit(t *testing.T) {
	for _, refused := range []string{"new.staged", "NOT new.staged"} { // those of the staging, and of a first commit
		k := newKeeper(t, new(time.Now()), 1<<40)
		k.ok(k.db.Exec(k.Context(), `CREATE TRIGGER refuse BEFORE INSERT ON key_packs WHEN `+refused+` BEGIN SELECT raise(ABORT, 'no'); END`))
		attempt, _ := k.claimMany(1)
		if err := k.tryCommit(attempt); (err == nil) != (refused == "new.staged") {
			t.Fatalf("refusing %s: the commit returned %v", refused, err)
		}
		k.ok(k.db.Exec(k.Context(), `DROP TRIGGER refuse`))
		k.commit(attempt, 0)
		k.restart(true)
		k.expectFresh(1, 0)
	}
}
