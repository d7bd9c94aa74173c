package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// Holds is what batches leave in the ledger for later ones: for each agent a log of
// chunks, to which any commit may add, and states by key. Only the commit of a closing
// batch takes from the log or changes a state, and an agent has one such batch at a time.
type Holds interface {
	// Hold stages a chunk of an attempt, or returns ErrFenced. Doing so twice changes nothing.
	Hold(ctx context.Context, chunk Chunk, data []byte) error
	// Chunks returns the oldest of an agent's log.
	Chunks(ctx context.Context, scope Scope, agent string, limit int) ([]Chunk, error)
	// ChunkData returns the content of a chunk, or ErrNotFound.
	ChunkData(ctx context.Context, id ChunkID) ([]byte, error)
	// States returns those that an agent has under the keys.
	States(ctx context.Context, scope Scope, agent string, keys []string) ([]agent.State, error)
	// DueStates returns a page of an agent's states, soonest first.
	DueStates(ctx context.Context, scope Scope, agent string, which Due) ([]agent.State, error)
	// Held returns the records in each agent's log and states, where there are any.
	Held(ctx context.Context, scope Scope) (map[string]int64, error)
}

// Closer is the collector of closing batches. The key of such a source is its agent.
const Closer = "(closer)"

// Inbox stands for the agent in the log of what other workflows send.
const Inbox = "(inbox)"

// ChunkID names a chunk by the attempt that staged it, and its number there from 0.
type ChunkID struct {
	agent.Attempt
	Part int `json:"part"`
}

// String sorts as the log does.
func (id ChunkID) String() string { return fmt.Sprintf("%d.%d.%08d", id.TxnID, id.Number, id.Part) }

// Chunk describes some records or partials.
type Chunk struct {
	ChunkID
	// The commit adds the chunk to the log of Scope and Agent. With no Agent it is in
	// no log, and is kept until its batch is forgotten.
	Scope Scope  `json:"scope,omitempty"`
	Agent string `json:"agent,omitempty"`
	// Records is the number that it stands for, and Taken how many of the first are closed.
	Records int64 `json:"records"`
	Taken   int64 `json:"taken,omitempty"`
	// Size is the length of its records, before compression, and Stored that of its data.
	Size   int64     `json:"size"`
	Stored int64     `json:"stored"`
	Time   time.Time `json:"time"`
}

// Due chooses states.
type Due struct {
	// Open chooses those that have records, or else those that have none.
	Open        bool
	Until       time.Time
	Skip, Limit int
}

// Closing says what a closing batch is given.
type Closing struct {
	Chunks []Chunk `json:"chunks,omitempty"`
	// Until is as in [agent.Group].
	Until time.Time `json:"until,omitzero"`
}

// Closed is the change that a closing batch makes to its agent's log and states.
type Closed struct {
	// Chunks have their new Taken. One that is all taken is removed.
	Chunks []Chunk
	Keep   []agent.State
	Drop   []string
}
