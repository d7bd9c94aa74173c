package run

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
)

// previousRuns holds the workflows of earlier runs that a re-rate is using, and the last that it has used.
type previousRuns struct {
	mu   sync.Mutex
	held []*previousRun
}

type previousRun struct {
	*Run
	users int
}

// Previous returns the plan of an earlier run, with its tables as they were. It stays usable
// until done is called.
func (r *Run) Previous(ctx context.Context, record store.Run, tables map[string]string) (_ *plan.Plan, done func(), _ error) {
	f := &r.previousRuns
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.held, func(held *previousRun) bool { return held.RatesAs(&record) && maps.Equal(held.tables.loaded, tables) })
	if i < 0 {
		f.closeUnused()
		w, release, err := r.cache.Load(ctx, record)
		if err != nil {
			return nil, nil, err
		}
		loaded := &Run{Run: record, Workflow: w, cache: r.cache, release: release}
		if err := loaded.loadTables(ctx, tables); err != nil {
			defer release()
			return nil, nil, errors.Join(err, w.Plan.Close())
		}
		i, f.held = len(f.held), append(f.held, &previousRun{Run: loaded})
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
func (f *previousRuns) closeUnused() {
	f.held = slices.DeleteFunc(f.held, func(held *previousRun) bool {
		if held.users == 0 {
			held.closeAgents()
		}
		return held.users == 0
	})
}
