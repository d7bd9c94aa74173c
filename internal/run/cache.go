package run

import (
	"context"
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

// evictEvery is how often a roster lets go of the runs that have ended.
const evictEvery = 5 * time.Second

// Cache holds the runs that one process works on, each loaded once.
type Cache struct {
	Store   store.Store
	Ledger  ledger.Ledger
	State   keyed.Reader
	Status  status.Store
	Bus     bus.Bus
	Catalog workflow.Catalog
	System  *system.System
	// Name is the process's execution name.
	Name string
	// PrivateFolder is as in [agent.System].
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
	c.mu.Lock()
	defer c.mu.Unlock()
	r = &Run{Run: record, Workflow: w, store: c.Store, release: func() {}}
	r.tables.loaded = record.Tables
	r, unuse := c.use(r)
	return r, func() {
		unuse()
		c.evict(nil)
	}
}

// Find returns a run as it was after some restarts, or as it has been restarted since. It
// stays usable until done is called.
func (c *Cache) Find(ctx context.Context, id int64, restarts int) (r *Run, done func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.runs[batch.Generation{Run: id, Restarts: restarts}]; known != nil {
		r = known.run
	} else {
		r = &Run{store: c.Store}
		if r.Run, err = c.Store.Run(ctx, id); err == nil {
			r.Workflow, r.release, err = c.Load(ctx, r.Run)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	r, done = c.use(r)
	return r, done, nil
}

// use counts one more user of a run. The caller holds mu.
func (c *Cache) use(r *Run) (*Run, func()) {
	if c.runs == nil {
		c.runs = map[batch.Generation]*entry{}
	}
	e := c.runs[r.Generation()]
	if e == nil {
		e = &entry{run: r}
		r.background.start(c, r)
		c.runs[r.Generation()] = e
	} else if e.run != r {
		r.release()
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
	keep := map[batch.Generation]bool{}
	for _, r := range active {
		keep[r.Generation()] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, e := range c.runs {
		if !keep[id] && e.users == 0 {
			e.run.close()
			delete(c.runs, id)
		}
	}
}
