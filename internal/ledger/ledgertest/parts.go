package ledgertest

import (
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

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
