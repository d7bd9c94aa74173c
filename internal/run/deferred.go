package run

import (
	"context"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
)

// Deferred returns how many records of a scope wait for a follow-up batch, by the run that deferred them.
func (c *Cache) Deferred(ctx context.Context, scope batch.Scope) (map[int64]int64, error) {
	byRun, err := keyed.Deferred(ctx, c.State, scope)
	if err != nil {
		return nil, err
	}
	// Format 1 kept them in ECS.
	counts, err := c.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(scope), Kinds: []batch.EntryKind{batch.DeferredEntry}})
	if err != nil {
		return nil, fmt.Errorf("count the deferred records of %s: %w", scope, err)
	}
	for _, count := range counts {
		byRun[count.Run] += count.Entries
	}
	return byRun, nil
}
