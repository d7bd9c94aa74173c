package processor

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/rerate"
	"github.com/weir/weir/internal/state/keyed"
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
	if audit.Trail == nil || txn.Kind == batch.KindFlush && audit.Trail.Released == nil || txn.Kind == batch.KindInbox || txn.Kind == batch.KindRequests {
		return nil
	}
	audit.Basis = &batch.Basis{Generation: batch.Generation{Run: txn.Run, Restarts: txn.Restarts}, At: txn.At}
	if txn.Kind != batch.KindCorrection {
		b := audit.Basis
		b.Key = txn.Source.Key
		b.Bytes = a.collector()
		b.Growing = txn.Source.Growing || !txn.Effects.Done
		// A re-rate may have only the text of a Parquet file's rows, from an archive.
		history, err := stream.HistoryOf(txn.Effects.Position)
		if err == nil {
			b.From, err = stream.WithColumns(txn.Source.From, history.Columns)
		}
		return err
	}
	asked, err := a.Cache.Store.Run(ctx, txn.Run) // which may have left the publishing to another
	if err == nil {
		audit.Correction = &batch.Correction{Of: txn.Corrects, User: asked.User, Reason: asked.Rerate.Reason}
	}
	return err
}

// keepReleased adds to the trail of a flush the records that it has passed on, by which those after it are corrected.
func (a *attempt) keepReleased(ctx context.Context, released engine.Released) error {
	a.noteSenders()
	a.effects.Trail.Released = &released.End
	return a.keepSource(ctx, keyed.Join(released.Chunks, func(chunk []byte) ([]byte, error) { return chunk, nil }))
}

// noteSenders notes in the trail which batches have left the chunks that this one takes.
func (a *attempt) noteSenders() {
	described := a.effects.Trail
	for _, chunk := range a.intake.Chunks {
		described.DeferredBy = append(described.DeferredBy, chunk.TxnID)
	}
	described.DeferredBy = slices.Compact(described.DeferredBy)
}

// keepSource stages further pages of the trail, for a batch that has no source to be read again.
func (a *attempt) keepSource(ctx context.Context, source io.Reader) error {
	described := a.effects.Trail
	for ; ; described.SourcePages++ {
		data := bytes.NewBuffer(make([]byte, 0, batch.PieceSize+bytes.MinRead))
		if _, err := data.ReadFrom(io.LimitReader(source, batch.PieceSize)); err != nil || data.Len() == 0 {
			return err
		}
		page := trail.Page{Number: described.Pages + described.SourcePages, Filter: trail.Filter{}, Notes: data.Bytes()}
		if err := a.Bus.Events.Send(ctx, bus.EventMessage{Attempt: a.txn.Attempt, Trail: &page}); err != nil {
			return err
		}
	}
}
