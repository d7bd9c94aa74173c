package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/ledger"
)

// Witness remembers the ledger that the store belongs to.
type Witness interface {
	// LedgerSeen returns that ledger, with the highest TxnID in the audit. It is zero in
	// a new store.
	LedgerSeen(ctx context.Context) (ledger.Identity, error)
	// BindLedger records the ledger's ID, unless the store has one.
	BindLedger(ctx context.Context, id string) error
}

// CheckLedger refuses a ledger that is not the one that the store has seen, or is
// behind it. Going on would deliver records a second time.
func CheckLedger(ctx context.Context, witness Witness, book ledger.Ledger) error {
	is, err := book.Identity(ctx)
	if err == nil && is.LastTxnID%ledger.TxnIDSpan == 0 {
		err = witness.BindLedger(ctx, is.ID)
	}
	if err != nil {
		return err
	}
	// Other services may be at work, so the ledger is asked last.
	seen, err := witness.LedgerSeen(ctx)
	if err == nil {
		is, err = book.Identity(ctx)
	}
	const remedy = "restore the ledger and the store from one backup"
	switch {
	case err != nil:
		return err
	case seen.ID == "":
		return errors.New("the ledger has batches but the store is empty, so what was in ECS is missing; " + remedy)
	case seen.ID != is.ID:
		return errors.New("the ledger has been emptied, or is not the one that the store belongs to, so records could be delivered twice; " + remedy)
	case is.LastTxnID < seen.LastTxnID:
		return fmt.Errorf("the ledger ends at batch %d but the store has seen %d, so records could be delivered twice; %s",
			is.LastTxnID, seen.LastTxnID, remedy)
	}
	return nil
}
