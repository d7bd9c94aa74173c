package sqlite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
)

// indexSlack bounds the keys that a start reads to one in so many, and the work of
// writing indexes to so many times the keys that are added.
const indexSlack = 8

// keysPerBucket leaves a third of the slots free, so that a search ends soon.
const keysPerBucket = 2

// outgrewIndex reports whether so many keys have come or gone that a new index is worth its cost.
func (s *keySet) outgrewIndex(least int64) bool {
	changed := s.index.keys
	for id, o := range s.stored {
		if s.index.isLive(o) {
			changed -= id.Bytes / keySize
		} else {
			changed += id.Bytes / keySize
		}
	}
	return changed >= max(least, s.index.keys/indexSlack)
}

// writeIndex replaces the set's index by one of all its committed keys. If it
// cannot find them all, it removes the index, so that the next start reads the ledger.
func (s *keySet) writeIndex() error {
	file, err := os.Create(s.indexPath + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) // it is gone if all went well
	err = s.encodeIndex(file)
	err = errors.Join(err, file.Sync(), file.Close())
	if errors.Is(err, errDamagedIndex) {
		return errors.Join(fmt.Errorf("%s: %w", s.indexPath, err), os.RemoveAll(s.indexPath))
	}
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), s.indexPath)
}

func (s *keySet) encodeIndex(to io.Writer) error {
	var ids []packID
	var missing int64
	renamed := make([]owner, s.last+1)
	for id, o := range s.stored {
		ids = append(ids, id)
		missing += id.Bytes / keySize
		renamed[o] = owner(len(ids))
	}
	footer := indexFooter{packs: uint64(len(ids)), seed: rand.Uint64()}
	out := bufio.NewWriter(to) // it keeps any error for Flush
	var slots []slot
	var built indexShard
	for i := range s.recent.shards {
		slots = appendRenamed(slots[:0], s.recent.shards[i].slots, renamed)
		old := &s.index.shards[i]
		for b := range old.buckets {
			if !old.isSound(b) { // or the damage would get a checksum that fits
				return errDamagedIndex
			}
			slots = appendRenamed(slots, old.buckets[b].slots[:], renamed)
		}
		built.fill(slots, footer.seedOf(i))
		_, _ = out.Write(bytesOf(built.buckets))
		footer.buckets[i] = uint64(len(built.buckets))
		missing -= int64(len(slots))
	}
	if missing != 0 {
		return errDamagedIndex
	}
	footer.sum = footer.checksum(ids)
	_, _ = out.Write(bytesOf(ids))
	_, _ = out.Write(bytesOf([]indexFooter{footer}))
	return out.Flush()
}

// appendRenamed appends the slots whose owners have a new name, under that name.
func appendRenamed(to, slots []slot, renamed []owner) []slot {
	for _, kept := range slots {
		if name := renamed[kept.owner]; name != nobody {
			to = append(to, slot{kept.key, name})
		}
	}
	return to
}

// fill makes s hold just the given slots.
func (s *indexShard) fill(slots []slot, seed uint64) {
	count := len(slots)/keysPerBucket + 1
	s.buckets = slices.Grow(s.buckets[:0], count)[:count]
	clear(s.buckets)
	s.seed = seed
	for i := range slots {
		s.put(&slots[i])
	}
	for i := range s.buckets {
		s.buckets[i].sum = s.checksum(i)
	}
}

func (s *indexShard) put(kept *slot) {
	for i := s.home(hash(&kept.key)); ; i = s.after(i) {
		if free := s.buckets[i].find(&kept.key); free != nil {
			*free = *kept
			return
		}
	}
}
