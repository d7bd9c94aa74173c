package ledgertest

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

var keySet = dedupe.Set{Agent: "dedupe", Window: 30 * day}

// judge claims numbered keys, and lists the verdicts.
func (f *fixture) judge(attempt agent.Attempt, set dedupe.Set, at time.Time, keys ...int) string {
	f.Helper()
	claims := make([]agent.KeyClaim, len(keys))
	words := make([]string, len(keys))
	for i, key := range keys {
		sum := sha256.Sum256(fmt.Append(nil, key))
		claims[i] = agent.KeyClaim{Key: [16]byte(sum[:]), Time: at, Slice: int32(key%3 - 1)}
	}
	f.ok(f.ClaimKeys(f.ctx, attempt, set, claims))
	for i, claim := range claims {
		words[i] = map[agent.Verdict]string{agent.KeyNew: "new", agent.KeySeen: "seen", agent.KeyBusy: "busy", agent.KeyTooOld: "old"}[claim.Verdict]
	}
	return strings.Join(words, " ")
}

func (f *fixture) verdicts(attempt agent.Attempt, keys ...int) string {
	f.Helper()
	return f.judge(attempt, keySet, time.Time{}, keys...)
}

// keep commits a batch with one key.
func (f *fixture) keep(key int, at time.Time) {
	f.Helper()
	attempt := f.begin(fmt.Sprint("keep ", key))
	f.equal(f.judge(attempt, keySet, at, key), "new")
	f.commit(attempt, nothing)
}

var keyCases = map[string]func(*fixture){
	"a key is busy until it commits, and seen after": func(f *fixture) {
		first, other := f.begin("a"), f.begin("b")
		f.equal(f.verdicts(first, 1, 2, 1), "new new seen")
		f.equal(f.verdicts(first, 2), "seen")
		f.equal(f.verdicts(other, 1, 3), "busy new")
		f.equal(f.judge(other, dedupe.Set{Agent: "another", Window: day}, start, 1), "new")
		f.commit(first, nothing)
		f.equal(f.verdicts(other, 1), "seen")
		f.crash()
		f.equal(f.verdicts(f.begin("c"), 1, 2, 3), "seen seen new")
	},
	"a released attempt frees its keys": func(f *fixture) {
		cancelled, other := f.begin("a"), f.begin("b")
		f.verdicts(cancelled, 1, 2)
		f.ok(f.Release(f.ctx, cancelled, nil))
		f.equal(f.verdicts(other, 1), "new")
		again := f.lease(cancelled.TxnID)
		f.commit(again, nothing)
		f.equal(f.verdicts(other, 2), "new")
	},
	"taking a frozen attempt's key ends that attempt": func(f *fixture) {
		frozen := f.begin("a")
		f.verdicts(frozen, 1, 2)
		f.pass(batch.LeaseTime)
		f.equal(f.verdicts(f.begin("b"), 1, 2, 1), "new new seen")
		f.refused(batch.ErrFenced, second(f.commitOne(f.ctx, frozen, nothing)))
	},
	"a key is kept for the window after the later of its commit and its time": func(f *fixture) {
		f.keep(1, start.Add(-400*day))
		f.keep(2, start.Add(10*day))
		f.pass(29 * day)
		f.keep(3, f.now())
		f.equal(f.judge(f.begin("a"), keySet, start.Add(-400*day), 1, 9), "seen new")
		f.pass(2 * day)
		f.keep(4, f.now())
		f.equal(f.verdicts(f.begin("b"), 1, 2, 3), "new seen seen")
	},
	"only a record no newer than a purged key is too old": func(f *fixture) {
		purged := start.Add(-day)
		f.keep(1, purged)
		f.pass(31 * day)
		f.keep(2, purged.Add(-day))
		f.crash()
		attempt, forced := f.begin("a"), keySet
		f.equal(f.judge(attempt, keySet, purged, 1, 2, 3), "old seen old")
		f.equal(f.judge(attempt, keySet, purged.Add(time.Second), 4), "new")
		forced.Force = true
		f.equal(f.judge(attempt, forced, purged, 1, 2), "new seen")
	},
	"a key that is busy is free once its rival has lost, and stays with whoever takes it": func(f *fixture) {
		rival, waiter := f.begin("a"), f.begin("b")
		f.equal(f.verdicts(rival, 1, 4), "new new")
		f.equal(f.verdicts(waiter, 1, 7, 1), "busy new busy")
		f.ok(f.Release(f.ctx, rival, nil))
		f.commit(waiter, nothing)
		taker := f.begin("c")
		f.equal(f.verdicts(taker, 1, 7), "new seen")
		f.commit(taker, nothing)
		f.pass(day)
		f.keep(10, f.now())
		f.equal(f.verdicts(f.begin("d"), 1, 4, 7), "seen new seen")
	},
	"an attempt knows its keys through hundreds of calls": func(f *fixture) {
		attempt := f.begin("a")
		for key := range 260 {
			f.equal(f.verdicts(attempt, key, max(key-256, 0)), "new seen")
		}
		f.commit(attempt, nothing)
		f.equal(f.verdicts(f.begin("b"), 0, 259, 260), "seen seen new")
	},
	"many keys behave as a plain set does": func(f *fixture) {
		random, committed := rand.New(rand.NewPCG(1, 2)), map[int]bool{}
		for round := range 40 {
			attempt, claimed := f.begin(fmt.Sprint(round)), map[int]bool{}
			for range 4 {
				keys, want := make([]int, 256), make([]string, 256)
				for i := range keys {
					keys[i], want[i] = random.IntN(30_000), "new"
					if committed[keys[i]] || claimed[keys[i]] {
						want[i] = "seen"
					}
					claimed[keys[i]] = true
				}
				f.equal(f.verdicts(attempt, keys...), strings.Join(want, " "))
			}
			if random.IntN(2) == 0 {
				f.ok(f.Release(f.ctx, attempt, nil))
				continue
			}
			f.commit(attempt, nothing)
			for key := range claimed {
				committed[key] = true
			}
		}
	},
}
