package ledgertest

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

var claimCases = map[string]func(*fixture){
	"the identity lasts, and counts the TxnIDs": func(f *fixture) {
		before, err := f.Identity(f.ctx)
		f.ok(err)
		f.equal(before.LastTxnID%ledger.TxnIDSpan, int64(0))
		f.equal([]int64{f.claim("a"), f.claim("b")}, []int64{before.LastTxnID + 1, before.LastTxnID + 2})
		f.crash()
		f.equal(f.got(f.Identity(f.ctx)), ledger.Identity{ID: before.ID, LastTxnID: before.LastTxnID + 2})
		f.ok(f.SkipTo(f.ctx, before.LastTxnID+9))
		f.ok(f.SkipTo(f.ctx, before.LastTxnID+5))
		f.equal(f.got(f.Identity(f.ctx)), ledger.Identity{ID: before.ID, LastTxnID: before.LastTxnID + 9})
	},
	"a source keeps its TxnID, and takes the new claim": func(f *fixture) {
		txnID := f.claim("a")
		f.refused(ledger.ErrBusy, second(f.claimOne(f.ctx, claimOn("a"), nil)))
		f.crash()
		grown := claimOn("a")
		grown.Run, grown.Source.Size = 2, 200
		f.ok(second(f.claimOne(f.ctx, grown, nil)))
		f.equal(f.batch(txnID), ledger.Txn{Part: grown, Attempt: agent.Attempt{TxnID: txnID}, State: ledger.Open, Claimed: true})
	},
	"one of many claims wins": func(f *fixture) {
		var won atomic.Int32
		var racing sync.WaitGroup
		for range 8 {
			racing.Go(func() {
				if _, err := f.claimOne(f.ctx, claimOn("a"), nil); !errors.Is(err, ledger.ErrBusy) {
					won.Add(1)
				}
			})
		}
		racing.Wait()
		f.equal(won.Load(), int32(1))
	},
	"several sources are claimed in order, up to the first that is refused": func(f *fixture) {
		claimEach := func(want error, keys ...string) (txnIDs []int64) {
			var claims []batch.Part
			for _, key := range keys {
				claims = append(claims, claimOn(key))
			}
			txns, err := f.Claim(f.ctx, claims, map[string]*agent.Mark{"stale": {Key: "stale"}})
			f.refused(want, err)
			for i, txn := range txns {
				f.equal([]any{txn.Source.Key, f.batch(txn.Attempt.TxnID).Claimed}, []any{keys[i], true})
				txnIDs = append(txnIDs, txn.Attempt.TxnID)
			}
			return txnIDs
		}
		f.ok(f.LimitQueue(f.ctx, scope, 6))
		a := f.claim("a")
		f.equal(claimEach(nil, "b", "c"), []int64{a + 1, a + 2})
		f.equal(claimEach(ledger.ErrBusy, "d", "d", "e"), []int64{a + 3})
		f.equal(len(claimEach(ledger.ErrStale, "stale", "e")), 0)
		f.equal(claimEach(ledger.ErrFull, "e", "f", "g"), []int64{a + 4, a + 5})
		f.crash()
		f.equal(claimEach(nil, "f", "g", "a"), []int64{a + 5, a + 6, a})
	},
	"a claim lasts while it is kept": func(f *fixture) {
		txnID := f.claim("a")
		f.pass(batch.LeaseTime * 2 / 3)
		f.ok(f.KeepClaim(f.ctx, txnID, true))
		f.pass(batch.LeaseTime * 2 / 3)
		f.refused(ledger.ErrBusy, second(f.Reclaim(f.ctx, txnID)))
		f.ok(f.KeepClaim(f.ctx, txnID, false))
		f.ok(second(f.Reclaim(f.ctx, txnID)))
		f.refused(ledger.ErrNotFound, second(f.Reclaim(f.ctx, txnID+1)))
	},
	"a batch that is leased or committed cannot be claimed": func(f *fixture) {
		attempt := f.begin("a")
		f.ok(f.KeepClaim(f.ctx, attempt.TxnID, false))
		f.refused(ledger.ErrBusy, second(f.claimOne(f.ctx, claimOn("a"), nil)))
		f.refused(ledger.ErrBusy, second(f.Reclaim(f.ctx, attempt.TxnID)))
		f.commit(attempt, nothing)
		f.refused(ledger.ErrBusy, second(f.claimOne(f.ctx, claimOn("a"), &f.marks(collector)[0])))
		f.ok(second(f.Reclaim(f.ctx, attempt.TxnID)))
	},
	"a claim must have seen the mark": func(f *fixture) {
		attempt := f.begin("a")
		position := agent.Position{Offset: 100, Checksum: 1<<64 - 1, State: []byte{1}}
		f.finish(f.commit(attempt, batch.Effects{Position: position}).Attempt.TxnID)
		f.crash()
		mark := agent.Mark{Key: "a", Name: "a.csv", Note: claimOn("a").Source.Note, Position: position}
		f.equal(f.marks(collector), []agent.Mark{mark})
		f.equal(len(f.marks("other")), 0)
		f.refused(ledger.ErrStale, second(f.claimOne(f.ctx, claimOn("a"), nil)))
		f.ok(second(f.claimOne(f.ctx, claimOn("a"), &mark)))
	},
	"the queue's limit holds, and a dead collector's share comes back": func(f *fixture) {
		f.ok(f.LimitQueue(f.ctx, scope, 2))
		alive, _ := f.claim("a"), f.claim("b")
		f.refused(ledger.ErrFull, second(f.claimOne(f.ctx, claimOn("c"), nil)))
		elsewhere := claimOn("c")
		elsewhere.Scope = "meters@default"
		f.ok(second(f.claimOne(f.ctx, elsewhere, nil)))
		f.pass(batch.LeaseTime - 1e6)
		f.ok(f.KeepClaim(f.ctx, alive, true))
		f.pass(1e6)
		f.equal(f.got(f.Queue(f.ctx, scope)), ledger.Queue{Size: 1, Limit: 2})
		f.claim("c")
		f.ok(f.Forget(f.ctx, alive))
		f.claim("d")
	},
	"a closed run takes only replays, and an aborted one commits nothing": func(f *fixture) {
		first, last := f.begin("a"), f.begin("b")
		f.ok(f.CloseRun(f.ctx, 1, false))
		f.refused(ledger.ErrClosed, second(f.claimOne(f.ctx, claimOn("c"), nil)))
		replay := claimOn("c")
		replay.Collector = batch.KindReplay.Collector()
		replay.Kind = batch.KindReplay
		replay.Replay = new(batch.Replay)
		f.ok(second(f.claimOne(f.ctx, replay, nil)))
		f.commit(first, nothing)
		f.ok(f.CloseRun(f.ctx, 1, true))
		f.ok(f.CloseRun(f.ctx, 1, false))
		f.refused(ledger.ErrAborted, second(f.commitOne(f.ctx, last, nothing)))
		f.refused(ledger.ErrAborted, f.Renew(f.ctx, last, 0))
		f.equal(f.batch(last.TxnID).RunAborted, true)
		f.ok(f.ForgetRun(f.ctx, 1))
		f.commit(last, nothing)
		f.claim("d")
	},
	"a mark is forgotten only if nothing has happened to its source": func(f *fixture) {
		attempt := f.begin("a")
		f.commit(attempt, nothing)
		mark := f.marks(collector)[0]
		f.ok(f.ForgetMark(f.ctx, scope, collector, mark))
		f.finish(attempt.TxnID)
		f.ok(f.ForgetMark(f.ctx, scope, collector, agent.Mark{Key: "a"}))
		f.equal(len(f.marks(collector)), 1)
		f.ok(f.ForgetMark(f.ctx, scope, collector, mark))
		f.equal(len(f.marks(collector)), 0)
	},
	"a cancel ends the attempt, and reaches the next": func(f *fixture) {
		attempt := f.begin("a")
		f.verdicts(attempt, 1)
		f.ok(f.Cancel(f.ctx, attempt.TxnID, "stuck"))
		f.refused(batch.ErrFenced, second(f.commitOne(f.ctx, attempt, nothing)))
		f.equal(f.verdicts(f.begin("b"), 1), "new")
		f.crash()
		next, err := f.leaseOne(f.ctx, f.claim("a"), "host-2")
		f.ok(err)
		f.equal([]any{next.Cancel, next.Holder, next.Crashes.Total}, []any{"stuck", "host-2", 0})
		f.commit(next.Attempt, nothing)
		f.refused(ledger.ErrStale, f.Cancel(f.ctx, attempt.TxnID, "late"))
		f.refused(ledger.ErrNotFound, f.Cancel(f.ctx, 1, "none"))
	},
	"a notice lasts for its time": func(f *fixture) {
		for key, life := range map[string]time.Duration{"a/long": day, "a/short": time.Second, "a/down": 0, "b/long": day} {
			f.ok(f.SetStatus(f.ctx, key, []byte("old"), day))
			f.ok(f.SetStatus(f.ctx, key, []byte{0, 0xff}, life))
		}
		f.pass(time.Second)
		f.equal(f.got(f.Statuses(f.ctx, "a/")), map[string][]byte{"a/long": {0, 0xff}})
	},
	"a batch is forgotten only when that loses nothing": func(f *fixture) {
		attempt := f.begin("a")
		f.refused(ledger.ErrBusy, f.Forget(f.ctx, attempt.TxnID))
		f.refused(ledger.ErrBusy, f.MarkPublished(f.ctx, attempt.TxnID))
		f.commit(attempt, nothing)
		f.refused(ledger.ErrBusy, f.Forget(f.ctx, attempt.TxnID))
		other := f.claim("b")
		f.finish(attempt.TxnID)
		f.finish(attempt.TxnID)
		f.refused(ledger.ErrNotFound, second(f.Txn(f.ctx, attempt.TxnID)))
		f.equal(f.got(f.Txns(f.ctx, scope)), []ledger.Txn{f.batch(other)})
	},
	"the mark of a replay goes with its last batch": func(f *fixture) {
		replay := claimOn("key")
		replay.Collector = batch.KindReplay.Collector()
		replay.Kind = batch.KindReplay
		replay.Replay = new(batch.Replay)
		txn, err := f.claimOne(f.ctx, replay, nil)
		f.ok(err)
		txn = f.commit(f.lease(txn.Attempt.TxnID), batch.Effects{Position: agent.Position{Offset: 40}, Continue: true})
		f.finish(txn.Attempt.TxnID)
		f.equal(len(f.marks(batch.KindReplay.Collector())), 1)
		f.commit(f.lease(txn.Next), nothing)
		f.finish(txn.Next)
		f.equal(len(f.marks(batch.KindReplay.Collector())), 0)
	},
	"state keeps its agent and its meaning, unless forced": func(f *fixture) {
		declare := func(force bool, disk, dedupe string) error {
			meanings := map[string]string{collector: disk, "dedupe": dedupe}
			if disk == "" {
				delete(meanings, collector)
			}
			return f.DeclareState(f.ctx, scope, meanings, force)
		}
		f.ok(declare(false, "", "keys of nothing yet"))
		f.ok(declare(false, "files", "keys of id"))
		attempt := f.begin("a")
		f.verdicts(attempt, 1)
		f.commit(attempt, nothing)
		f.equal(declare(false, "", "keys of id"), &ledger.StateChangeError{Agent: collector, Was: "files"})
		f.equal(declare(false, "files", "keys of time"), &ledger.StateChangeError{Agent: "dedupe", Was: "keys of id", Now: "keys of time"})
		f.ok(declare(true, "files", "keys of time"))
		f.ok(declare(false, "files", "keys of time"))
		f.equal(f.got(f.Agents(f.ctx, scope)), []string{"dedupe", collector})
	},
}
