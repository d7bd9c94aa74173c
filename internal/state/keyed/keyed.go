// Package keyed is the seam for what batches leave for later ones: partial aggregates, the
// records of rolling files, inboxes and deferred records. Each lies in a log of chunks, to which
// any commit may add, beside states by key. Only the commit of a flush takes from a log or changes
// its states, and a log has one flush at a time. The package knows nothing of what a chunk means.
package keyed

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// ErrNoChunk means that a chunk has been flushed, or was never staged.
var ErrNoChunk = errors.New("there is no such chunk of buffered state")

// Store is all that a driver provides. What it holds changes inside the ledger's commit.
type Store interface {
	Reader
	// StageChunk keeps a chunk of an attempt, or returns [batch.ErrFenced]. Doing so twice changes nothing.
	StageChunk(ctx context.Context, chunk batch.Chunk, data []byte) error
}

// Reader reads what has committed.
type Reader interface {
	// Chunks returns the oldest of a log.
	Chunks(ctx context.Context, scope batch.Scope, log string, limit int) ([]batch.Chunk, error)
	// ChunkData returns the content of a chunk, or ErrNoChunk.
	ChunkData(ctx context.Context, id batch.ChunkID) ([]byte, error)
	// States returns those that a log has under the keys.
	States(ctx context.Context, scope batch.Scope, log string, keys []string) ([]agent.State, error)
	// Keys returns those of a log's states in which a text occurs, in no set order.
	Keys(ctx context.Context, scope batch.Scope, log, text string) ([]string, error)
	// DueStates returns a page of a log's states, soonest first.
	DueStates(ctx context.Context, scope batch.Scope, log string, which Due) ([]agent.State, error)
	// Counts returns the records in each log whose name starts with prefix, and in its states, where there are any.
	Counts(ctx context.Context, scope batch.Scope, prefix string) (map[string]int64, error)
}

// Due chooses states.
type Due struct {
	// Open chooses those that have records, or else those that have none.
	Open        bool
	Until       time.Time
	Skip, Limit int
	// Loosely lets a driver choose those that it can change most cheaply, in any order. It skips none.
	Loosely bool
}

// StateOf returns what a log has under a key, or the zero State.
func StateOf(ctx context.Context, from Reader, scope batch.Scope, log, key string) (agent.State, error) {
	states, err := from.States(ctx, scope, log, []string{key})
	if len(states) == 0 {
		return agent.State{}, err
	}
	return states[0], err
}
