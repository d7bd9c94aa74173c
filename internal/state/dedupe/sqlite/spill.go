package sqlite

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
)

// mergeWidth indexes of about one size become one. So a key is written a few times in all, and a claim asks a few filters.
const mergeWidth = 4

// mustSpill reports whether the table is full, and enough of its keys have committed. The caller holds mu.
func (s *keySet) mustSpill() bool {
	return s.recent.used >= s.spillAt && s.storedKeys > int64(s.spillAt/4) && !s.closed
}

// spillSoon has keys moved to an index while claims go on, if the table is full. The caller holds mu.
func (s *keySet) spillSoon() {
	if s.spilling || !s.mustSpill() {
		return
	}
	s.spilling = true
	s.upkeep.Go(s.spill)
}

// spill moves the table's committed keys to a new index. The caller has set spilling, and does not hold mu.
func (s *keySet) spill() {
	err := s.moveToIndex()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spilling = false
	if err != nil {
		slog.Warn("duplicate keys stay in memory, since their index was not written", "error", err)
		s.spillAt += s.spillAt/2 + 1
	} else if !s.merging {
		s.merging = true
		s.upkeep.Go(s.mergeAll)
	}
}

func (s *keySet) moveToIndex() error {
	s.mu.Lock()
	ids := slices.Collect(maps.Keys(s.stored))
	owners := make([]owner, len(ids))
	for i, id := range ids {
		owners[i] = s.stored[id]
	}
	s.mu.Unlock()

	names := newRenaming(owners)
	x, err := writeIndex(s.indexStem+rand.Text(), ids, func(to []slot, shard int) ([]slot, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.recent.appendShard(to, shard, names), nil
	})
	if err != nil {
		return err
	}

	s.mu.Lock()
	x.adopt(func(id packID) bool { return s.unstore(id) != nobody })
	s.indexes = append(s.indexes, x)
	for i := range ids {
		if !x.live[i+1] { // what is not whole there stays here
			names.names[owners[i]-names.first] = nobody
		}
	}
	s.mu.Unlock()
	for shard := range shards {
		s.mu.Lock()
		s.recent.removeOwned(shard, names)
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent.shrink()
	return nil
}

// mergeAll merges for as long as there is need, or until that fails. The caller has set merging.
func (s *keySet) mergeAll() {
	var err error
	for {
		s.mu.Lock()
		s.removeEmptyIndexes()
		sources := alike(s.indexes)
		s.merging = sources != nil && err == nil
		done := !s.merging
		s.mu.Unlock()
		if done {
			return
		}
		if err = s.merge(sources); err != nil {
			slog.Warn("indexes of duplicate keys were not merged, so claims are slower", "error", err)
		}
	}
}

func (s *keySet) removeEmptyIndexes() {
	s.indexes = slices.DeleteFunc(s.indexes, func(x *keyIndex) bool {
		if len(x.owners) == 0 {
			x.remove()
		}
		return len(x.owners) == 0
	})
}

// alike returns the smallest mergeWidth indexes of which none is that many times another, or nil.
func alike(indexes []*keyIndex) []*keyIndex {
	bySize := slices.SortedFunc(slices.Values(indexes), func(a, b *keyIndex) int { return cmp.Compare(a.keys, b.keys) })
	for ; len(bySize) >= mergeWidth; bySize = bySize[1:] {
		if bySize[mergeWidth-1].keys < (mergeWidth-1)*bySize[0].keys {
			return bySize[:mergeWidth]
		}
	}
	return nil
}

func (s *keySet) merge(sources []*keyIndex) error {
	var ids []packID
	names := make([][]owner, len(sources))
	s.mu.Lock()
	for i, x := range sources {
		names[i] = make([]owner, len(x.live))
		for id, o := range x.owners {
			ids = append(ids, id)
			names[i][o] = owner(len(ids))
		}
	}
	s.mu.Unlock()

	var read []slot
	merged, err := writeIndex(s.indexStem+rand.Text(), ids, func(to []slot, shard int) (_ []slot, err error) {
		for i, x := range sources {
			if read, err = s.readShard(read, x, shard); err != nil {
				return nil, err
			}
			for _, kept := range read {
				if name := names[i][kept.owner]; name != nobody {
					to = append(to, slot{kept.key, name})
				}
			}
		}
		return to, nil
	})
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	merged.adopt(func(id packID) bool {
		return slices.ContainsFunc(sources, func(x *keyIndex) bool { return x.drop(id) })
	})
	s.indexes = append(s.indexes, merged)
	return nil
}

// readShard returns all its slots, or none of an index that has been removed.
func (s *keySet) readShard(room []slot, x *keyIndex, number int) ([]slot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(x.owners) == 0 {
		return room[:0], nil
	}
	shard := &x.shards[number]
	return x.readBuckets(room, shard, 0, len(shard.buckets))
}
