package store

import (
	"context"
	"iter"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
)

// Rewriter changes what otherwise never does, so that an identifier can be erased.
type Rewriter interface {
	// RewriteTexts shows rewrite each event, change of an entry, run and document, and keeps what it returns,
	// unless someone else has changed that meanwhile.
	RewriteTexts(ctx context.Context, rewrite func(kind TextKind, text []byte) ([]byte, error)) error
	// RewriteFiles does the same for each file, which keeps its checksum. [Workflows.KeepFile] undoes that.
	RewriteFiles(ctx context.Context, rewrite func(checksum string, content []byte) ([]byte, error)) error
	// ChangeAudit changes the audit of a batch in one step, if it has one.
	ChangeAudit(ctx context.Context, txnID int64, change func(*batch.Audit) error) error

	// Contents yields each revision of each entry, open or closed.
	Contents(ctx context.Context) iter.Seq2[Content, error]
	// ReplaceContent gives an entry the description of now and, unless that has no parts, puts what was staged under
	// now.Next in the place of the content. It returns ErrNotFound if the entry has changed since it was read.
	ReplaceContent(ctx context.Context, was Content, now Revision) error

	// ReplaceTrail changes a page of a trail.
	ReplaceTrail(ctx context.Context, id PageID, page trail.Page) error
	// CutTrail removes a page of a trail and all after it, at once.
	CutTrail(ctx context.Context, from PageID) error
	// ReplaceUsagePage gives a page other data under another number, so that a compaction which has read it fails.
	// It returns ErrNotFound if the page has gone.
	ReplaceUsagePage(ctx context.Context, id PageID, data []byte) error

	// Purge leaves nothing in the store's files of what has been changed or removed.
	Purge(ctx context.Context) error
}

// TextKind is what a text belongs to.
type TextKind string

// The kinds of text. All are JSON, but for a run's keywords.
const (
	EventText    TextKind = "event"
	ChangeText   TextKind = "change"
	RunText      TextKind = "run"
	KeywordsText TextKind = "keywords"
	DocumentText TextKind = "document"
)

// Content is an entry with one of its revisions, which has its Data if that is in one piece.
type Content struct {
	batch.Entry
	// Latest is the revision that a replay would take.
	Latest int64
}

// Erasure says that an identifier has been erased, and not which.
type Erasure struct {
	Time time.Time `json:"time"`
	User string    `json:"user"`
	// Salt is kept until it has ended, so that after a crash it goes on with the same stand-in.
	Salt []byte `json:"salt,omitempty"`
	// Scopes holds those whose keyed state it has changed.
	Scopes []batch.Scope `json:"scopes,omitempty"`
}

// Erasures holds them by stand-in.
const Erasures = Catalog[Erasure]("erasures")
