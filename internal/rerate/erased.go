package rerate

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

func (h History) isErased() bool {
	return slices.ContainsFunc(h, func(a batch.Audit) bool { return a.Erased })
}

// caveatsOnErasures returns one if the batch's source may hold what has been erased since. Nothing says
// which batches the records of an aggregate came from, so each that has fed one may.
func (r Rating) caveatsOnErasures(ctx context.Context) ([]Caveat, error) {
	erasures, err := store.Erasures.Read(ctx, r.Store)
	if err != nil {
		return nil, fmt.Errorf("read the erasures: %w", err)
	}
	first := r.First()
	mayHold := r.isErased()
	for _, e := range erasures {
		mayHold = mayHold || first.Balance.Total.Aggregated > 0 && first.Basis.At.Before(e.Time) && slices.Contains(e.Scopes, first.Scope)
	}
	if !mayHold {
		return nil, nil
	}
	return []Caveat{{Agent: first.Collector, Message: "the source may hold a value that has been erased since, which its corrections " +
		"would bring back until it is erased again, and apart from what has the stand-in"}}, nil
}
