package ledgertest

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

func (f *fixture) stage(attempt agent.Attempt, part int, holder string, records int64) batch.Chunk {
	f.Helper()
	chunk := batch.Chunk{ChunkID: batch.ChunkID{Attempt: attempt, Index: part}, Scope: scope, Agent: holder, Records: records, Time: start}
	f.ok(f.StageChunk(f.ctx, chunk, []byte(chunk.String()+"\x00\xff")))
	return chunk
}

func (f *fixture) holds(records int64, log ...batch.Chunk) {
	f.Helper()
	chunks, err := f.Chunks(f.ctx, scope, "sum", 10)
	held, heldErr := f.Counts(f.ctx, scope, "")
	f.equal([]any{chunks, held["sum"], len(held) > 0, errors.Join(err, heldErr)}, []any{log, records, records > 0, nil})
}

// flush commits one of the agent "sum".
func (f *fixture) flush(closed batch.StateChange) {
	f.Helper()
	txn, err := f.claimOne(f.ctx, batch.Part{Scope: scope, Run: 1, Kind: batch.KindFlush, Collector: batch.KindFlush.Collector(), Source: agent.Source{Key: "sum"}, Flush: new(batch.Flush)}, nil)
	f.ok(err)
	attempt := f.lease(txn.Attempt.TxnID)
	for range 2 {
		f.commit(attempt, batch.Effects{StateChange: closed})
	}
	f.finish(attempt.TxnID)
}

