package store

import (
	"context"
	"iter"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/signature"
	"github.com/weir/weir/pkg/agent"
)

// ECS keeps rejected records and cancelled batches, and deferred records too.
//
// An entry is open until a replay closes it. A replay first binds its entries to a key.
// The key is a source like any other, so the ledger lets it commit only once,
// whoever finishes the replay.
type ECS interface {
	// StageEntries keeps pieces of an attempt's entries, in any order.
	StageEntries(ctx context.Context, attempt agent.Attempt, pieces []batch.Piece) error
	// FinaliseEntries opens the entries of the attempt that committed, and drops those
	// of the batch's other attempts. Attempt number 0 means that none committed. It
	// returns how many of the winner's entries it holds whole.
	FinaliseEntries(ctx context.Context, winner agent.Attempt) (int64, error)

	// Entries yields the entries that match, oldest first.
	Entries(ctx context.Context, filter Filter) iter.Seq2[batch.Entry, error]
	// CountEntries counts the entries that match, by all that a [Count] names.
	CountEntries(ctx context.Context, filter Filter) ([]Count, error)
	// Content yields the bytes of an entry's Revision, in order.
	Content(ctx context.Context, entry batch.Entry) iter.Seq2[[]byte, error]

	// Changes returns what people have done to an entry, oldest first.
	Changes(ctx context.Context, id int64) ([]Change, error)
	// Parent returns the entry whose replay gave rise to entry, or ErrNotFound.
	Parent(ctx context.Context, entry batch.Entry) (batch.Entry, error)

	// Revise gives each entry the content that was staged under its new revision, or else
	// its Data. It passes over those that are closed, bound or revised since they were
	// read, and returns how many it has changed.
	Revise(ctx context.Context, revisions []Revision) (int64, error)
	// Discard closes the open entries that match and are not bound, and returns their number.
	Discard(ctx context.Context, filter Filter, change Change) (int64, error)
	// Tag marks entries so that a filter can find them, for as long as each has the
	// revision with which it was read. A tag is letters and digits.
	Tag(ctx context.Context, entries []batch.Entry, tag string) error
	// Untag takes a tag off all entries.
	Untag(ctx context.Context, tag string) error

	// Bind binds up to limit open entries that match and are not bound, oldest first, all
	// with the same Tries, and returns their number.
	Bind(ctx context.Context, key string, filter Filter, limit int) (int, error)
	// Unbind frees the open entries that are bound to key, once that can no longer commit.
	Unbind(ctx context.Context, key string) error
	// CloseEntries closes the entries that are bound to key, as replayed by a batch.
	CloseEntries(ctx context.Context, key string, txnID int64) error
}

// Change is something that a person has done to an entry.
type Change struct {
	Time   time.Time `json:"time"`
	User   string    `json:"user"`
	Action string    `json:"action"`
	Detail string    `json:"detail"`
}

// Revision is new content for an entry.
type Revision struct {
	// Entry is as it was read, but for its Size, Data and Batch.
	batch.Entry
	// Next is the new revision's number, which is random, and Parts is its number of pieces.
	Next, Parts int64
	Change      Change
}

// Count is the number of entries that are alike.
type Count struct {
	Scope         batch.Scope
	Run           int64
	Code, BoundTo string
	Entries       int64
}

// Filter chooses entries. A zero field matches all, but for States.
type Filter struct {
	Place
	Span
	IDs []int64 `json:"ids,omitempty"`
	// Code is the code of the entry's cause.
	Code  string `json:"code,omitempty"`
	Agent string `json:"agent,omitempty"`
	// Source is a source's whole name, or what follows its last slash.
	Source string `json:"source,omitempty"`
	Tag    string `json:"tag,omitempty"`
	// TriesBelow leaves out those that have been replayed so often.
	TriesBelow int `json:"tries_below,omitempty"`

	TxnID  int64             `json:"-"`
	Offset *int64            `json:"-"`
	Kinds  []batch.EntryKind `json:"-"`
	// ExceptCodes leaves out the entries whose cause has one of these.
	ExceptCodes []string `json:"-"`
	// Probes passes over most records that lack a value. Of each list, one must fit.
	Probes [][]signature.Probe `json:"-"`
	// States is [Open] unless set.
	States []batch.EntryState `json:"-"`
	// ReplayedBy is the batch that has taken them.
	ReplayedBy int64 `json:"-"`
	// BoundTo is the key of a replay.
	BoundTo string `json:"-"`
	// Bound keeps only entries that are bound to some replay.
	Bound bool `json:"-"`
	// WithData and Page apply to [ECS.Entries] alone.
	WithData bool `json:"-"`
	Page     `json:"-"`
}

// CollectorKey starts the keys to which a workflow's collector binds entries. No replay takes those.
const CollectorKey = "collector/"

// ReadContent returns all the bytes of an entry.
func ReadContent(ctx context.Context, from ECS, entry batch.Entry) (content []byte, err error) {
	for piece, err := range from.Content(ctx, entry) {
		content = append(content, piece...)
		if err != nil {
			return nil, err
		}
	}
	return content, nil
}
