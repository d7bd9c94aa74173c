package ledger

import (
	"context"
	"errors"
	"fmt"
)

// Binding is a store that remembers its ledger.
type Binding interface {
	LedgerSeen(ctx context.Context) (id string, lastTxnID int64, _ error)
	BindLedger(ctx context.Context, id string) error
}

// Check refuses a ledger that is not the one that the store has seen, or is behind it. Going on
// would deliver records a second time.
func Check(ctx context.Context, ldg Scopes, store Binding) error {
	is, err := ldg.Identity(ctx)
	if err == nil && is.LastTxnID%TxnIDSpan == 0 {
		err = store.BindLedger(ctx, is.ID)
	}
	if err != nil {
		return err
	}
	// Other services may be at work, so the ledger is asked last.
	var seen Identity
	if seen.ID, seen.LastTxnID, err = store.LedgerSeen(ctx); err == nil {
		is, err = ldg.Identity(ctx)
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
