// Package sqlite holds the duplicate keys of one machine: in packs that the ledger's file holds or names, and for
// each agent in a hash table and, once that is full, in indexes on disk. It knows nothing of leases. The ledger
// tells it when an attempt has lost, and has it write the keys of one that wins in the commit's own transaction.
package sqlite

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/sqldb"
)

// Keys is the duplicate keys of all workflows.
type Keys struct {
	db *sqldb.DB
	// path is that of the ledger's file, beside which the indexes lie.
	path string
	now  func() time.Time
	// tableKeys is how many of a set stay in memory.
	tableKeys int
	swept     sync.Once

	mu   sync.Mutex
	sets map[keySetName]*keySet
}

// New returns the keys in a ledger's file. It reads none of them yet.
func New(db *sqldb.DB, path string, now func() time.Time) *Keys {
	return &Keys{db: db, path: path, now: now, tableKeys: usualKeys, sets: map[keySetName]*keySet{}}
}

// loadedSet returns a set, which the first to want it reads.
func (k *Keys) loadedSet(ctx context.Context, name keySetName, window time.Duration) (*keySet, error) {
	k.mu.Lock()
	if k.sets[name] == nil {
		k.sets[name] = &keySet{keySetName: name, spillAt: k.tableKeys}
	}
	set := k.sets[name]
	k.mu.Unlock()

	set.loading.Lock()
	defer set.loading.Unlock()
	if !set.loaded && !set.closed {
		if err := k.load(ctx, set, window); err != nil {
			return nil, err
		}
		set.loaded = true
	}
	return set, nil
}

// takeSets removes some sets from memory, and returns them.
func (k *Keys) takeSets(chosen func(keySetName) bool) (taken []*keySet) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, set := range k.sets {
		if chosen(name) {
			taken = append(taken, set)
			delete(k.sets, name)
		}
	}
	return taken
}

// DropIndexes forgets the keys of a scope everywhere but in their packs.
func (k *Keys) DropIndexes(ctx context.Context, scope batch.Scope) error {
	agents, err := sqldb.Collect(sqldb.Select(k.db.Read(ctx), sqldb.AsIs[string], `SELECT agent FROM agents WHERE scope = ?`, scope))
	for _, set := range k.takeSets(func(name keySetName) bool { return name.scope == scope }) {
		err = errors.Join(err, set.close())
	}
	for _, agent := range agents {
		stem, stemErr := k.indexStem(k.db.Read(ctx), keySetName{scope, agent})
		err = errors.Join(err, stemErr)
		for _, path := range pathsFrom(stem) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// Close waits for the indexes that are being written, and frees all sets.
func (k *Keys) Close() (err error) {
	for _, set := range k.takeSets(func(keySetName) bool { return true }) {
		err = errors.Join(err, set.close())
	}
	return err
}
