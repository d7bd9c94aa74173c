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
	if !a.txn.Kind.IsLeftover() || a.writesRollingFile() {
		return nil, nil
	}
	erasures, err := store.Erasures.Read(ctx, a.Cache.Store)
	if err != nil {
		return nil, fmt.Errorf("read the erasures: %w", err)
	}
	return standin.NewSet(slices.Collect(maps.Keys(erasures))), nil
}

// writesRollingFile reports whether the part's records meet only outputs, which take stand-ins as they are.
// A standalone run must write those while the store is down.
func (a *attempt) writesRollingFile() bool {
	if a.txn.Flush == nil {
		return false
	}
	log, err := a.logOfFlush()
	return err == nil && log.Roll != nil
}
