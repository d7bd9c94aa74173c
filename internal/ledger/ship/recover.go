package ship

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Recover deals with the origin's batches whose collector has gone. It finishes those
// that have committed, and returns those that are open, also beside an error.
func (c Courier) Recover(ctx context.Context) (open []ledger.Batch, failures error) {
	batches, err := c.Ledger.Batches(ctx, c.Run.Scope)
	if err != nil {
		return nil, err
	}
	for _, batch := range batches {
		if batch.Claimed || batch.Held || c.Origin.Carried != batch.Carried() {
			continue
		}
		inherited, err := c.Run.Inherits(ctx, batch.Run)
		if inherited && batch.State == ledger.Open {
			open = append(open, batch)
		} else if inherited && !retry.IsTransient(failures) { // the others would wait for the same server
			err = c.adopt(ctx, batch.Attempt.TxnID)
		}
		if !errors.Is(contested(err), ErrContested) {
			failures = errors.Join(failures, err)
		}
	}
	return open, failures
}

func (c Courier) adopt(ctx context.Context, txnID int64) error {
	_, err := c.Ledger.Reclaim(ctx, txnID)
	if err == nil {
		_, err = c.see(ctx, &tracking{Courier: c, txnID: txnID, committed: true})
	}
	return err
}

// Abandon gives up an open batch, unless someone has taken it up, and reports whether it did.
func (c Courier) Abandon(ctx context.Context, batch ledger.Batch) (bool, error) {
	txnID := batch.Attempt.TxnID
	batch, err := c.Ledger.Reclaim(ctx, txnID)
	if err == nil {
		if err = c.forget(ctx, batch); err != nil {
			_ = c.Ledger.KeepClaim(ctx, txnID, false) // or else it runs out
		}
	}
	if errors.Is(contested(err), ErrContested) {
		return false, nil
	}
	return err == nil, err
}

func (c Courier) forget(ctx context.Context, batch ledger.Batch) error {
	txnID := batch.Attempt.TxnID
	if batch.State != ledger.Open || batch.Waiting {
		return ledger.ErrBusy
	}
	if batch.Attempt.Number > 0 { // the reclaim has ended the last of them
		if err := c.send(ctx, bus.Shipment{TxnID: txnID, Run: c.Run.ID, Restarts: c.Run.Restarts, Lost: batch.Attempt.Number}); err != nil {
			return err
		}
	}
	if err := c.Ledger.Forget(ctx, txnID); err != nil {
		return err
	}
	return c.Bus.ECS.Send(ctx, bus.ECSMessage{Attempt: agent.Attempt{TxnID: txnID}, Settle: new(bus.Settlement)})
}
