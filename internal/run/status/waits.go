package status

import (
	"context"
	"time"

	"github.com/weir/weir/internal/ledger"
)

// maxWaits is the most sources that one collecting agent tells of.
const maxWaits = 1000

// Wait is a source that a collector has found, but cannot take or finish yet.
type Wait struct {
	Source string    `json:"source"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}

// TellWaits replaces the waits of a collecting agent, for a time.
func TellWaits(ctx context.Context, board ledger.Board, scope ledger.Scope, collector string, waits []Wait, life time.Duration) error {
	return post(ctx, board, "waits/"+string(scope)+"/"+collector, waits[:min(len(waits), maxWaits)], life)
}

// Waits returns those of a scope, by collecting agent.
func Waits(ctx context.Context, board ledger.Board, scope ledger.Scope) (map[string][]Wait, error) {
	return read[[]Wait](ctx, board, "waits/"+string(scope)+"/")
}
