// Package store is the seam that keeps what people look up: runs, the contents of
// ECS, events and the audit. It decides nothing; the ledger does.
//
// What an attempt stages is kept but not shown until that attempt is finalised as the
// one that committed. Staging or finalising the same thing again changes nothing,
// since the bus may deliver a message twice.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/batch"
)

// ErrNotFound means that the store has no such thing.
var ErrNotFound = errors.New("not found in the store")

// ErrLost follows the path of a data folder's file.
var ErrLost = errors.New("is damaged or gone; put back the file or a backup, or else run weir restore --accept-lost-files")

// Store is all that a driver provides. Each service uses one part.
type Store interface {
	LedgerBinding
	Workflows
	Runs
	ECS
	Events
	Trails
	Usage
	Documents
	Upkeep
	Rewriter
}

// Page is a part of a list. The zero Page is all of it.
type Page struct {
	// After is the number of the last thing on the page before.
	After int64
	Limit int
	// Newest turns the list round, so that After is above all that the page holds.
	Newest bool
}

// Place chooses things by where they come from. A zero field matches all.
type Place struct {
	Workflow string  `json:"workflow,omitempty"`
	Context  string  `json:"context,omitempty"`
	Runs     []int64 `json:"runs,omitempty"`
}

// PlaceOf returns the place of a scope, or of some runs in it.
func PlaceOf(scope batch.Scope, runs ...int64) Place {
	return Place{scope.Workflow(), scope.Context(), runs}
}

// Span is the time from From until just before To. A zero end is open.
type Span struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// LedgerBinding remembers the ledger that the store belongs to.
type LedgerBinding interface {
	// LedgerSeen returns its ID, and the highest TxnID in the audit. They are zero in
	// a new store.
	LedgerSeen(ctx context.Context) (id string, lastTxnID int64, _ error)
	// BindLedger records the ledger's ID, unless the store has one.
	BindLedger(ctx context.Context, id string) error
}

// Upkeep keeps the store from growing without end.
type Upkeep interface {
	// Prune removes what is older than the cutoffs, and nothing that is open or that
	// something which stays refers to. With dry it only counts.
	Prune(ctx context.Context, before Cutoffs, dry bool) (Pruned, error)
	// Size returns the bytes that the store takes on disk.
	Size(ctx context.Context) (int64, error)
}

// Cutoffs holds the times before which things are no longer kept.
type Cutoffs struct {
	Events, ClosedEntries, Trails, Audits time.Time
	// Runs applies to versions and their files too.
	Runs time.Time
	// Pinned holds the versions that must stay, as NAME@NUMBER.
	Pinned []string
}

// Pruned is what a Prune has removed.
type Pruned struct {
	Events, Entries, Trails, Audits, Versions, Files int64
	Runs                                             []int64
}
