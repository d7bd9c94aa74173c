package batch

import (
	"time"

	"github.com/weir/weir/internal/record/wrapping"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// EntryKind is what an entry holds.
type EntryKind string

// The kinds of entry.
const (
	// RecordEntry is a rejected record, as it entered the agent.
	RecordEntry EntryKind = "record"
	// RawEntry is the bytes of a record that could not be decoded.
	RawEntry EntryKind = "raw"
	// BatchEntry is the bytes of a cancelled batch.
	BatchEntry EntryKind = "batch"
	// DeferredEntry is a record that waits for a follow-up batch. It is no error, and only storage version 1 kept such in ECS.
	DeferredEntry EntryKind = "deferred"
)

// ErrorKinds are the kinds that wait for a person.
var ErrorKinds = []EntryKind{RecordEntry, RawEntry, BatchEntry}

// Error codes of weir's own, by which entries are looked for.
const (
	// CodeCut marks a whole record of which a part has been delivered, since its source once ended in it.
	CodeCut = "CUT_RECORD"
	// CodeRefused marks a record that was sent, and that its receiver did not take.
	CodeRefused = "REFUSED"
	// CodeMaybeSent marks one that its receiver may have all the same, and that a replay without force has not sent again.
	CodeMaybeSent = "MAYBE_SENT"
	// CodeMessageID carries the ID of such a record through ECS.
	CodeMessageID = "MESSAGE_ID"
	// CodeErased marks a record that holds the stand-in of an identifier.
	CodeErased = "ERASED"
)

// These begin the reason of a refused record that its receiver may have all the same.
const (
	Forgotten  = "not sent, since its batch is older than the window in which the receiver remembers an ID"
	Unanswered = "an earlier try got no answer, and may have delivered it"
)

// MessageOf returns that of the first of some error codes that has a name, or "".
func MessageOf(codes []udr.ErrorCode, name string) string {
	for _, e := range codes {
		if e.Code == name {
			return e.Message
		}
	}
	return ""
}

// Entry describes one thing in ECS.
type Entry struct {
	Scope Scope     `json:"scope"`
	Run   int64     `json:"run"`
	Time  time.Time `json:"time"`
	Kind  EntryKind `json:"kind"`
	// Agent is who rejected, deferred or cancelled it.
	Agent string `json:"agent"`
	// Errors ends with the code that sent it here.
	Errors []udr.ErrorCode `json:"errors,omitempty"`

	Source string `json:"source"`
	Line   int64  `json:"line"`
	Offset int64  `json:"offset"`
	// TraceKey is the fingerprint of the key by which the record is traced.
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
	EntryOpen      EntryState = "open"
	EntryReplayed  EntryState = "replayed"
	EntryDiscarded EntryState = "discarded"
)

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

// GoneOn starts the cause of a cancelled batch whose first bytes may have been delivered by a replay.
const GoneOn = "the source has gone on"

// Cancelled says how the bytes of a cancelled batch are read again.
type Cancelled struct {
	// Collector is the agent whose bytes these are, the log whose items, or empty for entries.
	Collector   string         `json:"collector,omitempty"`
	From        agent.Position `json:"from"`
	Compression string         `json:"compression,omitempty"`
	// Line is the one at which it was cancelled, if that is known.
	Line int64 `json:"line,omitempty"`
	// Goal is how far bytes that take its place are unwrapped.
	Goal wrapping.Goal `json:"goal,omitempty"`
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

// PieceSize is the most content in one piece.
const PieceSize = 256 << 10
