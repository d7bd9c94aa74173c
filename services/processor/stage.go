package processor

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/balance"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/telemetry"
	"github.com/weir/weir/internal/trail"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// maxDeaths is how often a batch may kill its process at the same block.
const maxDeaths = 3

// pagesInFlight of a trail are sent while the batch goes on, so that a slow write does not hold it up.
const pagesInFlight = 4

// stage runs the batch, and returns what there is to commit once all of it is durable.
func (a *attempt) stage(ctx context.Context) (ledger.Effects, error) {
	// A slow source keeps the lease for as long as it yields bytes. A refusal comes again at the next block.
	a.in.progress = func() { _ = a.progress(ctx, sameBlock) }
	if err := a.in.open(ctx); err != nil {
		return ledger.Effects{}, err
	}
	a.firstLine = a.in.stream.Line()
	result, err := a.execute(ctx)
	if a.in.err != nil { // the source could not be read, which says nothing of its content
		err = a.in.err
	}
	if err == nil {
		err = a.flush(ctx)
	}
	if err != nil {
		return ledger.Effects{}, err
	}
	a.in.resume = result.Resume
	exhausted := a.in.stream.Exhausted()
	effects := ledger.Effects{
		Position: a.in.stream.Position(result.Resume), Done: exhausted, Continue: result.Hinted && !exhausted,
		Balance: result.Balance, Staged: result.Staged, Tables: a.batch.Tables, AbortAfter: a.run.Workflow.OnCancel.AbortAfter,
		Version: a.run.Version, Warned: a.warned, Empty: result.NoRecords && a.batch.Source.From.Offset == 0,
		Remarks: result.Remarks, Closed: result.Closed, Trail: result.Trail,
	}
	if closing := a.batch.Closing; closing != nil {
		if effects.Done = true; effects.Closed.Chunks == nil {
			effects.Closed.Chunks = takeWhole(closing.Chunks)
		}
	}
	if result.Cancelled == nil && !result.Hinted && a.in.stream.Err() != nil {
		result.Cancelled = &engine.Cancellation{Agent: a.collector(), Reason: a.in.stream.Err().Error()}
	}
	if result.Cancelled != nil {
		return a.stageCancelled(ctx, result, effects)
	}
	return effects, nil
}

func takeWhole(chunks []ledger.Chunk) []ledger.Chunk {
	chunks = slices.Clone(chunks)
	for i := range chunks {
		chunks[i].Taken = chunks[i].Records
	}
	return chunks
}

// collector returns the agent whose bytes or chunks the batch holds, or "" if it holds ECS entries.
func (a *attempt) collector() string {
	switch {
	case a.batch.Replay != nil:
		return a.batch.Replay.Collector
	case a.batch.Closing != nil:
		return a.batch.Source.Key
	}
	return a.batch.Collector
}

func (a *attempt) execute(ctx context.Context) (engine.Result, error) {
	job := engine.Job{
		Attempt: a.batch.Attempt, Host: host{a, ctx}, Debug: a.run.Debugging(ctx), Distributed: a.Distributed,
		Collector: a.collector(), Deferred: a.batch.Replay != nil && a.batch.Replay.Deferred,
		Source: a.batch.Source, Input: a.in.stream, Resume: a.in.resume,
		Closing: a.batch.Closing, Requests: a.batch.Requests, Now: a.batch.At,
	}
	if a.batch.Cancel != "" {
		return a.pipeline.Cancel(ctx, job, a.batch.Cancel)
	}
	if deaths := a.batch.Deaths; deaths.InBlock >= maxDeaths {
		return a.pipeline.Cancel(ctx, job, fmt.Sprintf("the process died %d times on the records after byte %d",
			deaths.InBlock, (deaths.Block-1)*blockSize))
	}
	a.executing.Add(1)
	defer a.executing.Add(-1)
	if a.batch.Deaths.Total == 0 { // or else a death must be put down to the right block
		cores := int64(runtime.GOMAXPROCS(0))
		job.CoreIdle = func() bool { return a.executing.Load() < cores }
	}
	var pages errgroup.Group
	pages.SetLimit(pagesInFlight)
	job.Trail = func(page trail.Page) {
		message := bus.EventMessage{Attempt: job.Attempt, Trail: &page}
		pages.Go(func() error { return a.Bus.Events.Send(ctx, message) })
	}
	rate, started := a.pipeline.Run, time.Now()
	if a.batch.Corrects != 0 {
		rate = a.correct
	}
	result, err := rate(ctx, job)
	err = errors.Join(err, pages.Wait())
	for _, line := range result.Balance.Agents {
		telemetry.Agent(ctx, line.Agent, started, result.Busy[line.Agent], line.Balance)
	}
	return result, err
}

