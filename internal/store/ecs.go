package store

import (
	"context"
	"iter"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// ECS keeps rejected records and cancelled batches, and deferred records too.
//
// An entry is open until a replay closes it. A replay first binds its entries to a key,
// for good. The key is a source like any other, so the ledger lets it commit only once,
// whoever finishes the replay.
type ECS interface {
	// StageEntries keeps pieces of an attempt's entries, in any order.
	StageEntries(ctx context.Context, attempt agent.Attempt, pieces []Piece) error
	// SettleEntries opens the entries of the attempt that committed, and drops those
	// of the batch's other attempts. Attempt number 0 means that none committed. It
	// returns how many of the winner's entries it holds whole.
	SettleEntries(ctx context.Context, winner agent.Attempt) (int64, error)

	// Entries yields the open entries that match, bound or not, oldest first.
	Entries(ctx context.Context, filter Filter) iter.Seq2[Entry, error]
	// CountEntries counts the open entries that match, by all that a [Count] names.
	CountEntries(ctx context.Context, filter Filter) ([]Count, error)
	// Content yields the bytes of an entry, in order.
	Content(ctx context.Context, entry Entry) iter.Seq2[[]byte, error]

	// Bind binds up to limit open entries that match and are not bound, oldest first,
	// and returns their number.
	Bind(ctx context.Context, key string, filter Filter, limit int) (int, error)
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
	// Resume is the decoder's state at a raw record.
	Resume []byte `json:"resume,omitempty"`
	// Batch says how to read a cancelled batch.
	Batch *Cancelled `json:"batch,omitempty"`
	// Size is the length of the content.
	Size int64 `json:"size"`
	// Trace is the W3C traceparent of the attempt, if it was traced.
	Trace string `json:"trace,omitempty"`

	// The store sets these.
	ID      int64         `json:"-"`
	Attempt agent.Attempt `json:"-"`
	Number  int64         `json:"-"`
	BoundTo string        `json:"-"`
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
}

// Piece is a part of an entry's content, small enough for one message.
type Piece struct {
	// Number counts the attempt's entries, and Part the entry's pieces.
	Number int64  `json:"number"`
	Part   int64  `json:"part"`
	Data   []byte `json:"-"`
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

// Filter chooses entries. A zero field matches all.
type Filter struct {
	Scope ledger.Scope
	Runs  []int64
	// Code is the code of the entry's cause.
	Code  string
	Kinds []Kind
	// BoundTo is the key of a replay.
	BoundTo string
	// Bound keeps only entries that are bound to some replay.
	Bound bool
	// Page applies to [ECS.Entries] alone, by ID.
	Page
}
