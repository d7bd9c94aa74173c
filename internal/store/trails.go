package store

import (
	"context"

	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/pkg/agent"
)

// Trails keeps what became of each record. [Events.FinaliseEvents] drops the pages of the
// attempts that lost.
type Trails interface {
	// StageTrail keeps a page of an attempt's trail.
	StageTrail(ctx context.Context, attempt agent.Attempt, page trail.Page) error
	// TrailPage returns the notes of a page, or ErrNotFound.
	TrailPage(ctx context.Context, id PageID) ([]byte, error)
	// FindTrails returns the pages that may hold a trace key, of the batches that match, in order.
	FindTrails(ctx context.Context, filter AuditFilter, key uint64) ([]PageID, error)
}

// PageID names a page of a trail.
type PageID struct {
	agent.Attempt
	Page int
}
