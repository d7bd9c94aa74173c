package ship

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Recover deals with the origin's parts whose collector has gone. It finishes those
// that have committed, and returns those that are open, also beside an error.
func (s Shipper) Recover(ctx context.Context) (open []ledger.Txn, failures error) {
	txns, err := s.Ledger.Txns(ctx, s.own().Scope)
	if err != nil {
		return nil, err
	}
	for _, txn := range txns {
		if txn.Claimed || txn.Leased || s.Origin.Carried != txn.Kind.IsLeftover() {
			continue
		}
		inherited, err := s.Run.Inherits(ctx, txn.Run)
		if inherited && txn.State == ledger.Open {
			open = append(open, txn)
		} else if inherited && !retry.IsTransient(failures) { // the others would wait for the same server
			err = s.adopt(ctx, txn.Attempt.TxnID)
		}
		if !errors.Is(contested(err), ErrContested) {
			failures = errors.Join(failures, err)
		}
	}
	return open, failures
}

func (s Shipper) adopt(ctx context.Context, txnID int64) error {
	_, err := s.Ledger.Reclaim(ctx, txnID)
	if err == nil {
		_, err = s.see(ctx, &tracking{Shipper: s, txnID: txnID, committed: true})
	}
	return err
}

// Abandon gives up an open part, unless someone has taken it up, and reports whether it did.
func (s Shipper) Abandon(ctx context.Context, txn ledger.Txn) (bool, error) {
	txnID := txn.Attempt.TxnID
	txn, err := s.Ledger.Reclaim(ctx, txnID)
	if err == nil {
		if err = s.forget(ctx, txn); err != nil {
			_ = s.Ledger.KeepClaim(ctx, txnID, false) // or else it runs out
		}
	}
	if errors.Is(contested(err), ErrContested) {
		return false, nil
	}
	return err == nil, err
}

func (s Shipper) forget(ctx context.Context, txn ledger.Txn) error {
	txnID := txn.Attempt.TxnID
	if txn.State != ledger.Open || txn.Waiting {
		return ledger.ErrBusy
	}
	if txn.Attempt.Number > 0 { // the reclaim has ended the last of them
		own := s.own()
		if err := s.send(ctx, bus.Shipment{TxnID: txnID, Run: own.Run, Restarts: own.Restarts, Lost: txn.Attempt.Number}); err != nil {
			return err
		}
	}
	if err := s.Ledger.Forget(ctx, txnID); err != nil {
		return err
	}
	return s.ECS.Send(ctx, bus.ECSMessage{Attempt: agent.Attempt{TxnID: txnID}, Final: new(bus.Finalisation)})
}
