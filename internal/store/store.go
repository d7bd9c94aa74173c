// Package store is the seam that keeps what people look up: runs, the contents of
// ECS, events and the audit. It decides nothing; the ledger does.
//
// What an attempt stages is kept but not shown until that attempt is settled as the
// one that committed. Staging or settling the same thing again changes nothing,
// since the bus may deliver a message twice.
package store

import "errors"

// ErrNotFound means that the store has no such thing.
var ErrNotFound = errors.New("not found in the store")

// Store is all that a driver provides. Each service uses one part.
type Store interface {
	Witness
	Workflows
	Runs
	ECS
	Events
}

// Page is a part of a list. The zero Page is all of it.
type Page struct {
	// After is the number of the last thing on the page before.
	After int64
	Limit int
}
