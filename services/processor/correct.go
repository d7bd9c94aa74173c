package processor

import (
	"context"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/store"
)

// correct rates a batch again. It reads the history only now: while the ledger has this
// correction it has no other of that batch, so all earlier ones are in the audit.
func (a *attempt) correct(ctx context.Context, job engine.Job) (engine.Result, error) {
	history, err := rerate.HistoryOf(ctx, a.Roster.Store, a.batch.Corrects)
	if err != nil {
		return engine.Result{}, err
	}
	rating := rerate.Rating{History: history, Store: a.Roster.Store, Run: a.run, Open: a.in.shipment.Open}
	result, err := rating.Through(ctx, a.pipeline, job)
	for _, doubt := range result.Doubts {
		a.Tell(doubt.Event())
	}
	return result, err
}

// describeRating adds to an audit what a later re-rate needs and, if it is one, who asked for it.
func (a *attempt) describeRating(ctx context.Context, audit *store.Audit) error {
	batch := a.batch
	audit.Trail = batch.Effects.Trail
	if audit.Trail == nil || batch.Collector == ledger.Closer || batch.Requests {
		return nil
	}
	audit.Basis = &store.Basis{Turn: store.Turn{Run: batch.Run, Restarts: batch.Restarts}, At: batch.At}
	if batch.Corrects == 0 {
		b := audit.Basis
		b.Key = batch.Source.Key
		b.Bytes = a.collector()
		b.Deferred = batch.Replay != nil && batch.Replay.Deferred
		b.From, b.Growing = batch.Source.From, batch.Source.Growing || !batch.Effects.Done
		return nil
	}
	asked, err := a.Roster.Store.Run(ctx, batch.Run) // which may have left the publishing to another
	if err == nil {
		audit.Correction = &store.Correction{Of: batch.Corrects, User: asked.User, Reason: asked.Rerate.Reason}
	}
	return err
}
