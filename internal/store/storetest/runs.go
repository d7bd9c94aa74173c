package storetest

import (
	"sync"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
)

func stop(p *store.Progress) { p.Conclude(store.Stopped, "") }

var runCases = map[string]func(*fixture){
	"the first ledger is the one for good": func(f *fixture) {
		f.ok(f.BindLedger(f.ctx, "first"))
		f.ok(f.BindLedger(f.ctx, "second"))
		f.settle(7, 1, &store.Audit{TxnID: 7, Run: f.start(store.Run{})})
		seen, err := f.LedgerSeen(f.ctx)
		f.ok(err)
		f.equal(seen, ledger.Identity{ID: "first", LastTxnID: 7})
	},
	"a file comes back by its checksum": func(f *fixture) {
		for _, content := range []string{awkward + "\xff", awkward + "\xff", ""} {
			checksum, err := f.KeepFile(f.ctx, []byte(content))
			f.ok(err)
			kept, err := f.File(f.ctx, checksum)
			f.ok(err)
			f.equal(string(kept), content)
		}
		f.refused(store.ErrNotFound, second(f.File(f.ctx, "other")))
	},
	"only a change makes a version": func(f *fixture) {
		for _, c := range []struct {
			checksum string
			number   int
			isNew    bool
		}{{"a", 1, true}, {"a", 1, false}, {"b", 2, true}, {"a", 3, true}} {
			number, isNew, err := f.KeepVersion(f.ctx, store.Version{Workflow: "calls", Files: map[string]string{"workflow.yaml": c.checksum}})
			f.ok(err)
			f.equal([]any{number, isNew}, []any{c.number, c.isNew})
		}
		for asked, want := range map[int]int{0: 3, 2: 2} {
			version, err := f.Version(f.ctx, "calls", asked)
			f.ok(err)
			f.equal(version.Number, want)
		}
		f.refused(store.ErrNotFound, second(f.Version(f.ctx, "calls", 4)))
		f.refused(store.ErrNotFound, second(f.Version(f.ctx, "other", 0)))
	},
	"a run comes back whole, and never changes after its end": func(f *fixture) {
		run := store.Run{
			Scope: scope, Version: 2, Dir: "/w", Vars: map[string]store.Var{"in": {Value: awkward, Base: "/"}}, Served: true,
			Started: time.Unix(9, 0).UTC(), Replay: &store.Replay{Runs: []int64{1}, Code: "X"}, Progress: store.Progress{State: store.Queued},
		}
		run.ID = f.start(run)
		f.start(store.Run{Scope: "a command's@default"})
		active, err := f.ActiveRuns(f.ctx)
		f.ok(err)
		f.equal(active, []store.Run{run})

		f.ok(f.UpdateRun(f.ctx, run.ID, func(p *store.Progress) { p.Conclude(store.Failed, awkward); p.End() }))
		f.ok(f.UpdateRun(f.ctx, run.ID, func(p *store.Progress) { p.State = store.Running }))
		f.equal([]any{f.run(run.ID).State, f.run(run.ID).Message}, []any{store.Failed, awkward})
		active, err = f.ActiveRuns(f.ctx)
		f.ok(err)
		f.equal(len(active), 0)
		scopes, err := f.Scopes(f.ctx)
		f.ok(err)
		f.equal(scopes, []ledger.Scope{"a command's@default", scope})
		f.refused(store.ErrNotFound, second(f.Run(f.ctx, 99)))
		f.refused(store.ErrNotFound, f.UpdateRun(f.ctx, 99, stop))
	},
	"updates of a run do not overwrite each other": func(f *fixture) {
		id, errs := f.start(store.Run{}), make([]error, 8)
		var racing sync.WaitGroup
		for i := range errs {
			racing.Go(func() { errs[i] = f.UpdateRun(f.ctx, id, func(p *store.Progress) { p.Message += "x" }) })
		}
		racing.Wait()
		f.equal(errs, make([]error, 8))
		f.equal(f.run(id).Message, "xxxxxxxx")
	},
	"a scope has one run that watches": func(f *fixture) {
		watcher := store.Run{Scope: scope, Served: true, Watch: true}
		id := f.start(watcher)
		f.refused(store.ErrWatched, second(f.StartRun(f.ctx, watcher)))
		f.start(store.Run{Scope: scope, Served: true})
		f.start(store.Run{Scope: "other@default", Served: true, Watch: true})
		f.ok(f.UpdateRun(f.ctx, id, stop))
		f.start(watcher)
	},
}
