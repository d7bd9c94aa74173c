package run

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/store"
)

// formers holds the workflows of earlier runs that a re-rate is using, and the last that it has used.
type formers struct {
	mu   sync.Mutex
	held []*former
}

type former struct {
	*Run
	users int
}

// Previous returns the plan of an earlier run, with its tables as they were. It stays usable
// until done is called.
func (r *Run) Previous(ctx context.Context, record store.Run, tables map[string]string) (_ *engine.Plan, done func(), _ error) {
	f := &r.formers
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.held, func(held *former) bool { return held.RatesAs(&record) && maps.Equal(held.tables.loaded, tables) })
	if i < 0 {
		f.closeUnused()
		w, release, err := r.background.cache.Load(ctx, record)
		if err != nil {
			return nil, nil, err
		}
		loaded := &Run{Run: record, Workflow: w, store: r.store, release: release}
		if err := loaded.loadTables(ctx, tables); err != nil {
			defer release()
			return nil, nil, errors.Join(err, w.Plan.Close())
		}
		i, f.held = len(f.held), append(f.held, &former{Run: loaded})
	}
	found := f.held[i]
	found.users++
	return found.Workflow.Plan, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		found.users--
	}, nil
}

// closeUnused is called with mu held, or when nobody uses the run.
func (f *formers) closeUnused() {
	f.held = slices.DeleteFunc(f.held, func(held *former) bool {
		if held.users == 0 {
			held.closeAgents()
		}
		return held.users == 0
	})
}
