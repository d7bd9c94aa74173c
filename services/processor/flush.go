package processor

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
)

// takeState makes the state that is due the source of a flush. The lease keeps all others from changing it.
func (a *attempt) takeState(ctx context.Context) (err error) {
	flusher := keyed.Flusher{From: a.State, Scope: a.txn.Scope, Flush: *a.txn.Flush}
	if flusher.Log, err = a.logOfFlush(); err != nil {
		return err
	}
	if a.intake, err = flusher.Choose(ctx); err != nil {
		return err
	}
	if a.intake.IsEmpty() {
		a.in.err = fmt.Errorf("another batch has flushed the records: %w", fs.ErrNotExist)
		return a.in.err
	}
	a.in.read = func(int64) {} // nobody has announced these bytes
	a.in.shipment.Source.Size = a.intake.Size()
	a.in.isPlain = !a.intake.IsCompressed()
	a.in.shipment.Open = func(ctx context.Context) (io.ReadCloser, error) {
		return io.NopCloser(flusher.Open(ctx, a.intake)), nil
	}
	return nil
}

func (a *attempt) logOfFlush() (keyed.Log, error) {
	name := a.txn.Source.Key
	if a.txn.Kind == batch.KindDeferred {
		return keyed.Log{Name: name}, nil
	}
	for _, log := range a.run.Workflow.Plan.Logs() {
		if log.Name == name {
			return log, nil
		}
	}
	return keyed.Log{}, fmt.Errorf("the workflow no longer takes the records of %s", name)
}

// completeFlush has the commit remove what the flush took, and tell the scheduler whether to go on.
func (a *attempt) completeFlush(unfinished bool) {
	effects := &a.effects
	effects.Done = true
	if effects.StateChange.Chunks == nil {
		effects.StateChange.Chunks = slices.Clone(a.intake.Chunks)
		for i, chunk := range a.intake.Chunks {
			effects.StateChange.Chunks[i].Taken = chunk.Records
		}
	}
	// To a flush of everything, an aggregate that has failed is still due.
	isStuck := a.txn.Flush.All && len(a.intake.Chunks) == 0 && effects.Warned && effects.Balance.Total.Created == 0
	effects.More = a.intake.More && !isStuck || unfinished
}
