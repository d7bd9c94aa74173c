package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// ErrFenced refuses a step of an attempt that has ended.
var ErrFenced = errors.New("the attempt has ended")

// Effects is all that a commit makes final, apart from duplicate keys.
type Effects struct {
	Position agent.Position `json:"position"`
	// Done means that nothing of the claimed source is left.
	Done bool `json:"done,omitempty"`
	// Empty means that the decoder has found no record before Position.
	Empty bool `json:"empty,omitempty"`
	// More means that a flush has left something that could be closed now.
	More bool `json:"more,omitempty"`
	// Continue opens a batch for the rest of the source.
	Continue bool     `json:"continue,omitempty"`
	Balance  Sheet    `json:"balance"`
	Staged   []Staged `json:"staged,omitempty"`
	// Version is that of the workflow, and Warned means that an agent has logged a failure.
	Version int  `json:"version,omitempty"`
	Warned  bool `json:"warned,omitempty"`
	// Tables holds the checksum of each lookup table, by name.
	Tables map[string]string `json:"tables,omitempty"`
	// Numbers holds what each agent has noted of the records' numbers.
	Numbers map[string]json.RawMessage `json:"numbers,omitempty"`
	// Trail is nil if the batch keeps none.
	Trail *Trail `json:"trail,omitempty"`

	// Cancelled is why the batch's bytes went to ECS, if they did.
	Cancelled string `json:"cancelled,omitempty"`
	// Remarks are for the senders of requests, in the order of their offsets in the source.
	Remarks []agent.Remark `json:"remarks,omitempty"`
	// StateChange is what a flush has taken and left. It is not kept with the batch.
	StateChange StateChange `json:"-"`
	// AbortAfter is how many cancelled batches in a row abort the run, or 0.
	AbortAfter int `json:"abort_after,omitempty"`
}

// Trail describes the notes on what became of a batch's records.
type Trail struct {
	Pages int `json:"pages"`
	// Digest stands for all the records that the batch delivered or, with those before it, that a correction leaves.
	Digest uint64 `json:"digest,string"`
	// Block is the most records that a block had. It is 0 in storage version 1, where a join took each block route by route.
	Block int `json:"block,omitempty"`

	// A batch of deferred records follows up those of DeferredBy. Unless all of them were duplicates
	// or deferred again, its chunks are kept for a re-rate, in so many further pages.
	DeferredBy  []int64 `json:"deferred_by,omitempty"`
	SourcePages int     `json:"source_pages,omitempty"`
	// Released is set for the flush of an allowance, which keeps what it has routed in the same way. It is where that ends.
	Released *agent.Position `json:"released,omitempty"`
}

// Staged is a thing that a forwarder will publish.
type Staged struct {
	Agent string `json:"agent"`
	agent.Staged
	// Outbox holds the indexes of the chunks of a sender's records.
	Outbox []int `json:"outbox,omitempty"`
	// Copy holds the indexes of the chunks from which it can be staged again.
	Copy []int `json:"copy,omitempty"`
}

// Counter returns the stored name of its sequence.
func (s Staged) Counter() string {
	if s.Series == "" {
		return s.Agent
	}
	return s.Agent + "/" + s.Series
}

// ChunkID names a chunk by the attempt that staged it, and its number there from 0.
type ChunkID struct {
	agent.Attempt
	Index int `json:"part"`
}

// String sorts as the log does.
func (id ChunkID) String() string {
	return fmt.Sprintf("%d.%d.%08d", id.TxnID, id.Number, id.Index)
}

// Chunk describes some records or partials.
type Chunk struct {
	ChunkID
	// The commit adds the chunk to the log that Agent names in Scope. With no Agent it is in
	// no log, and is kept until its batch is forgotten.
	Scope Scope  `json:"scope,omitempty"`
	Agent string `json:"agent,omitempty"`
	// Records is the number that it stands for, and Taken how many of the first are closed.
	Records int64 `json:"records"`
	Taken   int64 `json:"taken,omitempty"`
	// Bucket is the first range of keys that it has partials of, if its log is divided into such.
	Bucket int `json:"bucket,omitempty"`
	// Size is the length of its records, before compression, and Stored that of its data.
	Size   int64     `json:"size"`
	Stored int64     `json:"stored"`
	Time   time.Time `json:"time"`
	// Tries is how often deferred records had been replayed.
	Tries int `json:"tries,omitempty"`
}

// Flush says what a flush may close. The processor reads the state itself.
type Flush struct {
	// Until is the time up to which all input has been read, or zero if no aggregate may close.
	Until time.Time `json:"until,omitzero"`
	// Ending means that no more records will come in this run.
	Ending bool `json:"ending,omitempty"`
	// All means that no file waits for its time.
	All bool `json:"all,omitempty"`
}

// StateChange is the change that a flush makes to its log and states.
type StateChange struct {
	// Chunks have their new Taken. One that is all taken is removed.
	Chunks []Chunk
	Keep   []agent.State
	Drop   []string
}
