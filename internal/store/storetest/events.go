package storetest

import (
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

func (f *fixture) settle(txnID int64, attempt int, audit *store.Audit) {
	f.t.Helper()
	f.ok(f.SettleEvents(f.ctx, agent.Attempt{TxnID: txnID, Number: attempt}, audit))
}

func (f *fixture) eventIDs(page store.Page) string {
	f.t.Helper()
	return fmt.Sprint(each(f, f.Events(f.ctx, store.EventFilter{Page: page}), func(e store.Event) string { return e.ID }))
}

var eventCases = map[string]func(*fixture){
	"only the events of no batch and of the attempt that committed show, once": func(f *fixture) {
		for range 2 {
			f.ok(f.StageEvents(f.ctx, agent.Attempt{}, []store.Event{{ID: "free", Message: awkward}}))
			f.ok(f.StageEvents(f.ctx, lost, []store.Event{{ID: "lost"}}))
			f.ok(f.StageEvents(f.ctx, won, []store.Event{{ID: "won"}}))
		}
		f.equal(f.eventIDs(store.Page{}), "[free]")
		f.settle(won.TxnID, won.Number, nil)
		f.settle(won.TxnID, 0, nil)
		f.equal(f.eventIDs(store.Page{}), "[free won]")
		first := each(f, f.Events(f.ctx, store.EventFilter{Page: store.Page{Limit: 1}}), itself)
		f.equal([]any{len(first), first[0].Message}, []any{1, awkward})
		f.equal(f.eventIDs(store.Page{After: first[0].Place}), "[won]")
	},
	"an event that was staged early is shown after those that a follower has seen": func(f *fixture) {
		f.ok(f.StageEvents(f.ctx, won, []store.Event{{ID: "early", Level: store.Error, Type: awkward}}))
		f.ok(f.StageEvents(f.ctx, agent.Attempt{}, []store.Event{{ID: "seen", Level: store.Info}}))
		last, err := f.LastEvent(f.ctx)
		f.ok(err)
		f.ok(f.SettleEvents(f.ctx, won, nil, store.Event{ID: "more", Level: store.Warning}))
		f.equal(f.eventIDs(store.Page{After: last}), "[early more]")
		f.equal(len(each(f, f.Events(f.ctx, store.EventFilter{Level: store.Warning}), itself)), 2)
		f.equal(len(each(f, f.Events(f.ctx, store.EventFilter{Types: []string{awkward}}), itself)), 1)
	},
	"audits are listed from the newest, and counted by shelf": func(f *fixture) {
		run := f.start(store.Run{})
		for _, txnID := range []int64{1, store.ShelfSize - 1, store.ShelfSize, 7*store.ShelfSize + 3} {
			f.settle(txnID, 1, &store.Audit{TxnID: txnID, Run: run})
		}
		txnOf := func(a store.Audit) int64 { return a.TxnID }
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{Page: store.Page{Newest: true, Limit: 2}}), txnOf), []int64{7*store.ShelfSize + 3, store.ShelfSize})
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{Page: store.Page{Newest: true, After: store.ShelfSize}}), txnOf), []int64{store.ShelfSize - 1, 1})
		counts, err := f.CountAudits(f.ctx)
		f.ok(err)
		f.equal(counts, map[store.Shelf]int{0: 2, 1: 1, 7: 1})
		f.equal(each(f, f.ShelvedAudits(f.ctx, 0), txnOf), []int64{1, store.ShelfSize - 1})
	},
	"an audit is kept once, and adds to its run": func(f *fixture) {
		run, other := f.start(store.Run{}), f.start(store.Run{})
		total := batch.Balance{In: 2, Out: 2}
		audits := []store.Audit{
			{TxnID: 1, Run: run, Source: awkward, Balance: batch.Sheet{Total: total}, Outputs: []store.Output{{Delivery: agent.Delivery{Location: "/out/a.csv"}}}},
			{TxnID: 2, Run: other},
			{TxnID: 3, Run: run, Cancelled: "bad trailer"},
		}
		for _, i := range []int{2, 0, 1, 0} {
			f.settle(audits[i].TxnID, 1, &audits[i])
		}
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{}), itself), audits)
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{Place: store.Place{Runs: []int64{run}}, Page: store.Page{After: 1}}), itself), audits[2:])
		f.equal(f.run(run).Summary, store.Summary{Batches: 2, Cancelled: 1, Balance: total, Outputs: map[string]int64{"/out": 1}})
	},
}