// stageCancelled discards the attempt, and in a new one stages only the batch's bytes.
func (a *attempt) stageCancelled(ctx context.Context, result engine.Result, effects ledger.Effects) (ledger.Effects, error) {
	cause := result.Cancelled
	if a.batch.Closing != nil && a.collector() != ledger.Inbox {
		return effects, fmt.Errorf("what %s holds cannot go to ECS as a batch, and stays: %w", a.collector(), cause)
	}
	if a.batch.Corrects != 0 {
		return effects, fmt.Errorf("a correction cannot go to ECS, so nothing of it is delivered: %w", cause)
	}
	if a.run.Workflow.OnCancel.Abort && a.batch.Cancel == "" {
		aborted := agent.Fatal(fmt.Errorf("aborted, as on_cancel says, and the source stays: %w", cause))
		for _, event := range result.Told { // no commit will show them
			aborted = errors.Join(aborted, a.run.Announce(ctx, a.Bus, event))
		}
		return effects, aborted
	}
	// Between the two attempts, the collector must not take the batch for dropped.
	if err := a.Ledger.KeepShipment(ctx, a.batch.Attempt.TxnID, true); err != nil {
		return effects, err
	}
	if err := a.release(ctx, nil); err != nil {
		return effects, err
	}
	claim := a.batch.Claim
	if err := a.lease(ctx, a.batch.Attempt.TxnID); err != nil {
		return effects, err
	}
	if !reflect.DeepEqual(a.batch.Claim, claim) { // it was claimed anew between the two, perhaps with more bytes
		return effects, ledger.ErrStale
	}
	source := a.batch.Source
	if a.in.stream.Err() != nil {
		// None of a damaged file counts as read, so a sound one can take its place.
		effects.Position, effects.Done = source.From, true
	}
	effects.Staged, effects.Remarks, effects.Trail, effects.Continue, effects.Cancelled = nil, nil, nil, false, cause.Error()
	// Its records are not counted in, unless an earlier batch did that and deferred them.
	resumed := effects.Balance.Total.Resumed
	effects.Balance = balance.Sheet{Total: balance.Balance{Resumed: resumed, Errors: resumed}}

	content, err := a.in.between(ctx, source.From, effects.Position)
	if err != nil {
		return effects, err
	}
	defer content.Close()
	err = host{a, ctx}.Keep(store.Entry{
		Kind: store.KindBatch, Agent: cause.Agent, Errors: []udr.ErrorCode{{Code: "CANCELLED", Message: cause.Reason}},
		Source: source.Name, Line: a.firstLine, Offset: source.From.Offset,
		Batch: &store.Cancelled{Collector: a.collector(), From: source.From, Compression: source.Compression},
	}, content)
	if err == nil {
		for _, event := range result.Told {
			a.Tell(event)
		}
		a.Tell(store.Event{Type: store.TypeBatch, Level: store.Warning, Agent: cause.Agent, Message: source.Name + " went to ECS whole: " + cause.Reason})
		err = a.flush(ctx)
	}
	return effects, err
}
