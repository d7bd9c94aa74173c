package ledgertest

import (
	"strconv"
	"sync"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

var attemptCases = map[string]func(*fixture){
	"a later attempt fences an earlier": func(f *fixture) {
		frozen := f.begin("a")
		f.refused(ledger.ErrBusy, second(f.leaseOne(f.ctx, frozen.TxnID, "")))
		f.pass(batch.LeaseTime)
		later := f.lease(frozen.TxnID)
		f.equal(later, agent.Attempt{TxnID: frozen.TxnID, Number: 2})
		f.refused(batch.ErrFenced, f.Renew(f.ctx, frozen, 0))
		f.refused(batch.ErrFenced, f.ClaimKeys(f.ctx, frozen, keySet, make([]agent.KeyClaim, 1)))
		f.refused(batch.ErrFenced, second(f.commitOne(f.ctx, frozen, nothing)))
		f.ok(f.Release(f.ctx, frozen, &ledger.Failure{Message: "late"}))
		f.equal(f.batch(frozen.TxnID).Failure, (*ledger.Failure)(nil))
		f.commit(later, nothing)
		f.refused(batch.ErrFenced, second(f.commitOne(f.ctx, frozen, nothing)))
		f.refused(ledger.ErrStale, second(f.leaseOne(f.ctx, frozen.TxnID, "")))
		f.finish(frozen.TxnID)
		f.refused(batch.ErrFenced, second(f.commitOne(f.ctx, frozen, nothing)))
	},
	"of two publishers one begins, and a crash keeps that": func(f *fixture) {
		attempt, effects := f.begin("a"), nothing
		effects.Staged = []batch.Staged{{Agent: "write"}, {Agent: "upload"}}
		none := ledger.Publication{}
		first := ledger.Publication{Publisher: "1"}
		other := ledger.Publication{Publisher: "2"}
		f.refused(ledger.ErrStale, f.SetPublication(f.ctx, attempt.TxnID, 1, none, first))
		f.commit(attempt, effects)
		f.ok(f.SetPublication(f.ctx, attempt.TxnID, 1, none, first))
		f.ok(f.SetPublication(f.ctx, attempt.TxnID, 1, none, first))
		f.refused(ledger.ErrStale, f.SetPublication(f.ctx, attempt.TxnID, 1, none, other))
		f.crash()
		f.equal(f.batch(attempt.TxnID).Publications, map[int]ledger.Publication{1: first})
		f.ok(f.SetPublication(f.ctx, attempt.TxnID, 1, first, none))
		f.ok(f.SetPublication(f.ctx, attempt.TxnID, 1, none, other))
		f.finish(attempt.TxnID)
		f.refused(ledger.ErrNotFound, f.SetPublication(f.ctx, attempt.TxnID, 1, other, none))
	},
	"a new claim fences an attempt that has run out": func(f *fixture) {
		frozen := f.begin("a")
		f.pass(batch.LeaseTime)
		f.claim("a")
		f.refused(batch.ErrFenced, second(f.commitOne(f.ctx, frozen, nothing)))
	},
	"a late attempt commits if nobody has taken over": func(f *fixture) {
		slow := f.begin("a")
		f.pass(batch.LeaseTime * 2 / 3)
		f.ok(f.Renew(f.ctx, slow, 0))
		f.pass(batch.LeaseTime * 2 / 3)
		f.equal(f.batch(slow.TxnID).Leased, true)
		f.pass(batch.LeaseTime)
		f.equal(f.batch(slow.TxnID).Leased, false)
		f.commit(slow, nothing)
	},
	"a release leaves its failure until the next claim": func(f *fixture) {
		attempt := f.begin("a")
		failure := &ledger.Failure{Message: "no space", Transient: true}
		f.ok(f.Release(f.ctx, attempt, failure))
		f.equal(f.batch(attempt.TxnID), ledger.Txn{Part: claimOn("a"), Attempt: attempt, State: ledger.Open, Claimed: true, Failure: failure})
		f.refused(batch.ErrFenced, second(f.commitOne(f.ctx, attempt, nothing)))
		f.ok(f.KeepClaim(f.ctx, attempt.TxnID, false))
		f.equal(f.batch(f.claim("a")).Failure, (*ledger.Failure)(nil))
		f.equal(f.batch(f.lease(attempt.TxnID).TxnID).Crashes, ledger.Crashes{})
	},
	"one of many leases wins, and commits side by side number without gaps": func(f *fixture) {
		const batches, rivals = 12, 3
		effects := nothing
		effects.Staged = []batch.Staged{{Agent: "write", Staged: agent.Staged{Numbered: true}}}
		numbers := make(chan int64, batches*rivals)
		var racing sync.WaitGroup
		for i := range batches {
			txnID := f.claim(strconv.Itoa(i))
			for range rivals {
				racing.Go(func() {
					txn, err := f.leaseOne(f.ctx, txnID, "host")
					if err != nil {
						return
					}
					if txn, err = f.commitOne(f.ctx, txn.Attempt, effects); err != nil {
						f.Error(err)
						return
					}
					numbers <- txn.Effects.Staged[0].Sequence
				})
			}
		}
		racing.Wait()
		f.equal(len(numbers), batches)
		var given uint
		for range batches {
			given |= 1 << (<-numbers - 1)
		}
		f.equal(given, uint(1<<batches-1))
	},
	"crashes are counted by block": func(f *fixture) {
		attempt := f.begin("a")
		for _, c := range []struct {
			block int64
			want  ledger.Crashes
		}{
			{0, ledger.Crashes{Total: 1}},
			{7, ledger.Crashes{Total: 2, InBlock: 1, Block: 7}},
			{7, ledger.Crashes{Total: 3, InBlock: 2, Block: 7}},
			{9, ledger.Crashes{Total: 4, InBlock: 1, Block: 9}},
		} {
			f.ok(f.Renew(f.ctx, attempt, c.block))
			f.crash()
			attempt = f.lease(attempt.TxnID)
			f.equal(f.batch(attempt.TxnID).Crashes, c.want)
		}
	},
	"a shipment waits until it is leased, declined or late": func(f *fixture) {
		txnID := f.claim("a")
		for _, end := range []func(){
			func() { f.pass(batch.LeaseTime) },
			func() { f.ok(f.KeepShipment(f.ctx, txnID, false)) },
			func() { f.commit(f.lease(txnID), nothing) },
		} {
			f.ok(f.KeepShipment(f.ctx, txnID, true))
			f.equal(f.batch(txnID).Waiting, true)
			end()
			f.equal(f.batch(txnID).Waiting, false)
		}
		f.refused(ledger.ErrStale, f.KeepShipment(f.ctx, txnID, true))
		f.refused(ledger.ErrStale, f.KeepShipment(f.ctx, txnID+1, true))
	},
	"a balance that does not add up is refused": func(f *fixture) {
		attempt, lost := f.begin("a"), batch.Balance{In: 2, Out: 1}
		for _, sheet := range []batch.Sheet{{Total: lost}, {Agents: []batch.AgentBalance{{Agent: "script", Balance: lost}}}} {
			f.equal(second(f.commitOne(f.ctx, attempt, batch.Effects{Balance: sheet})) != nil, true)
		}
		f.equal(f.batch(attempt.TxnID).State, ledger.Open)
		f.equal(len(f.marks(collector)), 0)
	},
	"a commit lasts, is made once, and numbers without gaps": func(f *fixture) {
		staged := func(name string, numbered bool, sequence int64) batch.Staged {
			return batch.Staged{Agent: name, Staged: agent.Staged{Note: []byte{0xff}, Numbered: numbered, Sequence: sequence}}
		}
		effects := nothing
		effects.Balance.Total, effects.Tables = batch.Balance{In: 1<<62 + 1, Out: 1<<62 + 1}, map[string]string{"rates": "abc"}
		effects.Staged = []batch.Staged{staged("write", true, 0), staged("plain", false, 0), staged("other", true, 0)}
		lost := f.begin("a")
		first := f.begin("b")
		last := f.begin("c")
		f.ok(f.Release(f.ctx, lost, nil))
		f.refused(batch.ErrFenced, second(f.commitOne(f.ctx, lost, effects)))
		f.equal(f.commit(first, effects).Effects, f.commit(first, effects).Effects)
		f.commit(last, effects)
		f.crash()
		effects.Staged = []batch.Staged{staged("write", true, 2), staged("plain", false, 0), staged("other", true, 2)}
		f.equal(f.batch(last.TxnID), ledger.Txn{Part: claimOn("c"), Attempt: last, State: ledger.Committed, Effects: effects, CommittedAt: start})
	},
	"a hint opens the rest in the same write": func(f *fixture) {
		attempt := f.begin("a")
		effects := batch.Effects{Position: agent.Position{Offset: 40, State: []byte("header")}, Continue: true}
		next := f.commit(attempt, effects).Next
		f.equal(f.commit(attempt, effects).Next, next)
		rest := claimOn("a")
		rest.Source.From, rest.Source.Size = effects.Position, 60
		f.equal(f.batch(next), ledger.Txn{Part: rest, Attempt: agent.Attempt{TxnID: next}, State: ledger.Open, Claimed: true, Waiting: true})
	},
	"cancelled batches in a row abort the run": func(f *fixture) {
		good, bad := nothing, nothing
		good.AbortAfter = 2
		bad.AbortAfter = 2
		bad.Cancelled = "bad trailer"
		for i, effects := range []batch.Effects{bad, good, bad, bad} {
			f.equal(f.commit(f.begin(string(rune('a'+i))), effects).Aborts, i == 3)
		}
		f.refused(ledger.ErrAborted, second(f.commitOne(f.ctx, f.begin("z"), good)))
	},
}

func (f *fixture) leaseAll(txnIDs ...int64) (parts []ledger.Commit) {
	f.Helper()
	txns, err := f.Lease(f.ctx, "", txnIDs...)
	f.ok(err)
	for _, txn := range txns {
		effects := nothing
		effects.Staged = []batch.Staged{{Agent: "write", Staged: agent.Staged{Numbered: true}}}
		parts = append(parts, ledger.Commit{Attempt: txn.Attempt, Effects: effects})
	}
	return parts
}

var partCases = map[string]func(*fixture){
	"the parts of a batch are leased all or none": func(f *fixture) {
		a, b := f.claim("a"), f.begin("b")
		f.refused(ledger.ErrBusy, second(f.Lease(f.ctx, "", a, b.TxnID)))
		f.commit(b, nothing)
		f.refused(ledger.ErrStale, second(f.Lease(f.ctx, "", a, b.TxnID)))
		f.refused(ledger.ErrNotFound, second(f.Lease(f.ctx, "", a, b.TxnID+1)))
		f.equal(f.batch(a).Attempt.Number, 0)
	},
	"one commit moves each part's checkpoint, and numbers their outputs in order": func(f *fixture) {
		parts := f.leaseAll(f.claim("a"), f.claim("b"))
		f.equal(f.verdicts(parts[0].Attempt, 1), "new")
		f.equal(f.verdicts(parts[1].Attempt, 1, 2), "busy new")
		for range 2 {
			txns, err := f.Commit(f.ctx, parts...)
			f.ok(err)
			f.equal([]int64{txns[0].Effects.Staged[0].Sequence, txns[1].Effects.Staged[0].Sequence}, []int64{1, 2})
			f.crash()
		}
		f.equal(len(f.marks(collector)), 2)
		f.equal(f.verdicts(f.begin("c"), 1, 2), "seen seen")
	},
	"a part that has lost keeps the others from committing": func(f *fixture) {
		parts := f.leaseAll(f.claim("a"), f.claim("b"))
		f.verdicts(parts[0].Attempt, 1)
		f.ok(f.Cancel(f.ctx, parts[1].Attempt.TxnID, "no"))
		f.refused(batch.ErrFenced, second(f.Commit(f.ctx, parts...)))
		f.equal([]any{f.batch(parts[0].Attempt.TxnID).State, len(f.marks(collector))}, []any{ledger.Open, 0})
		f.equal(f.verdicts(f.begin("c"), 1), "busy")
		f.ok(second(f.Commit(f.ctx, parts[0])))
	},
}
