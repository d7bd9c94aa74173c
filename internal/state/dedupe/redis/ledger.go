package redis

import (
	"context"

	"github.com/weir/weir/internal/state/dedupe"
	"github.com/weir/weir/pkg/agent"
)

// Ledger knows what the keys mean. Each of its steps is atomic, and safe to take twice.
type Ledger interface {
	// ID tells it from any other.
	ID() string
	// BeginRound gives an attempt the numbers under which to write keys, or returns [batch.ErrFenced].
	BeginRound(ctx context.Context, attempt agent.Attempt, set dedupe.Set, spans []Span) (Round, error)
	// EndRound notes what an attempt has written and judges its rivals, or returns [batch.ErrFenced].
	// It ends a rival whose lease has run out.
	EndRound(ctx context.Context, attempt agent.Attempt, set dedupe.Set, outcome Outcome) (Ruling, error)

	// NewStamp and RecordStamp stand around a write that is no attempt's.
	NewStamp(ctx context.Context) (Stamp, error)
	RecordStamp(ctx context.Context, stamp Stamp) error
	// Stamps returns those that the key store must have.
	Stamps(ctx context.Context) (Stamps, error)
	// Buckets returns those that may have keys that count.
	Buckets(ctx context.Context) ([]int64, error)
}

// NoTime is before any record's time. The times of this package are Unix seconds.
const NoTime = -10_000_000_000_000

// Span is the keys of a round that share a slice and the day of their records' times.
type Span struct {
	Slice  int32 `json:"slice,string"`
	Day    int64 `json:"day,string"`
	Newest int64 `json:"newest"`
}

// Round is what an attempt needs to write some keys.
type Round struct {
	Now int64 `json:"now"`
	// Horizon is the newest time among the keys that have been purged.
	Horizon int64 `json:"horizon"`
	// Buckets is by slice.
	Buckets map[int32]int64 `json:"buckets"`
	// Migrated, unless it is 0, is the bucket of the keys that were stored before there were slices.
	Migrated int64 `json:"migrated"`
	// Owners holds the owner of past records under 0. One of the future must keep no others alive, and has its day's.
	Owners map[int64]int64 `json:"owners"`
	// Turn tells this round from the others of those owners, and is below [Turns].
	Turn  int64 `json:"turn"`
	Stamp Stamp `json:"stamp"`
	// Sweeps is what the round is asked to remove.
	Sweeps map[string]Sweep `json:"sweeps"`
}

// Turns is how many rounds an owner has. A key's score is its owner times that, plus the turn.
const Turns = 256

// Sweep is the keys of a dead owner in a bucket or, if Owner is 0, the whole bucket.
type Sweep struct {
	Bucket int64 `json:"bucket"`
	Owner  int64 `json:"owner"`
}

// Outcome is what a round has done and met.
type Outcome struct {
	Stamp Stamp `json:"stamp"`
	// Newest holds, for each owner that has won a key, the newest time among those.
	Newest map[int64]int64 `json:"newest"`
	// Rivals holds the owners that had a key already.
	Rivals map[int64]bool `json:"rivals"`
	Swept  []string       `json:"swept,omitempty"`
}

// Ruling is the ledger's answer to an [Outcome].
type Ruling struct {
	Horizon int64 `json:"horizon"`
	// Verdicts holds the verdict on the keys of each rival, which is [agent.KeyNew] if that is dead.
	Verdicts map[int64]agent.Verdict `json:"verdicts"`
}
