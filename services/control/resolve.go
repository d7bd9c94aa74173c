package control

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/client"
)

// resolve takes an operator's word on the first of a batch's outputs that is in doubt.
func (s *Service) resolve(ctx context.Context, txnID int64, how client.Resolution) error {
	txn, err := s.Ledger.Txn(ctx, txnID)
	if err != nil && !errors.Is(err, ledger.ErrNotFound) {
		return err
	}
	i := txn.InDoubt()
	if i < 0 {
		return missing("batch %d has no output that is in doubt; see weir audit", txnID)
	}
	was := txn.Publications[i]
	now := ledger.Publication{}
	verdict := "lost"
	if how.Received {
		now, verdict = ledger.Publication{Done: true, Delivery: was.Delivery}, "received"
	} else if txn.Effects.Staged[i].Copy == nil {
		return conflict("weir has no copy of %s; put its staged file back, and run the workflow again", was.Delivery.Location)
	}
	err = s.Ledger.SetPublication(ctx, txnID, i, was, now)
	if errors.Is(err, ledger.ErrStale) {
		return conflict("batch %d is being tried again just now; repeat this command", txnID)
	} else if err != nil {
		return err
	}
	return s.changed(ctx, about{txn.Scope, txn.Run}, "said that %s, of batch %d, was %s", was.Delivery.Location, txnID, verdict)
}
