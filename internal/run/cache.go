package run

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// evictEvery is how often a cache lets go of the runs that have ended.
const evictEvery = 5 * time.Second

// Cache holds the runs that one process works on, each loaded once.
type Cache struct {
	Store  store.Store
	Ledger interface {
		ledger.Scopes
		ledger.Reader
	}
	State   keyed.Reader
	Status  status.Store
	Bus     bus.Bus
	Catalog workflow.Catalog
	System  *system.System
	// Name is the process's execution name.
	Name string
	// PrivateFolder is one that only weir touches, or empty in a cluster.
	PrivateFolder string

	mu   sync.Mutex
	runs map[batch.Generation]*entry
}

type entry struct {
	run   *Run
	users int
}

// Add holds a run whose workflow and tables the caller has loaded, until done is called.
func (c *Cache) Add(record store.Run, w *workflow.Workflow) (r *Run, done func()) {
	r = &Run{Run: record, Workflow: w, cache: c, release: func() {}}
	r.tables.loaded = record.Tables
	r, unuse := c.keep(r)
	return r, func() {
		unuse()
		c.evict(nil)
	}
}

// Find returns a run as it was after some restarts, or as it has been restarted since. It
// stays usable until done is called.
func (c *Cache) Find(ctx context.Context, id int64, restarts int) (r *Run, done func(), _ error) {
	if r, done = c.use(batch.Generation{Run: id, Restarts: restarts}, nil); r != nil {
		return r, done, nil
	}
	record, err := c.Store.Run(ctx, id)
	if err != nil {
		return nil, nil, fmt.Errorf("find run %d: %w", id, err)
	}
	w, release, err := c.Load(ctx, record)
	if err != nil {
		return nil, nil, err
	}
	r, done = c.keep(&Run{Run: record, Workflow: w, cache: c, release: release})
	return r, done, nil
}

// keep uses a run that has been loaded or, if another caller was quicker, that one's.
func (c *Cache) keep(loaded *Run) (*Run, func()) {
	r, done := c.use(loaded.Generation(), loaded)
	if r != loaded {
		loaded.closeAgents()
	}
	return r, done
}

// use counts one more user of a run. If the cache lacks it, it takes the one that is offered, which may be nil.
func (c *Cache) use(generation batch.Generation, offered *Run) (*Run, func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.runs[generation]
	if e == nil && offered == nil {
		return nil, nil
	}
	if e == nil {
		e = &entry{run: offered}
		offered.background.start(offered)
		if c.runs == nil {
			c.runs = map[batch.Generation]*entry{}
		}
		c.runs[generation] = e
	}
	e.users++
	return e.run, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		e.users--
	}
}

// Tidy lets go of each run once it has ended, and of all when ctx ends.
func (c *Cache) Tidy(ctx context.Context) {
	defer c.evict(nil)
	for retry.Sleep(ctx, evictEvery) == nil {
		if active, err := c.Store.ActiveRuns(ctx); err == nil {
			c.evict(active)
		}
	}
}

func (c *Cache) evict(active []store.Run) {
	for _, r := range c.takeUnused(active) {
		r.close()
	}
}

func (c *Cache) takeUnused(active []store.Run) (unused []*Run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for generation, e := range c.runs {
		if e.users == 0 && !slices.ContainsFunc(active, func(r store.Run) bool { return r.Generation() == generation }) {
			unused = append(unused, e.run)
			delete(c.runs, generation)
		}
	}
	return unused
}
