package store

import (
	"context"
	"iter"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/pkg/agent"
)

// Events keeps what happened.
type Events interface {
	// StageEvents keeps events of an attempt. Those of the zero attempt belong to no
	// batch, and are shown at once.
	StageEvents(ctx context.Context, attempt agent.Attempt, events []batch.Event) error
	// FinaliseEvents shows the events of the attempt that committed, and drops those of the batch's
	// other attempts. Attempt number 0 means that none committed. It also shows more events, and adds the
	// batch's audit, if any.
	FinaliseEvents(ctx context.Context, winner agent.Attempt, audit *batch.Audit, more ...batch.Event) error

	// Events yields the events that match, in the order in which they were shown. None is
	// ever shown before one that has been yielded.
	Events(ctx context.Context, filter EventFilter) iter.Seq2[batch.Event, error]
	// LastEvent returns the Place of the newest event, or 0.
	LastEvent(ctx context.Context) (int64, error)
	// Audits yields the audits that match, by TxnID.
	Audits(ctx context.Context, filter AuditFilter) iter.Seq2[batch.Audit, error]
	// CountAudits returns how many audits each [Bucket] holds, and reads none of them.
	CountAudits(ctx context.Context) (map[Bucket]int, error)
	// AuditsIn yields the audits of a bucket, without their Outcomes.
	AuditsIn(ctx context.Context, bucket Bucket) iter.Seq2[batch.Audit, error]
}

// EventFilter chooses events. A zero field matches all.
type EventFilter struct {
	Place
	Span
	Types []string
	// Level is the lowest that matches.
	Level batch.Level
	Page
}

// Bucket stands for the TxnIDs that give it when divided by BucketSize. An audit never changes,
// so sums over a bucket hold for as long as its count does.
type Bucket int64

// BucketSize is the most audits in a [Bucket].
const BucketSize = 512

// AuditFilter chooses audits. A zero field matches all.
type AuditFilter struct {
	Place
	Span
	TxnIDs []int64
	// Corrects chooses the corrections of a batch.
	Corrects int64
	// Bare leaves out all but each audit's TxnID, Scope, Committed and Outcomes, which is far quicker.
	Bare bool
	Page
}

// Trails keeps what became of each record. [Events.FinaliseEvents] drops the pages of the
// attempts that lost.
type Trails interface {
	// StageTrail keeps a page of an attempt's trail.
	StageTrail(ctx context.Context, attempt agent.Attempt, page trail.Page) error
	// TrailPage returns the notes of a page, or ErrNotFound or ErrLost.
	TrailPage(ctx context.Context, id PageID) ([]byte, error)
	// FindTrails returns the pages that may hold a trace key, of the batches that match, in order.
	FindTrails(ctx context.Context, filter AuditFilter, key uint64) ([]PageID, error)
}

// PageID names a page of a trail.
type PageID struct {
	agent.Attempt
	Page int
}
