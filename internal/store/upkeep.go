package store

import (
	"context"
	"time"
)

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
