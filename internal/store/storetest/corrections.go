package storetest

import (
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

var anyState = []batch.EntryState{batch.EntryOpen, batch.EntryReplayed, batch.EntryDiscarded}

// reject commits a batch of entries, and returns them as they are stored.
func (f *fixture) reject(txnID int64, entries ...*batch.Entry) []batch.Entry {
	f.t.Helper()
	attempt := agent.Attempt{TxnID: txnID, Number: 1}
	f.stage(attempt, entries...)
	f.finaliseEntries(attempt, int64(len(entries)))
	all := each(f, f.Entries(f.ctx, store.Filter{}), itself)
	return all[len(all)-len(entries):]
}

func (f *fixture) content(e batch.Entry) string {
	f.t.Helper()
	content, err := store.ReadContent(f.ctx, f, e)
	f.ok(err)
	return string(content)
}

func (f *fixture) revise(e batch.Entry, next int64, want int64) {
	f.t.Helper()
	e.Data = []byte("edited")
	f.equal(f.got(f.Revise(f.ctx, []store.Revision{{Entry: e, Next: next, Parts: 1, Change: store.Change{Detail: awkward}}})), want)
}

var correctionCases = map[string]func(*fixture){
	"a revision keeps the original, and yields to another and to a replay": func(f *fixture) {
		stored := f.reject(1, entry("a", 1, batch.RecordEntry, "X"), entry("b", 1, batch.RecordEntry, "Y"))
		f.bind("key", store.Filter{Code: "Y"}, 1, 1)
		f.revise(stored[0], 5, 1)
		f.revise(stored[0], 6, 0)
		f.revise(stored[1], 7, 0)
		for _, withData := range []bool{false, true} {
			f.equal(each(f, f.Entries(f.ctx, store.Filter{WithData: withData}), f.content), []string{"edited", "b"})
		}
		f.equal(f.content(stored[0]), "a")
		f.equal(f.got(f.Changes(f.ctx, stored[0].ID)), []store.Change{{Detail: awkward}})
	},
	"a tag holds until its entry is revised, or it is taken off": func(f *fixture) {
		stored := f.reject(1, entry("a", 1, batch.RecordEntry, "X"), entry("b", 1, batch.RecordEntry, "X"), entry("c", 1, batch.RecordEntry, "X"))
		f.ok(f.Tag(f.ctx, nil, "none"))
		f.ok(f.Tag(f.ctx, stored[:2], "shown"))
		f.ok(f.Tag(f.ctx, stored[2:], "shown2"))
		_, err := f.Revise(f.ctx, []store.Revision{{Entry: stored[0], Next: 1 << 62, Parts: 1}})
		f.ok(err)
		f.bind("first", store.Filter{Tag: "shown"}, 9, 1)
		f.ok(f.Unbind(f.ctx, "first"))

		f.ok(f.Untag(f.ctx, "shown"))
		f.bind("second", store.Filter{Tag: "shown"}, 9, 0)
		f.bind("third", store.Filter{Tag: "shown2"}, 9, 1)
	},
	"the audit follows each error to its end": func(f *fixture) {
		stored := f.reject(1, entry("a", 1, batch.RecordEntry, "X"), entry("b", 1, batch.RawEntry, "X"), entry("c", 1, batch.RecordEntry, "Y"), entry("d", 1, batch.DeferredEntry, ""))
		committed := time.Date(2026, 3, 27, 23, 59, 59, 0, time.UTC)
		f.finalise(1, 1, &batch.Audit{TxnID: 1, Run: f.start(store.Run{}), Scope: "calls@test", Committed: committed, Source: "a"})
		f.ok(f.Tag(f.ctx, []batch.Entry{stored[0], stored[3]}, "tag"))
		f.ok(f.Tag(f.ctx, []batch.Entry{stored[0]}, "another"))
		f.bind("stopped", store.Filter{Tag: "another"}, 9, 1)
		f.ok(f.Unbind(f.ctx, "stopped"))
		f.bind("key", store.Filter{Tag: "tag"}, 9, 2)
		f.equal(f.got(f.Discard(f.ctx, store.Filter{Code: "X"}, store.Change{})), int64(1))
		for range 2 {
			f.ok(f.CloseEntries(f.ctx, "key", 2))
		}
		outcomes := batch.Outcomes{Open: 1, Replayed: 1, Discarded: 1}
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{}), itself)[0].Outcomes, outcomes)
		f.equal(each(f, f.Audits(f.ctx, store.AuditFilter{Bare: true}), itself), []batch.Audit{{TxnID: 1, Scope: "calls@test", Committed: committed, Outcomes: outcomes}})
		f.equal(f.sources(store.Filter{States: []batch.EntryState{batch.EntryDiscarded}}), "[b]")
	},
	"what fails again has a parent, and is bound apart from what has not been tried": func(f *fixture) {
		first := f.reject(1, entry("a", 1, batch.RecordEntry, "X"), entry("b", 1, batch.RecordEntry, "X"))
		f.bind("key", store.Filter{Source: "a"}, 9, 1)
		f.ok(f.CloseEntries(f.ctx, "key", 2))
		again := entry("a", 2, batch.RecordEntry, "X")
		again.Tries = 1
		parent, err := f.Parent(f.ctx, f.reject(2, again)[0])
		f.equal([]any{parent.ID, parent.ReplayedBy, err}, []any{first[0].ID, int64(2), nil})
		f.refused(store.ErrNotFound, second(f.Parent(f.ctx, parent)))
		f.equal(f.sources(store.Filter{TriesBelow: 1}), "[b]")
		f.bind("fresh", store.Filter{}, 9, 1)
	},
}
