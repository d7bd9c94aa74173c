package run

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// evictEvery is how often a roster lets go of the runs that have ended.
const evictEvery = 5 * time.Second

// Roster holds the runs that one process works on, each loaded once.
type Roster struct {
	Store   store.Store
	Ledger  ledger.Ledger
	Bus     bus.Bus
	Catalog workflow.Catalog
	System  *system.System
	// Name is the process's execution name.
	Name string
	// PrivateFolder is as in [agent.System].
	PrivateFolder string

	mu   sync.Mutex
	runs map[store.Turn]*entry
}

type entry struct {
	run   *Run
	users int
}

// Add holds a run whose workflow and tables the caller has loaded, until done is called.
func (ro *Roster) Add(record store.Run, w *workflow.Workflow) (r *Run, done func()) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	r = &Run{Run: record, Workflow: w, store: ro.Store, release: func() {}}
	r.tables.loaded = record.Tables
	r, unuse := ro.use(r)
	return r, func() {
		unuse()
		ro.evict(nil)
	}
}

// Find returns a run as it was after some restarts, or as it has been restarted since. It
// stays usable until done is called.
func (ro *Roster) Find(ctx context.Context, id int64, restarts int) (r *Run, done func(), err error) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	if known := ro.runs[store.Turn{Run: id, Restarts: restarts}]; known != nil {
		r = known.run
	} else {
		r = &Run{store: ro.Store}
		if r.Run, err = ro.Store.Run(ctx, id); err == nil {
			r.Workflow, r.release, err = ro.Load(ctx, r.Run)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	r, done = ro.use(r)
	return r, done, nil
}

// use counts one more user of a run. The caller holds mu.
func (ro *Roster) use(r *Run) (*Run, func()) {
	if ro.runs == nil {
		ro.runs = map[store.Turn]*entry{}
	}
	e := ro.runs[r.Turn()]
	if e == nil {
		e = &entry{run: r}
		r.background.start(ro, r)
		ro.runs[r.Turn()] = e
	} else if e.run != r {
		r.release()
	}
	e.users++
	return e.run, func() {
		ro.mu.Lock()
		defer ro.mu.Unlock()
		e.users--
	}
}

// Tidy lets go of each run once it has ended, and of all when ctx ends.
func (ro *Roster) Tidy(ctx context.Context) {
	defer ro.evict(nil)
	for retry.Sleep(ctx, evictEvery) == nil {
		if active, err := ro.Store.ActiveRuns(ctx); err == nil {
			ro.evict(active)
		}
	}
}

func (ro *Roster) evict(active []store.Run) {
	keep := map[store.Turn]bool{}
	for _, r := range active {
		keep[r.Turn()] = true
	}
	ro.mu.Lock()
	defer ro.mu.Unlock()
	for id, e := range ro.runs {
		if !keep[id] && e.users == 0 {
			e.run.close()
			delete(ro.runs, id)
		}
	}
}
