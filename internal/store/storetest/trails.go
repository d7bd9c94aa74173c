package storetest

import (
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// stageTrail stages a page with one note for each key.
func (f *fixture) stageTrail(attempt agent.Attempt, keys ...string) []trail.Page {
	f.t.Helper()
	var w trail.Writer
	for _, key := range keys {
		w.Add(trail.Filtered, awkward, &udr.Origin{TraceKey: trail.Key(key)}, 0, "")
		w.EndPage()
	}
	for i, page := range w.Full {
		page.Number = i
		f.ok(f.StageTrail(f.ctx, attempt, page))
	}
	return w.Full
}

func (f *fixture) findTrails(filter store.AuditFilter, key string) []store.PageID {
	f.t.Helper()
	found, err := f.FindTrails(f.ctx, filter, trail.Key(key))
	f.ok(err)
	return append([]store.PageID{}, found...)
}

var trailCases = map[string]func(*fixture){
	"only the trail of the attempt that committed is found, once it is audited": func(f *fixture) {
		f.stageTrail(lost, "a", "b")
		f.stageTrail(won, "b", "a")
		pages := f.stageTrail(won, "b", "a")
		f.equal(f.findTrails(store.AuditFilter{}, "a"), []store.PageID{})
		f.finalise(won.TxnID, won.Number, &batch.Audit{TxnID: won.TxnID, Attempt: won.Number, Scope: scope})
		f.finalise(won.TxnID, 0, nil)
		f.equal(f.findTrails(store.AuditFilter{}, "a"), []store.PageID{{Attempt: won, Page: 1}})
		f.equal(f.findTrails(store.AuditFilter{Place: store.Place{Workflow: "other"}}, "a"), []store.PageID{})
		f.equal(f.got(f.TrailPage(f.ctx, store.PageID{Attempt: won, Page: 1})), pages[1].Notes)
		f.refused(store.ErrNotFound, second(f.TrailPage(f.ctx, store.PageID{Attempt: lost})))
	},
	"a batch's corrections are found, and its trail is pruned before its audit": func(f *fixture) {
		f.stageTrail(agent.Attempt{TxnID: 1, Number: 1}, "a")
		for i, correction := range []*batch.Correction{nil, {Of: 1}, {Of: 9}, {Of: 1}} {
			f.finalise(int64(i+1), 1, &batch.Audit{TxnID: int64(i + 1), Attempt: 1, Committed: time.Now(), Correction: correction})
		}
		txnOf := func(a batch.Audit) int64 { return a.TxnID }
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{Corrects: 1}), txnOf), []int64{2, 4})
		pruned, err := f.Prune(f.ctx, store.Cutoffs{Trails: time.Now().Add(time.Hour)}, false)
		f.equal([]any{pruned, err, f.findTrails(store.AuditFilter{}, "a")}, []any{store.Pruned{Trails: 1}, nil, []store.PageID{}})
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{TxnIDs: []int64{1, 3}}), txnOf), []int64{1, 3})
	},
}
