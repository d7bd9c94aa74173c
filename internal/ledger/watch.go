package ledger

import "github.com/weir/weir/internal/batch"

// Notifier is a ledger that tells of the steps that other processes take. A notice can be lost, so a waiter still polls, slowly.
type Notifier interface {
	// WatchTxn tells when a processor takes a part's bytes or lets go of them, and when the part commits, is published or is forgotten.
	WatchTxn(txnID int64) Watch
	// WatchQueue tells when a scope's queue may have room.
	WatchQueue(scope batch.Scope) Watch
}

// Watch tells of the changes that come after it was made.
type Watch interface {
	// Changed has one value ready after any number of changes.
	Changed() <-chan struct{}
	// IsLive reports whether notices can be expected.
	IsLive() bool
	Close()
}
