package storetest

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/store"
)

func stop(p *store.Progress) { p.Conclude(store.Stopped, "") }

var runCases = map[string]func(*fixture){
	"the first ledger is the one for good": func(f *fixture) {
		f.ok(f.BindLedger(f.ctx, "first"))
		f.ok(f.BindLedger(f.ctx, "second"))
		f.finalise(7, 1, &batch.Audit{TxnID: 7, Run: f.start(store.Run{})})
		id, last, err := f.LedgerSeen(f.ctx)
		f.ok(err)
		f.equal([]any{id, last}, []any{"first", int64(7)})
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
		_, _, err := f.KeepVersion(f.ctx, store.Version{Workflow: "calls", Number: 3, Files: map[string]string{"workflow.yaml": "c"}})
		f.refused(store.ErrRival, err)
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
			Scope: scope, Version: 2, Dir: "/w", Recipe: store.Recipe{Vars: map[string]config.Var{"in": {Value: awkward, Base: "/"}}}, Served: true,
			Started: time.Unix(9, 0).UTC(), Replay: &store.Replay{Filter: store.Filter{Place: store.PlaceOf(scope, 1), Code: "X"}}, Progress: store.Progress{State: store.Queued},
		}
		run.ID = f.start(run)
		f.start(store.Run{Scope: "a command's@default"})
		f.equal(f.got(f.ActiveRuns(f.ctx)), []store.Run{run})

		f.ok(f.UpdateRun(f.ctx, run.ID, 0, func(p *store.Progress) { p.Conclude(store.Failed, awkward); p.End() }))
		f.ok(f.UpdateRun(f.ctx, run.ID, 0, func(p *store.Progress) { p.State = store.Running }))
		f.equal([]any{f.run(run.ID).State, f.run(run.ID).Message}, []any{store.Failed, awkward})
		f.equal(f.got(f.ActiveRuns(f.ctx)), []store.Run(nil))
		f.equal(f.got(f.Scopes(f.ctx)), []batch.Scope{"a command's@default", scope})
		f.refused(store.ErrNotFound, second(f.Run(f.ctx, 99)))
		f.refused(store.ErrNotFound, f.UpdateRun(f.ctx, 99, 0, stop))
	},
	"updates of a run do not overwrite each other": func(f *fixture) {
		id, errs := f.start(store.Run{}), make([]error, 8)
		var racing sync.WaitGroup
		for i := range errs {
			racing.Go(func() { errs[i] = f.UpdateRun(f.ctx, id, 0, func(p *store.Progress) { p.Message += "x" }) })
		}
		racing.Wait()
		f.equal(errs, make([]error, 8))
		f.equal(f.run(id).Message, "xxxxxxxx")
	},
	"a scope has one run that watches": func(f *fixture) {
		watcher := store.Run{Scope: scope, Served: true, Watch: true}
		id := f.start(watcher)
		f.refused(store.ErrRival, second(f.StartRun(f.ctx, watcher)))
		f.start(store.Run{Scope: scope, Served: true})
		f.start(store.Run{Scope: "other@default", Served: true, Watch: true})
		f.ok(f.UpdateRun(f.ctx, id, 0, stop))
		f.start(watcher)
	},
	"a schedule fires once for each time, and not beside its last run": func(f *fixture) {
		fired := store.Run{Scope: scope, Served: true, Schedule: "nightly", Due: time.Unix(60, 0)}
		id, next := f.start(fired), fired
		next.Due = time.Unix(120, 0)
		f.refused(store.ErrRival, second(f.StartRun(f.ctx, next)))
		f.end(id, store.Done)
		f.refused(store.ErrRival, second(f.StartRun(f.ctx, fired)))
		f.start(next)
	},
	"a run is restarted once, keeps its summary, and hears no more of its past": func(f *fixture) {
		next := store.Run{Scope: scope, Served: true, Restarts: 1, Progress: store.Progress{State: store.Queued}}
		next.ID = f.start(store.Run{Scope: scope, Served: true, Progress: store.Progress{State: store.Running}})
		f.finalise(1, 1, &batch.Audit{TxnID: 1, Run: next.ID})
		f.refused(store.ErrRival, f.RestartRun(f.ctx, next))
		f.end(next.ID, store.Failed)
		f.ok(f.RestartRun(f.ctx, next))
		f.refused(store.ErrRival, f.RestartRun(f.ctx, next))
		f.end(next.ID, store.Failed)
		next.Summary.Batches = 1
		f.equal(f.got(f.ActiveRuns(f.ctx)), []store.Run{next})
	},
	"runs are found by state, keyword, workflow and time": func(f *fixture) {
		f.end(f.start(store.Run{Name: "a", Scope: scope, Started: time.Unix(10, 0), Keywords: []string{"eu", "50%"}}), store.Failed)
		f.start(store.Run{Name: "b", Scope: "calls@test", Started: time.Unix(20, 0), Keywords: []string{"europe"}})
		f.start(store.Run{Name: "c", Scope: "other@default", Started: time.Unix(30, 0)})
		f.start(store.Run{Name: "d", Scope: scope, Started: time.Unix(40, 0), Replay: new(store.Replay)})
		for _, c := range []struct {
			want   string
			filter store.RunFilter
		}{
			{"[a]", store.RunFilter{States: []store.RunState{store.Failed}}}, {"[a]", store.RunFilter{Keyword: "eu"}},
			{"[]", store.RunFilter{Keyword: "%"}}, {"[]", store.RunFilter{Keyword: awkward, Place: store.Place{Workflow: awkward}}},
			{"[a b d]", store.RunFilter{Place: store.Place{Workflow: "calls"}}}, {"[b]", store.RunFilter{Place: store.Place{Context: "test"}}},
			{"[b]", store.RunFilter{Span: store.Span{From: time.Unix(20, 0), To: time.Unix(30, 0)}}},
		} {
			f.equal(fmt.Sprint(each(f, f.ListRuns(f.ctx, c.filter), func(r store.Run) string { return r.Name })), c.want)
		}
		latest, err := f.LatestRuns(f.ctx)
		f.ok(err)
		f.equal([]any{len(latest), latest[0].Name}, []any{3, "a"})
	},
	"runs and versions move to another name": func(f *fixture) {
		const renamed = batch.Scope("voice@default")
		quoted := `"scope":"` + string(scope) + `"`
		moved := f.start(store.Run{Scope: scope, Name: quoted})
		other := f.start(store.Run{Scope: "calls@test"})
		for _, name := range []string{"calls", "voice"} {
			_, _, err := f.KeepVersion(f.ctx, store.Version{Workflow: name, Dir: name})
			f.ok(err)
		}
		for range 2 {
			f.ok(f.MoveScope(f.ctx, scope, renamed))
			f.ok(f.MoveVersions(f.ctx, "calls", "voice"))
		}
		f.equal([]any{f.run(moved).Scope, f.run(moved).Name, f.run(other).Scope}, []any{renamed, quoted, batch.Scope("calls@test")})
		f.equal(each(f, f.ListRuns(f.ctx, store.RunFilter{Place: store.PlaceOf(renamed)}), func(r store.Run) int64 { return r.ID }), []int64{moved})
		for number, dir := range []string{"calls", "voice"} {
			version, err := f.Version(f.ctx, "voice", number+1)
			f.equal([]any{version.Workflow, version.Dir, err}, []any{"voice", dir, nil})
		}
		f.refused(store.ErrNotFound, second(f.Version(f.ctx, "calls", 0)))
	},
	"a document changes in one step, or not at all": func(f *fixture) {
		const counts = store.Catalog[int]("counts")
		errs := make([]error, 8)
		var racing sync.WaitGroup
		for i := range errs {
			racing.Go(func() {
				errs[i] = counts.Change(f.ctx, f, func(all map[string]int) error { all[awkward]++; return nil })
			})
		}
		racing.Wait()
		f.refused(store.ErrRival, counts.Change(f.ctx, f, func(all map[string]int) error { clear(all); return store.ErrRival }))
		all, err := counts.Read(f.ctx, f)
		f.equal([]any{all, errors.Join(append(errs, err)...)}, []any{map[string]int{awkward: 8}, nil})
	},
}

func (f *fixture) end(id int64, outcome store.RunState) {
	f.t.Helper()
	f.ok(f.UpdateRun(f.ctx, id, 0, func(p *store.Progress) { p.Conclude(outcome, ""); p.End() }))
}
