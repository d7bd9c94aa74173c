package processor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/internal/store"
)

// standIns returns those that the part may hold. Only what weir has kept can hold any.
func (a *attempt) standIns(ctx context.Context) (*standin.Set, error) {
	if !a.txn.Kind.IsLeftover() {
		return nil, nil
	}
	erasures, err := store.Erasures.Read(ctx, a.Cache.Store)
	if err != nil {
		return nil, fmt.Errorf("read the erasures: %w", err)
	}
	return standin.NewSet(slices.Collect(maps.Keys(erasures))), nil
}
