package processor

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// stageCancelled discards the attempt, and in a new one stages only the batch's bytes.
func (a *attempt) stageCancelled(ctx context.Context, result engine.Result) error {
	effects := &a.effects
	cause := result.Cancelled
	if a.txn.Kind == batch.KindFlush {
		return fmt.Errorf("what %s holds cannot go to ECS as a batch, and stays: %w", a.collector(), cause)
	}
	if a.txn.Kind == batch.KindCorrection {
		return fmt.Errorf("a correction cannot go to ECS, so nothing of it is delivered: %w", cause)
	}
	if a.run.Workflow.OnCancel.Abort && a.txn.Cancel == "" {
		aborted := agent.Fatal(fmt.Errorf("aborted, as on_cancel says, and the source stays: %w", cause))
		for _, event := range result.Told { // no commit will show them
			aborted = errors.Join(aborted, a.run.Announce(ctx, a.Bus, event))
		}
		return aborted
	}
	// Between the two attempts, the collector must not take the batch for dropped.
	if err := a.Ledger.KeepShipment(ctx, a.txn.Attempt.TxnID, true); err != nil {
		return err
	}
	if err := a.release(ctx, nil); err != nil {
		return err
	}
	leased, err := a.Ledger.Lease(ctx, a.Cache.Name, a.txn.Attempt.TxnID)
	if err != nil {
		return err
	}
	was := a.txn.Part
	a.begin(leased[0])
	if !reflect.DeepEqual(a.txn.Part, was) { // it was claimed anew between the two, perhaps with more bytes
		return ledger.ErrStale
	}
	source := a.txn.Source
	start, err := a.cancelledRange(result, effects)
	if err != nil {
		return err
	}
	effects.Staged = nil
	effects.Remarks = nil
	effects.Trail = nil
	effects.Numbers = nil
	effects.Continue = false
	effects.Cancelled = cause.Error()
	// Its records are not counted in, unless an earlier batch did that and deferred them.
	resumed := effects.Balance.Total.Resumed
	effects.Balance = batch.Sheet{Total: batch.Balance{Resumed: resumed, Errors: resumed}}

	content, err := a.in.between(ctx, source.From, effects.Position)
	if err != nil {
		return err
	}
	defer content.Close()
	err = host{a, ctx}.Keep(batch.Entry{
		Kind: batch.BatchEntry, Agent: cause.Agent, Errors: []udr.ErrorCode{{Code: "CANCELLED", Message: cause.Reason}},
		Source: source.Name, Line: a.firstLine, Offset: source.From.Offset,
		Batch: &batch.Cancelled{Collector: a.collector(), From: start, Line: cause.Line, Compression: source.Compression, Goal: a.run.Workflow.Plan.Goal(a.collector())},
	}, content)
	if err == nil {
		for _, event := range result.Told {
			a.Tell(event)
		}
		a.Tell(batch.Event{Type: batch.TypeBatch, Level: batch.Warning, Agent: cause.Agent, Message: source.Name + " went to ECS whole: " + cause.Reason})
		err = a.sendStaged(ctx)
	}
	return err
}

// cancelledRange sets how far a cancelled batch leaves its source, and returns where a replay of it starts.
func (a *attempt) cancelledRange(result engine.Result, effects *batch.Effects) (agent.Position, error) {
	start, err := stream.Amend(a.txn.Source.From, func(h *stream.History) {
		h.Overlap.Closes, h.Overlap.Refusal = "", ""
		h.Columns = a.in.stream.Columns()
	})
	if err != nil {
		return start, err
	}
	damaged := a.in.stream.Err() != nil
	cut := a.complete(stream.Cut{From: start, Cancelled: true, Entries: []int64{start.Offset}}, effects.Position)
	if damaged { // None of it counts as read, so a sound file can take its place.
		effects.Position, effects.Done = start, true
	}
	effects.Position, err = stream.Amend(effects.Position, func(h *stream.History) {
		if h.Cancelled == nil && !damaged {
			h.Cancelled = new(start.Offset)
		}
		if h.Cut == nil && (damaged || result.Cut != nil) {
			h.Cut = cut
		}
	})
	return start, err
}
