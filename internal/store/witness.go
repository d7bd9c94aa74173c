package store

import "context"

// Witness remembers the ledger that the store belongs to.
type Witness interface {
	// LedgerSeen returns its ID, and the highest TxnID in the audit. They are zero in
	// a new store.
	LedgerSeen(ctx context.Context) (id string, lastTxnID int64, _ error)
	// BindLedger records the ledger's ID, unless the store has one.
	BindLedger(ctx context.Context, id string) error
}
