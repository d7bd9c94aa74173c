package keyed

import (
	"context"
	"errors"
	"iter"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// The refusals of a rewrite.
var (
	ErrFlushing = errors.New("a flush of the log is open")
	ErrChanged  = errors.New("the log has changed since it was read")
)

// Rewriter changes a log outside a commit, so that an identifier can be erased. No count of records changes.
type Rewriter interface {
	// Logs returns, in order, the names of those in a scope that have chunks or states. It may name empty ones too.
	Logs(ctx context.Context, scope batch.Scope) ([]string, error)
	// AllStates yields the states of a log in no set order, and some perhaps twice.
	AllStates(ctx context.Context, scope batch.Scope, log string) iter.Seq2[agent.State, error]
	// Rewrite makes all the changes or none. It returns ErrFlushing, since a flush would write back what it has read,
	// or ErrChanged if anything is not as it was, or a new key is taken.
	Rewrite(ctx context.Context, scope batch.Scope, log string, changes Rewrite) error
}

// Rewrite is changes to one log.
type Rewrite struct {
	Chunks []ChunkRewrite
	States []StateRewrite
}

// ChunkRewrite is other data for a chunk, which is as it was read but for its sizes.
type ChunkRewrite struct {
	batch.Chunk
	Data []byte
}

// StateRewrite is a state as it was read, and as it is to be.
type StateRewrite struct{ Was, Now agent.State }