var keyedCases = map[string]func(*fixture){
	"only the winner's chunks reach the log": func(f *fixture) {
		lost := f.begin("a")
		stale := f.stage(lost, 0, "sum", 100)
		f.crash()
		won := f.lease(lost.TxnID)
		f.refused(batch.ErrFenced, f.StageChunk(f.ctx, stale, nil))
		first := f.stage(won, 0, "sum", 2)
		outbox := f.stage(won, 1, "", 50)
		last := f.stage(won, 10, "sum", 3)
		f.stage(won, 0, "sum", 2)
		f.holds(0)
		f.commit(won, nothing)
		f.ok(f.Release(f.ctx, won, nil))
		f.crash()
		f.holds(5, first, last)
		data, err := f.ChunkData(f.ctx, outbox.ChunkID)
		f.equal([]any{string(data), err}, []any{outbox.String() + "\x00\xff", nil})
		f.finish(won.TxnID)
		f.refused(keyed.ErrNoChunk, second(f.ChunkData(f.ctx, outbox.ChunkID)))
		f.refused(keyed.ErrNoChunk, second(f.ChunkData(f.ctx, stale.ChunkID)))
		f.holds(5, first, last)
	},
	"a flush takes exactly what it names, also from a closed run": func(f *fixture) {
		attempt := f.begin("a")
		first := f.stage(attempt, 0, "sum", 2)
		last := f.stage(attempt, 1, "sum", 3)
		f.commit(attempt, nothing)
		f.ok(f.CloseRun(f.ctx, 1, false))
		first.Taken, last.Taken = 2, 1
		late := agent.State{Key: "late é", Records: 2, Due: start.Add(time.Hour), Data: []byte{0, 0xff}}
		soon := agent.State{Key: "soon", Records: 1, Due: time.Unix(0, 0).UTC(), Data: []byte("s")}
		idle := agent.State{Key: "", Due: start, Data: []byte("i")}
		f.flush(batch.StateChange{Chunks: []batch.Chunk{first, last}, Keep: []agent.State{late, soon, idle}})
		f.crash()
		f.holds(5, last)
		due := func(which keyed.Due, want ...agent.State) {
			f.Helper()
			states, err := f.DueStates(f.ctx, scope, "sum", which)
			f.equal([]any{states, err}, []any{want, nil})
		}
		due(keyed.Due{Open: true, Until: start, Limit: 9}, soon)
		due(keyed.Due{Open: true, Until: late.Due, Skip: 1, Limit: 9}, late)
		due(keyed.Due{Until: late.Due, Limit: 9}, idle)
		for text, want := range map[string][]string{"e é": {late.Key}, "soon": {soon.Key}, "s*n": nil, "s_on": nil, "SOON": nil} {
			keys, err := f.Keys(f.ctx, scope, "sum", text)
			f.equal([]any{keys, err}, []any{want, nil})
		}

		last.Taken, soon.Records = 3, 0
		f.flush(batch.StateChange{Chunks: []batch.Chunk{last}, Keep: []agent.State{soon}, Drop: []string{late.Key}})
		f.holds(0)
		due(keyed.Due{Until: start, Limit: 1}, soon)
		states, err := f.States(f.ctx, scope, "sum", []string{late.Key, "soon"})
		f.equal([]any{states, err}, []any{[]agent.State{soon}, nil})
	},
	"what is buffered is state": func(f *fixture) {
		f.ok(f.DeclareState(f.ctx, scope, map[string]string{"sum": "sums"}, false))
		attempt := f.begin("a")
		f.stage(attempt, 0, "sum", 1)
		f.commit(attempt, nothing)
		f.equal(f.DeclareState(f.ctx, scope, nil, false), error(&ledger.StateChangeError{Agent: "sum", Was: "sums"}))
	},
	"each series has its own numbers, and is state": func(f *fixture) {
		f.ok(f.DeclareState(f.ctx, scope, map[string]string{"write": "partners"}, false))
		var effects batch.Effects
		for _, series := range []string{"a", "b", "a", ""} {
			effects.Staged = append(effects.Staged, batch.Staged{Agent: "write", Staged: agent.Staged{Numbered: true, Series: series}})
		}
		var numbers []int64
		for _, staged := range f.commit(f.begin("a"), effects).Effects.Staged {
			numbers = append(numbers, staged.Sequence)
		}
		f.equal(numbers, []int64{1, 1, 2, 1})
		f.equal(f.DeclareState(f.ctx, scope, nil, false), error(&ledger.StateChangeError{Agent: "write", Was: "partners"}))
	},
	"a sequence goes on after a given number, and never back": func(f *fixture) {
		var effects batch.Effects
		for _, after := range []int64{4710, 4710, 0, 999_999_999_999_990} {
			effects.Staged = append(effects.Staged, batch.Staged{Agent: "write", Staged: agent.Staged{Numbered: true, After: after}})
		}
		var numbers []int64
		for _, staged := range f.commit(f.begin("a"), effects).Effects.Staged {
			numbers = append(numbers, staged.Sequence)
		}
		f.equal(numbers, []int64{4711, 4712, 4713, 999_999_999_999_991})
	},
	"an only sequence is state": func(f *fixture) {
		f.ok(f.DeclareState(f.ctx, scope, map[string]string{"write": "files"}, false))
		f.commit(f.begin("a"), batch.Effects{Staged: []batch.Staged{{Agent: "write", Staged: agent.Staged{Numbered: true}}}})
		f.equal(f.DeclareState(f.ctx, scope, nil, false), error(&ledger.StateChangeError{Agent: "write", Was: "files"}))
	},
	"a scope moves with its marks, keys and records": func(f *fixture) {
		const renamed = batch.Scope("voice@default")
		meanings := map[string]string{collector: "files", "dedupe": "id", "sum": "sums"}
		f.ok(f.DeclareState(f.ctx, scope, meanings, false))
		attempt := f.begin("a")
		f.stage(attempt, 0, "sum", 2)
		f.verdicts(attempt, 1)
		f.finish(f.commit(attempt, nothing).Attempt.TxnID)
		f.flush(batch.StateChange{Keep: []agent.State{{Key: "open", Records: 3, Due: start, Data: []byte("s")}}})
		marks := f.marks(collector)
		for range 2 {
			f.ok(f.MoveScope(f.ctx, scope, renamed))
		}
		f.holds(0)
		f.equal(len(f.marks(collector)), 0)
		f.equal(f.verdicts(f.begin("b"), 1), "new")

		moved, err := f.Marks(f.ctx, renamed, collector)
		held, heldErr := f.Counts(f.ctx, renamed, "")
		chunks, chunksErr := f.Chunks(f.ctx, renamed, "sum", 9)
		f.equal([]any{moved, held["sum"], chunks[0].Scope, errors.Join(err, heldErr, chunksErr)}, []any{marks, int64(5), renamed, nil})
		claim := claimOn("c")
		claim.Scope = renamed
		txn, err := f.claimOne(f.ctx, claim, nil)
		f.ok(err)
		f.equal(f.verdicts(f.lease(txn.Attempt.TxnID), 1, 2), "seen new")
		delete(meanings, "sum")
		f.equal(f.DeclareState(f.ctx, renamed, meanings, false), error(&ledger.StateChangeError{Agent: "sum", Was: "sums"}))
	},
	"logs are counted by the start of their names, and deferred records move with their scope": func(f *fixture) {
		attempt := f.begin("a")
		f.stage(attempt, 0, "sum", 2)
		f.stage(attempt, 1, keyed.DeferredLog(7).Name, 3)
		f.stage(attempt, 2, batch.Inbox, 4)
		f.finish(f.commit(attempt, nothing).Attempt.TxnID)
		f.ok(f.DeclareState(f.ctx, scope, map[string]string{"sum": "sums"}, false))
		f.ok(f.MoveScope(f.ctx, scope, "voice@default"))
		deferred, err := keyed.Deferred(f.ctx, f, "voice@default")
		f.equal([]any{deferred, err}, []any{map[int64]int64{7: 3}, nil})
		buffered, err := keyed.Buffered(f.ctx, f, "voice@default")
		f.equal([]any{buffered, err}, []any{map[string]int64{"sum": 2, batch.Inbox: 4}, nil})
	},
	"requests leave no mark, and their remarks can be read": func(f *fixture) {
		claim := claimOn("a")
		remarks := []agent.Remark{{Offset: 7, Kind: agent.Rejected, Code: "NO", Text: "no"}}
		claim.Kind = batch.KindRequests
		txn, err := f.claimOne(f.ctx, claim, nil)
		f.ok(err)
		f.commit(f.lease(txn.Attempt.TxnID), batch.Effects{Remarks: remarks})
		f.equal([]any{len(f.marks(collector)), f.batch(txn.Attempt.TxnID).Effects.Remarks}, []any{0, remarks})
	},
	"requests with an identity leave their note": func(f *fixture) {
		claim := claimOn("a")
		claim.Kind = batch.KindRequests
		claim.Source.Identity = "one try"
		txn, err := f.claimOne(f.ctx, claim, nil)
		f.ok(err)
		f.commit(f.lease(txn.Attempt.TxnID), batch.Effects{})
		f.equal(f.marks(collector)[0].Note, claim.Source.Note)
	},
}
