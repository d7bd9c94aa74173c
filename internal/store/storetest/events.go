package storetest

import (
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

func (f *fixture) finalise(txnID int64, attempt int, audit *batch.Audit) {
	f.t.Helper()
	f.ok(f.FinaliseEvents(f.ctx, agent.Attempt{TxnID: txnID, Number: attempt}, audit))
}

func (f *fixture) eventIDs(page store.Page) string {
	f.t.Helper()
	return fmt.Sprint(each(f, f.Events(f.ctx, store.EventFilter{Page: page}), func(e batch.Event) string { return e.ID }))
}

var eventCases = map[string]func(*fixture){
	"only the events of no batch and of the attempt that committed show, once": func(f *fixture) {
		for range 2 {
			f.ok(f.StageEvents(f.ctx, agent.Attempt{}, []batch.Event{{ID: "free", Message: awkward}}))
			f.ok(f.StageEvents(f.ctx, lost, []batch.Event{{ID: "lost"}}))
			f.ok(f.StageEvents(f.ctx, won, []batch.Event{{ID: "won"}}))
		}
		f.equal(f.eventIDs(store.Page{}), "[free]")
		f.finalise(won.TxnID, won.Number, nil)
		f.finalise(won.TxnID, 0, nil)
		f.equal(f.eventIDs(store.Page{}), "[free won]")
		first := each(f, f.Events(f.ctx, store.EventFilter{Page: store.Page{Limit: 1}}), itself)
		f.equal([]any{len(first), first[0].Message}, []any{1, awkward})
		f.equal(f.eventIDs(store.Page{After: first[0].Place}), "[won]")
	},
	"an event that was staged early is shown after those that a follower has seen": func(f *fixture) {
		f.ok(f.StageEvents(f.ctx, won, []batch.Event{{ID: "early", Level: batch.Error, Type: awkward}}))
		f.ok(f.StageEvents(f.ctx, agent.Attempt{}, []batch.Event{{ID: "seen", Level: batch.Info}}))
		last, err := f.LastEvent(f.ctx)
		f.ok(err)
		f.ok(f.FinaliseEvents(f.ctx, won, nil, batch.Event{ID: "more", Level: batch.Warning}))
		f.equal(f.eventIDs(store.Page{After: last}), "[early more]")
		f.equal(len(each(f, f.Events(f.ctx, store.EventFilter{Level: batch.Warning}), itself)), 2)
		f.equal(len(each(f, f.Events(f.ctx, store.EventFilter{Types: []string{awkward}}), itself)), 1)
	},
	"audits are listed from the newest, and counted by bucket": func(f *fixture) {
		run := f.start(store.Run{})
		for _, txnID := range []int64{1, store.BucketSize - 1, store.BucketSize, 7*store.BucketSize + 3} {
			f.finalise(txnID, 1, &batch.Audit{TxnID: txnID, Run: run})
		}
		txnOf := func(a batch.Audit) int64 { return a.TxnID }
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{Page: store.Page{Newest: true, Limit: 2}}), txnOf), []int64{7*store.BucketSize + 3, store.BucketSize})
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{Page: store.Page{Newest: true, After: store.BucketSize}}), txnOf), []int64{store.BucketSize - 1, 1})
		f.equal(f.got(f.CountAudits(f.ctx)), map[store.Bucket]int{0: 2, 1: 1, 7: 1})
		f.equal(each(f, f.AuditsIn(f.ctx, 0), txnOf), []int64{1, store.BucketSize - 1})
	},
	"an audit is kept once, and adds to its run": func(f *fixture) {
		run, other := f.start(store.Run{}), f.start(store.Run{})
		total := batch.Balance{In: 2, Out: 2}
		audits := []batch.Audit{
			{TxnID: 1, Kind: batch.KindSources, Run: run, Source: awkward, Balance: batch.Sheet{Total: total}, Outputs: []batch.Output{{Delivery: agent.Delivery{Location: "/out/a.csv"}}}},
			{TxnID: 2, Kind: batch.KindSources, Run: other},
			{TxnID: 3, Kind: batch.KindSources, Run: run, Cancelled: "bad trailer"},
		}
		for _, i := range []int{2, 0, 1, 0} {
			f.finalise(audits[i].TxnID, 1, &audits[i])
		}
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{}), itself), audits)
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{Place: store.Place{Runs: []int64{run}}, Page: store.Page{After: 1}}), itself), audits[2:])
		f.equal(f.run(run).Summary, store.Summary{Batches: 2, Cancelled: 1, Balance: total, Outputs: map[string]int64{"/out": 1}})
	},
}
