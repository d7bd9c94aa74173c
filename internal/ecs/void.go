package ecs

import (
	"context"
	"errors"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Ledger is the part of the ledger in which a replay is voided.
type Ledger interface {
	ledger.Claims
	ledger.Attempts
	Marks(ctx context.Context, scope batch.Scope, collector string) ([]agent.Mark, error)
}

// void commits an empty batch for a replay's key. After that no copy of its bytes can
// commit, so its entries can be let go.
func (ed *Editor) void(ctx context.Context, scope batch.Scope, key string, why purpose) error {
	unfinished := refusal.Conflict("some of the entries are part of a replay that has not finished; wait for it, or run it again whole")
	txns, err := ed.Ledger.Txns(ctx, scope)
	if i := slices.IndexFunc(txns, func(b ledger.Txn) bool { return b.Source.Key == key }); i >= 0 && why == toReplay && txns[i].Claimed {
		return nil // its own replay is sending them
	} else if i >= 0 {
		return unfinished
	}
	if err == nil && why == toPreview {
		marks, err := ed.Ledger.Marks(ctx, scope, batch.KindReplay.Collector())
		if slices.ContainsFunc(marks, func(m agent.Mark) bool { return m.Key == key }) { // which would refuse the claim
			return unfinished
		}
		return err
	}
	var txn ledger.Txn
	if err == nil {
		txn, err = ed.Ledger.Claim(ctx, batch.Part{
			Scope: scope, Kind: batch.KindReplay, Collector: batch.KindReplay.Collector(), Source: agent.Source{Key: key, Name: "void"}, Replay: &batch.Replay{Void: true},
		}, nil)
	}
	txnID := txn.Attempt.TxnID
	if err == nil {
		txn, err = ed.Ledger.Lease(ctx, txnID, ed.Name)
	}
	if err == nil {
		_, err = ed.Ledger.Commit(ctx, txn.Attempt, batch.Effects{Done: true})
	}
	if err == nil {
		err = ed.Store.Unbind(ctx, key)
	}
	if errors.Is(err, ledger.ErrBusy) || errors.Is(err, ledger.ErrStale) || errors.Is(err, ledger.ErrFull) {
		return unfinished
	} else if err != nil {
		return err
	}
	return errors.Join(ed.Ledger.MarkPublished(ctx, txnID), ed.Ledger.Forget(ctx, txnID))
}
