package ledgertest

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

func (f *fixture) hold(attempt agent.Attempt, part int, holder string, records int64) batch.Chunk {
	f.Helper()
	chunk := batch.Chunk{ChunkID: batch.ChunkID{Attempt: attempt, Index: part}, Scope: scope, Agent: holder, Records: records, Time: start}
	f.ok(f.StageChunk(f.ctx, chunk, []byte(chunk.String()+"\x00\xff")))
	return chunk
}

func (f *fixture) holds(records int64, log ...batch.Chunk) {
	f.Helper()
	chunks, err := f.Chunks(f.ctx, scope, "sum", 10)
	held, heldErr := f.Counts(f.ctx, scope)
	f.equal([]any{chunks, held["sum"], len(held) > 0, errors.Join(err, heldErr)}, []any{log, records, records > 0, nil})
}

// close commits a closing batch of the agent "sum".
func (f *fixture) close(closed batch.StateChange) {
	f.Helper()
	var seen *agent.Mark
	if marks := f.marks(batch.KindFlush.Collector()); len(marks) > 0 {
		seen = &marks[0]
	}
	txn, err := f.Claim(f.ctx, batch.Part{Scope: scope, Run: 1, Kind: batch.KindFlush, Collector: batch.KindFlush.Collector(), Source: agent.Source{Key: "sum"}, Flush: new(batch.Flush)}, seen)
	f.ok(err)
	attempt := f.lease(txn.Attempt.TxnID)
	for range 2 {
		f.commit(attempt, batch.Effects{StateChange: closed})
	}
	f.finish(attempt.TxnID)
}

var holdCases = map[string]func(*fixture){
	"only the winner's chunks reach the log": func(f *fixture) {
		lost := f.begin("a")
		stale := f.hold(lost, 0, "sum", 100)
		f.crash()
		won := f.lease(lost.TxnID)
		f.refused(batch.ErrFenced, f.StageChunk(f.ctx, stale, nil))
		first := f.hold(won, 0, "sum", 2)
		outbox := f.hold(won, 1, "", 50)
		last := f.hold(won, 10, "sum", 3)
		f.hold(won, 0, "sum", 2)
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
	"a closing takes exactly what it names, also from a closed run": func(f *fixture) {
		attempt := f.begin("a")
		first := f.hold(attempt, 0, "sum", 2)
		last := f.hold(attempt, 1, "sum", 3)
		f.commit(attempt, nothing)
		f.ok(f.CloseRun(f.ctx, 1, false))
		first.Taken, last.Taken = 2, 1
		late := agent.State{Key: "late é", Records: 2, Due: start.Add(time.Hour), Data: []byte{0, 0xff}}
		soon := agent.State{Key: "soon", Records: 1, Due: time.Unix(0, 0).UTC(), Data: []byte("s")}
		idle := agent.State{Key: "", Due: start, Data: []byte("i")}
		f.close(batch.StateChange{Chunks: []batch.Chunk{first, last}, Keep: []agent.State{late, soon, idle}})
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

		last.Taken, soon.Records = 3, 0
		f.close(batch.StateChange{Chunks: []batch.Chunk{last}, Keep: []agent.State{soon}, Drop: []string{late.Key}})
		f.holds(0)
		due(keyed.Due{Until: start, Limit: 1}, soon)
		states, err := f.States(f.ctx, scope, "sum", []string{late.Key, "soon"})
		f.equal([]any{states, err}, []any{[]agent.State{soon}, nil})
	},
	"what is held is state": func(f *fixture) {
		f.ok(f.DeclareState(f.ctx, scope, map[string]string{"sum": "sums"}, false))
		attempt := f.begin("a")
		f.hold(attempt, 0, "sum", 1)
		f.commit(attempt, nothing)
		f.equal(f.DeclareState(f.ctx, scope, nil, false), error(&ledger.StateChangeError{Agent: "sum", Was: "sums"}))
	},
	"a scope moves with its marks, keys and records": func(f *fixture) {
		const renamed = batch.Scope("voice@default")
		meanings := map[string]string{collector: "files", "dedupe": "id", "sum": "sums"}
		f.ok(f.DeclareState(f.ctx, scope, meanings, false))
		attempt := f.begin("a")
		f.hold(attempt, 0, "sum", 2)
		f.verdicts(attempt, 1)
		f.finish(f.commit(attempt, nothing).Attempt.TxnID)
		f.close(batch.StateChange{Keep: []agent.State{{Key: "open", Records: 3, Due: start, Data: []byte("s")}}})
		marks := f.marks(collector)
		for range 2 {
			f.ok(f.MoveScope(f.ctx, scope, renamed))
		}
		f.holds(0)
		f.equal(len(f.marks(collector)), 0)
		f.equal(f.verdicts(f.begin("b"), 1), "new")

		moved, err := f.Marks(f.ctx, renamed, collector)
		held, heldErr := f.Counts(f.ctx, renamed)
		chunks, chunksErr := f.Chunks(f.ctx, renamed, "sum", 9)
		f.equal([]any{moved, held["sum"], chunks[0].Scope, errors.Join(err, heldErr, chunksErr)}, []any{marks, int64(5), renamed, nil})
		claim := claimOn("c")
		claim.Scope = renamed
		txn, err := f.Claim(f.ctx, claim, nil)
		f.ok(err)
		f.equal(f.verdicts(f.lease(txn.Attempt.TxnID), 1, 2), "seen new")
		delete(meanings, "sum")
		f.equal(f.DeclareState(f.ctx, renamed, meanings, false), error(&ledger.StateChangeError{Agent: "sum", Was: "sums"}))
	},
	"requests leave no mark, and their remarks can be read": func(f *fixture) {
		claim := claimOn("a")
		remarks := []agent.Remark{{Offset: 7, Kind: agent.Rejected, Code: "NO", Text: "no"}}
		claim.Kind = batch.KindRequests
		txn, err := f.Claim(f.ctx, claim, nil)
		f.ok(err)
		f.commit(f.lease(txn.Attempt.TxnID), batch.Effects{Remarks: remarks})
		f.equal([]any{len(f.marks(collector)), f.batch(txn.Attempt.TxnID).Effects.Remarks}, []any{0, remarks})
	},
}
