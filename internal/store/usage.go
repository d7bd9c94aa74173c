package store

import (
	"context"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/pkg/agent"
)

// Usage keeps the copy of what was delivered: the pages of recent batches, and a list of the files
// into which older ones have been compacted. Each row is in exactly one page or file at any moment.
type Usage interface {
	// StageUsage keeps a page of an attempt, unless its batch has been audited. [Events.FinaliseEvents]
	// drops those of the attempts that lost, and of a cancelled batch.
	StageUsage(ctx context.Context, attempt agent.Attempt, page usage.Page) error
	// UsageParts returns the files, and then the pages of the batches that have been audited, in order.
	UsageParts(ctx context.Context, place Place) ([]UsagePart, error)
	// UsagePage returns the data of a page, or ErrNotFound.
	UsagePage(ctx context.Context, id PageID) ([]byte, error)
	// ReserveUsageFile notes a file that is about to be written, so that it can be swept after a crash.
	ReserveUsageFile(ctx context.Context, file UsagePart) error
	// ReplaceUsage puts reserved files in the place of some parts, all at once. It returns
	// ErrNotFound if any of either has gone.
	ReplaceUsage(ctx context.Context, old, files []UsagePart) error
	// SweepUsage gives up all reservations, and has remove delete those files and the ones that have been replaced.
	// Only then is reveal given each file that has taken the place of others, until it has succeeded.
	SweepUsage(ctx context.Context, remove, reveal func(UsageFile) error) error
}

// UsagePart is a page or a file.
type UsagePart struct {
	Scope batch.Scope  `json:"-"`
	Shape *usage.Shape `json:"-"`
	usage.Summary
	// Committed is when the last of its batches did.
	Committed time.Time `json:"committed,omitzero"`
	// Page is zero for a file.
	Page PageID    `json:"-"`
	File UsageFile `json:"file,omitzero"`
}

// UsageFile is a Parquet file with the rows of one day.
type UsageFile struct {
	ID string `json:"id"`
	// Path is on the server of Connection, if that is set. Otherwise it is absolute, or else within the data folder.
	Connection string `json:"connection,omitempty"`
	Path       string `json:"path"`
	// Day is a date in UTC, or empty for rows that have no time.
	Day string `json:"day"`
	// Its batches are from FirstTxn to LastTxn.
	FirstTxn int64 `json:"first_txn"`
	LastTxn  int64 `json:"last_txn"`
}
