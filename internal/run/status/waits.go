package status

import (
	"context"
	"time"

	"github.com/weir/weir/internal/batch"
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
func TellWaits(ctx context.Context, s Store, scope batch.Scope, collector string, waits []Wait, life time.Duration) error {
	return post(ctx, s, "waits/"+string(scope)+"/"+collector, waits[:min(len(waits), maxWaits)], life)
}

// Waits returns those of a scope, by collecting agent.
func Waits(ctx context.Context, s Store, scope batch.Scope) (map[string][]Wait, error) {
	return read[[]Wait](ctx, s, "waits/"+string(scope)+"/")
}
