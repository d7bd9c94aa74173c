package sqlite

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A table is in shards that grow one by one, so that growing never needs twice its memory.
const (
	shardBits = 8
	// A shard doubles when it is from minLoad to minLoad+loadSpread 256ths full. All fill at
	// the same pace, so with one limit they would all hold up the same few batches.
	minLoad    = 200
	loadSpread = 24
	minSlots   = 128
	slotSize   = int(unsafe.Sizeof(slot{}))
)

// keyTable holds the owner of each key. A set of keys outgrows every cache, so what
// counts is the wait for memory. A Go map waits twice for each key, and one key after
// another; this waits once, and can do so for a whole block at a time.
type keyTable struct {
	shards [1 << shardBits]shard
	// touched keeps the compiler from dropping the loads of touch.
	touched owner
}

// shard is a hash table with linear probing. Its length is 0 or a power of two.
type shard struct {
	slots []slot
	used  int
}

// slot is free if it has no owner.
type slot struct {
	key   [keySize]byte
	owner owner
}

// hash spreads even keys that are not random. Its top bits choose the shard. Indexes depend on it.
func hash(key *[keySize]byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h := (binary.LittleEndian.Uint64(key[:])*odd ^ binary.LittleEndian.Uint64(key[8:])) * odd
	return (h ^ h>>32) * odd
}

func shardNumber(h uint64) int { return int(h >> (64 - shardBits)) }

func (t *keyTable) shardOf(h uint64) *shard { return &t.shards[shardNumber(h)] }

func (s *shard) home(h uint64) int { return int(h>>16) & (len(s.slots) - 1) }

// touch starts to fetch the slot of a key, so that a later call does not wait for it.
func (t *keyTable) touch(key *[keySize]byte) {
	h := hash(key)
	if s := t.shardOf(h); len(s.slots) > 0 {
		t.touched += s.slots[s.home(h)].owner
	}
}

// seek returns the place of the slot that holds key, or else of the free one that would.
func (s *shard) seek(h uint64, key *[keySize]byte) int {
	i := s.home(h)
	for s.slots[i].owner != nobody && s.slots[i].key != *key {
		i = (i + 1) & (len(s.slots) - 1)
	}
	return i
}

func (t *keyTable) ownerOf(key *[keySize]byte) owner {
	h := hash(key)
	if s := t.shardOf(h); len(s.slots) > 0 {
		return s.slots[s.seek(h, key)].owner
	}
	return nobody
}

// add adds a key that has no owner.
func (t *keyTable) add(key *[keySize]byte, o owner) {
	h := hash(key)
	s := t.shardOf(h)
	s.used++
	if 256*s.used > (minLoad+shardNumber(h)%loadSpread)*len(s.slots) {
		s.grow()
	}
	s.slots[s.seek(h, key)] = slot{*key, o}
}

func (s *shard) grow() {
	old := s.slots
	s.slots = newSlots(max(2*len(old), minSlots))
	for i := range old {
		if kept := &old[i]; kept.owner != nobody {
			s.put(&kept.key, kept.owner)
		}
	}
	freeSlots(old)
}

// newSlots takes memory from the system. In Go's heap, each byte of it would let
// another byte of garbage pile up.
func newSlots(count int) []slot {
	memory, err := unix.Mmap(-1, 0, count*slotSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		// On a goroutine of its own it ends the process, as the heap would, and cancels no batch.
		go panic(fmt.Errorf("no memory for duplicate keys: %w", err))
		select {}
	}
	clear(memory) // a page that is read before it is written is mapped twice
	return unsafe.Slice((*slot)(unsafe.Pointer(&memory[0])), count)
}

func freeSlots(slots []slot) {
	if slots != nil {
		_ = unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(&slots[0])), len(slots)*slotSize)) // newSlots has mapped just this
	}
}

// free empties a table that was filled by add.
func (t *keyTable) free() {
	for i := range t.shards {
		freeSlots(t.shards[i].slots)
	}
	*t = keyTable{}
}

// put needs a free slot, and does not count it as used.
func (s *shard) put(key *[keySize]byte, o owner) { s.slots[s.seek(hash(key), key)] = slot{*key, o} }

// remove frees a key's slot, and moves up those that had to pass it.
func (t *keyTable) remove(key *[keySize]byte) {
	if t.ownerOf(key) == nobody {
		return
	}
	s := t.shardOf(hash(key))
	s.used--
	free, mask := s.seek(hash(key), key), len(s.slots)-1
	for i := (free + 1) & mask; s.slots[i].owner != nobody; i = (i + 1) & mask {
		if home := s.home(hash(&s.slots[i].key)); (i-home)&mask >= (i-free)&mask {
			s.slots[free], free = s.slots[i], i
		}
	}
	s.slots[free] = slot{}
}

// removeOwned removes all keys of some owners, which are in order, by a search of the whole table.
func (t *keyTable) removeOwned(by []owner) {
	first, chosen := by[0], make([]bool, by[len(by)-1]-by[0]+1)
	for _, o := range by {
		chosen[o-first] = true
	}
	isChosen := func(o owner) bool { return o-first < owner(len(chosen)) && chosen[o-first] }
	for s := range t.shards {
		for i, slots := 0, t.shards[s].slots; i < len(slots); i++ {
			for isChosen(slots[i].owner) { // another key may move into the slot
				t.remove(new(slots[i].key))
			}
		}
	}
}
