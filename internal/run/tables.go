package run

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/store"
)

// tables says which content a run's lookup tables have in this process, by checksum.
type tables struct {
	// Batches hold rows to read, so the rows change only between batches.
	rows   sync.RWMutex
	loaded map[string]string
	// current is what new batches are to see.
	current atomic.Pointer[map[string]string]
}

// CurrentTables returns the checksums of the tables that a new batch is to see.
func (r *Run) CurrentTables() map[string]string {
	if current := r.tables.current.Load(); current != nil {
		return *current
	}
	return r.LatestTables()
}

// ReplaceTable gives a table new content for the batches that are claimed from now on.
func (r *Run) ReplaceTable(ctx context.Context, name string, content []byte) error {
	checksum, err := r.cache.Store.KeepFile(ctx, content)
	if err != nil {
		return err
	}
	reloaded := maps.Clone(r.CurrentTables())
	reloaded[name] = checksum
	err = r.update(ctx, func(p *store.Progress) {
		p.Reloaded = reloaded
		p.TablesRead = time.Now().UTC()
	})
	if err == nil {
		r.tables.current.Store(&reloaded)
	}
	return err
}

// WithTables does work while the tables have the content with these checksums. Every
// processor thus rates a batch by the same rows.
func (r *Run) WithTables(ctx context.Context, wanted map[string]string, work func() error) error {
	for {
		if done, err := r.tables.ifLoaded(wanted, work); done {
			return err
		}
		if err := r.loadTables(ctx, wanted); err != nil {
			return err
		}
	}
}

func (t *tables) ifLoaded(wanted map[string]string, work func() error) (bool, error) {
	t.rows.RLock()
	defer t.rows.RUnlock()
	if !maps.Equal(t.loaded, wanted) {
		return false, nil
	}
	return true, work()
}

func (r *Run) loadTables(ctx context.Context, wanted map[string]string) error {
	r.tables.rows.Lock()
	defer r.tables.rows.Unlock()
	before := r.tables.loaded
	if maps.Equal(before, wanted) {
		return nil
	}
	r.tables.loaded = nil
	for _, t := range r.Workflow.Tables {
		if wanted[t.Name()] == before[t.Name()] {
			continue
		}
		content, err := r.cache.Store.File(ctx, wanted[t.Name()])
		if err == nil {
			err = t.Load(content)
		}
		if err != nil {
			return err
		}
	}
	r.tables.loaded = wanted
	return r.pipelines.retire()
}
