package processor

import (
	"context"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/rerate"
)

// correct rates a batch again. It reads the history only now: while the ledger has this
// correction it has no other of that batch, so all earlier ones are in the audit.
func (a *attempt) correct(ctx context.Context, job engine.Job) (engine.Result, error) {
	history, err := rerate.HistoryOf(ctx, a.Cache.Store, a.txn.Corrects)
	if err != nil {
		return engine.Result{}, err
	}
	rating := rerate.Rating{History: history, Store: a.Cache.Store, Run: a.run, Open: a.in.shipment.Open}
	result, caveats, err := rating.Through(ctx, a.pipeline, job)
	for _, caveat := range caveats {
		a.Tell(caveat.Event())
	}
	return result, err
}

// describeRating adds to an audit what a later re-rate needs and, if it is one, who asked for it.
func (a *attempt) describeRating(ctx context.Context, audit *batch.Audit) error {
	txn := a.txn
	audit.Trail = txn.Effects.Trail
	if audit.Trail == nil || txn.Kind == batch.KindFlush || txn.Kind == batch.KindInbox || txn.Kind == batch.KindRequests {
		return nil
	}
	audit.Basis = &batch.Basis{Generation: batch.Generation{Run: txn.Run, Restarts: txn.Restarts}, At: txn.At}
	if txn.Kind != batch.KindCorrection {
		b := audit.Basis
		b.Key = txn.Source.Key
		b.Bytes = a.collector()
		b.From, b.Growing = txn.Source.From, txn.Source.Growing || !txn.Effects.Done
		return nil
	}
	asked, err := a.Cache.Store.Run(ctx, txn.Run) // which may have left the publishing to another
	if err == nil {
		audit.Correction = &batch.Correction{Of: txn.Corrects, User: asked.User, Reason: asked.Rerate.Reason}
	}
	return err
}
