package storetest

import (
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/agent"
)

func (f *fixture) prune(before time.Time, dry bool) store.Pruned {
	f.t.Helper()
	pruned, err := f.Prune(f.ctx, store.Cutoffs{Events: before, ClosedEntries: before, Audits: before, Runs: before}, dry)
	f.ok(err)
	return pruned
}

var upkeepCases = map[string]func(*fixture){
	"pruning spares what is open, and all that it refers to": func(f *fixture) {
		now, runs := time.Now(), make([]int64, 4)
		for i := range runs {
			version, _, err := f.KeepVersion(f.ctx, store.Version{Workflow: "calls", Dir: string(rune('a' + i)), Deployed: now})
			f.ok(err)
			runs[i] = f.start(store.Run{Scope: scope, Version: version, Started: now})
			f.end(runs[i], store.Done)
			f.finalise(int64(i+1), 1, &batch.Audit{TxnID: int64(i + 1), Run: runs[i], Committed: now})
		}
		f.reject(1, entry("gone", runs[0], batch.RecordEntry, "X"))
		f.reject(2, entry("parent", runs[1], batch.RecordEntry, "Y"))
		f.ok(second(f.Discard(f.ctx, store.Filter{Code: "X"}, store.Change{})))
		f.bind("key", store.Filter{}, 1, 1)
		f.ok(f.CloseEntries(f.ctx, "key", 3))
		f.reject(3, entry("open", runs[2], batch.RecordEntry, "Y"))
		f.stage(agent.Attempt{TxnID: 9, Number: 1}, entry("unfinalised", runs[3], batch.RecordEntry, "Y"))
		f.ok(f.StageEvents(f.ctx, agent.Attempt{}, []batch.Event{{ID: "old", Time: now}}))

		f.equal(f.prune(now.Add(-time.Hour), false), store.Pruned{})
		f.equal(f.prune(now.Add(time.Hour), true), store.Pruned{Events: 1, Entries: 1})
		f.equal(f.prune(now.Add(time.Hour), false), store.Pruned{Events: 1, Entries: 1, Audits: 1, Runs: runs[:1], Versions: 1})
		f.finaliseEntries(agent.Attempt{TxnID: 9, Number: 1}, 1)
		f.equal(each(f, f.Entries(f.ctx, store.Filter{States: anyState}), f.content), []string{"parent", "open", "unfinalised"})
		size, err := f.Size(f.ctx)
		f.equal([]any{size > 0, err}, []any{true, nil})
	},
	"pruning spares a pinned version, and the whole history of an open entry": func(f *fixture) {
		for i, name := range []string{"first", "second", "third"} {
			_, _, err := f.KeepVersion(f.ctx, store.Version{Workflow: "calls", Dir: name, Deployed: time.Now()})
			f.ok(err)
			f.bind(name, store.Filter{}, 1, min(i, 1))
			f.ok(f.CloseEntries(f.ctx, name, int64(i+1)))
			f.reject(int64(i+1), entry(name, 1, batch.RecordEntry, "X"))
		}
		later := time.Now().Add(time.Hour)
		f.equal(f.got(f.Prune(f.ctx, store.Cutoffs{ClosedEntries: later, Runs: later, Pinned: []string{"calls@1"}}, false)), store.Pruned{Versions: 1})
	},
	"a message that comes again after pruning opens nothing": func(f *fixture) {
		f.finalise(1, 1, &batch.Audit{TxnID: 1, Run: f.start(store.Run{})})
		f.reject(1, entry("a", 1, batch.RecordEntry, "X"))
		f.ok(second(f.Discard(f.ctx, store.Filter{}, store.Change{})))
		f.equal(f.prune(time.Now().Add(time.Hour), false).Entries, int64(1))
		f.stage(agent.Attempt{TxnID: 1, Number: 1}, entry("a", 1, batch.RecordEntry, "X"))
		f.finaliseEntries(agent.Attempt{TxnID: 1, Number: 1}, 1)
		f.equal(f.sources(store.Filter{States: anyState}), "[]")
	},
}
