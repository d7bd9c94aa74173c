package sqlite

import (
	"errors"
	"math"
	"sync"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

const (
	keySize = 16
	// noTime stands for the time of a record that has none.
	noTime = math.MinInt64
)

// owner numbers the pack that holds a key, in the table or in one index. A key whose owner is not open has committed.
type owner uint32

const nobody owner = 0

type keySetName struct {
	scope batch.Scope
	agent string
}

// keySet is all the keys of one agent, committed and claimed. Each is in recent or in an index.
type keySet struct {
	keySetName
	// loading is held by the first claim until the set is loaded, and upkeep has the goroutines that spill and merge.
	loading sync.Mutex
	loaded  bool
	upkeep  sync.WaitGroup

	// mu guards the rest, and the holdings in the set. Other sets are worked on meanwhile.
	mu     sync.Mutex
	closed bool
	recent keyTable
	// stored holds the packs in recent that have committed, and storedKeys counts their keys.
	stored     map[packID]owner
	storedKeys int64
	open       map[owner]*Claims
	last       owner
	// horizon is the newest record time among the keys that were purged.
	horizon int64
	// lost holds the empty packs that stand for keys which have been given up.
	lost []packID

	indexes []*keyIndex
	// indexStem starts their paths, and fileStem those of the files with packs.
	indexStem, fileStem string
	// spillAt is how many keys the table holds before the committed ones go to an index.
	spillAt           int
	spilling, merging bool
	// hashes holds those of the claims at hand.
	hashes []uint64
}

// close waits for the set's upkeep, and frees it.
func (s *keySet) close() error {
	s.loading.Lock()
	defer s.loading.Unlock()
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	return s.unload()
}

func (s *keySet) unload() (err error) {
	s.upkeep.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent.free()
	for _, x := range s.indexes {
		err = errors.Join(err, x.close())
	}
	s.indexes = nil
	return err
}

func (s *keySet) newOwner() owner {
	s.last++
	return s.last
}

// touch returns the hashes of some claims, and starts to fetch what their lookups will read.
func (s *keySet) touch(claims []agent.KeyClaim) []uint64 {
	s.hashes = s.hashes[:0]
	for i := range claims {
		s.hashes = append(s.hashes, hash(&claims[i].Key))
	}
	for _, h := range s.hashes {
		s.recent.touch(h)
	}
	for _, x := range s.indexes {
		for _, h := range s.hashes {
			s.recent.touched += owner(x.filterWord(h))
		}
	}
	return s.hashes
}

// findOld reports whether an index has a key, or else which one cannot tell.
func (s *keySet) findOld(h uint64, key *[keySize]byte) (found bool, damaged *keyIndex, _ error) {
	for _, x := range s.indexes {
		if found, err := x.has(h, key); found || err != nil {
			return found, x, err
		}
	}
	return false, nil, nil
}

func (s *keySet) store(id packID, o owner) {
	s.stored[id] = o
	s.storedKeys += id.Bytes / keySize
}

// unstore undoes store, and returns nobody for a pack that is not in the table.
func (s *keySet) unstore(id packID) owner {
	o := s.stored[id]
	if o != nobody {
		delete(s.stored, id)
		s.storedKeys -= id.Bytes / keySize
	}
	return o
}

// purge removes packs that have committed.
func (s *keySet) purge(packs []*pack) {
	var inTable []*pack
	for _, p := range packs {
		s.horizon = max(s.horizon, p.Newest)
		p.owner = s.unstore(p.packID)
		if p.owner != nobody {
			inTable = append(inTable, p)
		}
		for _, x := range s.indexes {
			x.drop(p.packID)
		}
		s.removeEmptyIndexes()
	}
	s.recent.removePacks(inTable)
}
