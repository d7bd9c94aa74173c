package sqlite

import (
	"os"
	"testing"
	"time"

	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

func (k *keeper) verdictOn(key byte, at time.Time, force bool) agent.Verdict {
	attempt := k.begin()
	claims := []agent.KeyClaim{{Key: [keySize]byte{key, 15: 1}, Time: at}}
	k.ok(attempt.Claim(k.Context(), dedupe.Set{Agent: indexedSet.agent, Window: time.Hour, Force: force}, claims))
	k.commit(attempt, 0)
	return claims[0].Verdict
}

func (k *keeper) giveUpLost() {
	k.restart(false)
	lost, err := k.Lost(k.Context())
	k.ok(err)
	k.ok(k.GiveUp(k.Context(), lost))
	if left, err := k.Lost(k.Context()); len(lost) == 0 || left != nil || err != nil {
		k.Fatalf("%v were lost, and %v still are: %v", lost, left, err)
	}
}

func TestLostKeysWithNoTimeLetNoCopyThroughInTheirWindow(t *testing.T) {
	now := time.Date(2026, 3, 26, 0, 0, 0, 0, time.UTC)
	k := newKeeper(t, &now, 1<<40)
	k.commit(k.claimMany(1))
	k.ok(os.Remove(k.files()[0]))
	k.giveUpLost()
	k.expectFresh(1, 0)
	now = now.Add(time.Hour)
	if unforced, forced := k.verdictOn(1, time.Time{}, false), k.verdictOn(1, time.Time{}, true); unforced != agent.KeyTooOld || forced != agent.KeyNew {
		t.Errorf("the verdict is %v, and by force %v", unforced, forced)
	}
	k.restart(false)
	k.expectFresh(1, 0)
	now = now.Add(time.Second)
	k.expectFresh(2, manyKeys)
}

func TestLostKeysOfTheFutureHoldUpOnlyTheirDay(t *testing.T) {
	now := time.Date(2026, 3, 26, 12, 0, 0, 0, time.UTC)
	future := now.AddDate(0, 0, 3)
	k := newKeeper(t, &now, 1<<40)
	k.verdictOn(1, future, false)
	k.ok(k.db.Exec(k.Context(), `UPDATE key_packs SET checksum = 0`))
	k.giveUpLost()
	now = now.Add(time.Minute)
	if copied, other := k.verdictOn(1, future, false), k.verdictOn(2, now, false); copied != agent.KeyTooOld || other != agent.KeyNew {
		t.Errorf("the verdict on a copy is %v, and on another record %v", copied, other)
	}
}
