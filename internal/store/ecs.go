package store

import (
	"context"
	"iter"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// ECS keeps rejected records and cancelled batches, and deferred records too.
//
// An entry is open until a replay closes it. A replay first binds its entries to a key.
// The key is a source like any other, so the ledger lets it commit only once,
// whoever finishes the replay.
type ECS interface {
	// StageEntries keeps pieces of an attempt's entries, in any order.
	StageEntries(ctx context.Context, attempt agent.Attempt, pieces []Piece) error
	// SettleEntries opens the entries of the attempt that committed, and drops those
	// of the batch's other attempts. Attempt number 0 means that none committed. It
	// returns how many of the winner's entries it holds whole.
	SettleEntries(ctx context.Context, winner agent.Attempt) (int64, error)

	// Entries yields the entries that match, oldest first.
	Entries(ctx context.Context, filter Filter) iter.Seq2[Entry, error]
	// CountEntries counts the entries that match, by all that a [Count] names.
	CountEntries(ctx context.Context, filter Filter) ([]Count, error)
	// Content yields the bytes of an entry's Revision, in order.
	Content(ctx context.Context, entry Entry) iter.Seq2[[]byte, error]

	// Changes returns what people have done to an entry, oldest first.
	Changes(ctx context.Context, id int64) ([]Change, error)
	// Parent returns the entry whose replay gave rise to entry, or ErrNotFound.
	Parent(ctx context.Context, entry Entry) (Entry, error)

	// Revise gives each entry the content that was staged under its new revision, or else
	// its Data. It passes over those that are closed, bound or revised since they were
	// read, and returns how many it has changed.
	Revise(ctx context.Context, revisions []Revision) (int64, error)
	// Discard closes the open entries that match and are not bound, and returns their number.
	Discard(ctx context.Context, filter Filter, change Change) (int64, error)
	// Tag marks entries so that a filter can find them, for as long as each has the
	// revision with which it was read. A tag is letters and digits.
	Tag(ctx context.Context, entries []Entry, tag string) error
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

// Kind is what an entry holds.
type Kind string

// The kinds of entry.
const (
	// KindRecord is a rejected record, as it entered the agent.
	KindRecord Kind = "record"
	// KindRaw is the bytes of a record that could not be decoded.
	KindRaw Kind = "raw"
	// KindBatch is the bytes of a cancelled batch.
	KindBatch Kind = "batch"
	// KindDeferred is a record that waits for a follow-up batch. It is no error.
	KindDeferred Kind = "deferred"
)

// ErrorKinds are the kinds that wait for a person.
var ErrorKinds = []Kind{KindRecord, KindRaw, KindBatch}

// Entry describes one thing in ECS.
type Entry struct {
	Scope ledger.Scope `json:"scope"`
	Run   int64        `json:"run"`
	Time  time.Time    `json:"time"`
	Kind  Kind         `json:"kind"`
	// Agent is who rejected, deferred or cancelled it.
	Agent string `json:"agent"`
	// Errors ends with the code that sent it here.
	Errors []udr.ErrorCode `json:"errors,omitempty"`

	Source string `json:"source"`
	Line   int64  `json:"line"`
	Offset int64  `json:"offset"`
	// TraceKey is as in [udr.Origin].
	TraceKey uint64 `json:"trace_key,omitempty,string"`
	// Resume is the decoder's state at a raw record.
	Resume []byte `json:"resume,omitempty"`
	// Keys holds the duplicate keys that a delivered part of the record has stored, or the identity of a deferred request.
	Keys []string `json:"keys,omitempty"`
	// Batch says how to read a cancelled batch.
	Batch *Cancelled `json:"batch,omitempty"`
	// Size is the length of the content.
	Size int64 `json:"size"`
	// Tries is how often it had been replayed before it came here.
	Tries int `json:"tries,omitempty"`
	// Trace is the W3C traceparent of the attempt, if it was traced.
	Trace string `json:"trace,omitempty"`

	// The store sets these.
	ID      int64         `json:"-"`
	Attempt agent.Attempt `json:"-"`
	Number  int64         `json:"-"`
	BoundTo string        `json:"-"`
	State   EntryState    `json:"-"`
	// Revision is 0 for the content as it was rejected.
	Revision int64 `json:"-"`
	// Closed is when it left the open entries, and ReplayedBy in which batch.
	Closed     time.Time `json:"-"`
	ReplayedBy int64     `json:"-"`
	// Data is the content, if a filter has asked for it and it is in one piece.
	Data []byte `json:"-"`
}

// EntryState is what has become of an entry.
type EntryState string

// The states of an entry.
const (
	Open      EntryState = "open"
	Replayed  EntryState = "replayed"
	Discarded EntryState = "discarded"
)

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
	Entry
	// Next is the new revision's number, which is random, and Parts is its number of pieces.
	Next, Parts int64
	Change      Change
}

// Origin returns where the entry was read.
func (e *Entry) Origin() udr.Origin {
	return udr.Origin{Source: e.Source, Line: e.Line, Offset: e.Offset, TraceKey: e.TraceKey}
}

// Cause returns the code and message that sent the entry to ECS.
func (e *Entry) Cause() udr.ErrorCode {
	if len(e.Errors) == 0 {
		return udr.ErrorCode{}
	}
	return e.Errors[len(e.Errors)-1]
}

// Cancelled says how the bytes of a cancelled batch are read again.
type Cancelled struct {
	// Collector is as in [ledger.Replay].
	Collector   string         `json:"collector,omitempty"`
	From        agent.Position `json:"from"`
	Compression string         `json:"compression,omitempty"`
	// Goal is how far bytes that take its place are unwrapped.
	Goal compression.Goal `json:"goal,omitempty"`
}

// Piece is a part of an entry's content, small enough for one message.
type Piece struct {
	// Number counts the attempt's entries, and Part the entry's pieces.
	Number int64  `json:"number"`
	Part   int64  `json:"part"`
	Data   []byte `json:"-"`
	// Revision is set only for content that a person gives.
	Revision int64 `json:"-"`
	// Entry comes with the last piece.
	Entry *Entry `json:"entry,omitempty"`
}

// Count is the number of entries that are alike.
type Count struct {
	Scope         ledger.Scope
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

	TxnID  int64  `json:"-"`
	Offset *int64 `json:"-"`
	Kinds  []Kind `json:"-"`
	// States is [Open] unless set.
	States []EntryState `json:"-"`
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
func ReadContent(ctx context.Context, from ECS, entry Entry) (content []byte, err error) {
	for piece, err := range from.Content(ctx, entry) {
		content = append(content, piece...)
		if err != nil {
			return nil, err
		}
	}
	return content, nil
}

// PieceSize is the most content in one piece.
const PieceSize = 256 << 10
