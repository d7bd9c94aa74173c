package ledgertest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

func (f *fixture) allStates() map[string]agent.State {
	f.Helper()
	all := map[string]agent.State{}
	for state, err := range f.AllStates(f.ctx, scope, "sum") {
		f.ok(err)
		all[state.Key] = state
	}
	return all
}

// rewritable leaves a chunk and two states in the log "sum", and returns a change to the chunk and to one of those.
func (f *fixture) rewritable() keyed.Rewrite {
	f.Helper()
	attempt := f.begin("a")
	chunk := f.stage(attempt, 0, "sum", 3)
	f.commit(attempt, nothing)
	was := agent.State{Key: "was", Records: 2, Due: start, Data: []byte{0, 0xff}}
	f.flush(batch.StateChange{Keep: []agent.State{was, {Key: "other", Due: start, Data: []byte("o")}}})
	chunk.Stored = 3
	now := agent.State{Key: "now", Records: 2, Due: start.Add(day), Data: []byte{0xff, 0}}
	return keyed.Rewrite{Chunks: []keyed.ChunkRewrite{{Chunk: chunk, Data: []byte("new")}}, States: []keyed.StateRewrite{{Was: was, Now: now}}}
}

var rewriteCases = map[string]func(*fixture){
	"all states are read, however many": func(f *fixture) {
		states := []agent.State{{Due: start, Data: []byte("common")}}
		for i := range 700 {
			states = append(states, agent.State{Key: fmt.Sprint(i), Due: start, Data: []byte("s")})
		}
		f.flush(batch.StateChange{Keep: states})
		all := f.allStates()
		f.equal([]any{len(all), all[""], all["699"]}, []any{701, states[0], states[700]})
	},
	"a rewrite changes data and keys, and no count": func(f *fixture) {
		changes := f.rewritable()
		f.equal(f.got(f.Logs(f.ctx, scope)), []string{"sum"})
		f.ok(f.Rewrite(f.ctx, scope, "sum", changes))
		f.ok(f.Purge(f.ctx))
		f.crash()
		f.holds(5, changes.Chunks[0].Chunk)
		f.equal(f.got(f.ChunkData(f.ctx, changes.Chunks[0].ChunkID)), []byte("new"))
		f.equal(slices.Sorted(maps.Keys(f.allStates())), []string{"now", "other"})
		due := f.got(f.DueStates(f.ctx, scope, "sum", keyed.Due{Open: true, Until: start.Add(day), Limit: 9}))
		f.equal(due, []agent.State{changes.States[0].Now})
	},
	"a rewrite of what has changed, or onto another's key, changes nothing": func(f *fixture) {
		changes := f.rewritable()
		before := f.allStates()
		for _, spoil := range []func(*keyed.ChunkRewrite, *keyed.StateRewrite){
			func(c *keyed.ChunkRewrite, _ *keyed.StateRewrite) { c.Taken = 1 },
			func(c *keyed.ChunkRewrite, _ *keyed.StateRewrite) { c.Index = 1 },
			func(_ *keyed.ChunkRewrite, s *keyed.StateRewrite) { s.Was.Data = []byte{0} },
			func(_ *keyed.ChunkRewrite, s *keyed.StateRewrite) { s.Was.Records = 1 },
			func(_ *keyed.ChunkRewrite, s *keyed.StateRewrite) { s.Was.Key = "gone" },
			func(_ *keyed.ChunkRewrite, s *keyed.StateRewrite) { s.Now.Key = "other" },
		} {
			spoilt := keyed.Rewrite{Chunks: slices.Clone(changes.Chunks), States: slices.Clone(changes.States)}
			spoil(&spoilt.Chunks[0], &spoilt.States[0])
			f.refused(keyed.ErrChanged, f.Rewrite(f.ctx, scope, "sum", spoilt))
		}
		f.equal(f.allStates(), before)
		id := changes.Chunks[0].ChunkID
		f.equal(f.got(f.ChunkData(f.ctx, id)), []byte(id.String()+"\x00\xff"))
	},
	"a log is not rewritten under an open flush": func(f *fixture) {
		changes := f.rewritable()
		flush := batch.Part{Scope: scope, Run: 1, Kind: batch.KindFlush, Collector: batch.KindFlush.Collector(), Source: agent.Source{Key: "sum"}, Flush: new(batch.Flush)}
		txn, err := f.claimOne(f.ctx, flush, nil)
		f.ok(err)
		attempt := f.lease(txn.Attempt.TxnID)
		f.refused(keyed.ErrFlushing, f.Rewrite(f.ctx, scope, "sum", changes))
		f.commit(attempt, batch.Effects{})
		f.ok(f.Rewrite(f.ctx, scope, "sum", changes))
	},
	"a checkpoint is replaced only as it was read, and while its source has no part": func(f *fixture) {
		attempt := f.begin("a")
		f.commit(attempt, nothing)
		was := f.marks(collector)[0]
		now := was
		now.Note = []byte("other")
		f.ok(f.ReplaceMark(f.ctx, scope, collector, was, now))
		f.finish(attempt.TxnID)
		f.ok(f.ReplaceMark(f.ctx, scope, collector, now, now))
		f.equal(f.marks(collector), []agent.Mark{was})
		f.ok(f.ReplaceMark(f.ctx, scope, collector, was, now))
		f.equal(f.marks(collector), []agent.Mark{now})
	},
}
