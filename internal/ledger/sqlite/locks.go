package sqlite

import (
	"slices"
	"sync"

	"github.com/weir/weir/internal/batch"
)

type sourceName struct {
	scope          batch.Scope
	collector, key string
}

func nameOf(c batch.Part) sourceName { return sourceName{c.Scope, c.Collector, c.Source.Key} }

// locks lets one step at a time write the batches of a source. Those of other sources go
// on beside it, and can share its transaction. Its methods are called with the ledger's mu held.
type locks struct {
	taken map[sourceName]bool
	freed sync.Cond
}

// take locks all the sources, until done is called without mu. If one is taken, it
// waits for some lock to end and returns nil, since what the caller has seen may have changed.
func (t *locks) take(sources ...sourceName) (done func()) {
	if slices.ContainsFunc(sources, func(s sourceName) bool { return t.taken[s] }) {
		t.freed.Wait()
		return nil
	}
	for _, s := range sources {
		t.taken[s] = true
	}
	return func() {
		t.freed.L.Lock()
		defer t.freed.L.Unlock()
		for _, s := range sources {
			delete(t.taken, s)
		}
		t.freed.Broadcast()
	}
}

func (t *locks) awaitAll() {
	for len(t.taken) > 0 {
		t.freed.Wait()
	}
}
