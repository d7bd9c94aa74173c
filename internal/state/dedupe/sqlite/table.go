package sqlite

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// Keys are divided into shards by their hashes, so that work on all of them needs little memory and holds up no claim for long.
	shardBits = 8
	shards    = 1 << shardBits

	minSlots = 1 << 11
	// usualSlots take 40 MB. A table grows quickly up to that size, and past it only while it cannot spill.
	usualSlots = 1 << 21
	// usualKeys fill those as far as searches stay short.
	usualKeys = usualSlots * 25 / 32
)

// keyTable holds the owner of each key, in a hash table with linear probing. A set of keys outgrows every
// cache, so what counts is the wait for memory. A Go map waits twice for each key, and one key after
// another; this waits once, and can do so for a whole block at a time.
type keyTable struct {
	// slots has a length of 0 or a power of two. Keys lie in about the order of their hashes.
	slots []slot
	used  int
	// touched keeps the compiler from dropping the loads of touch.
	touched owner
}

// slot is free if it has no owner.
type slot struct {
	key   [keySize]byte
	owner owner
}

// hash spreads even keys that are not random. Indexes depend on it.
func hash(key *[keySize]byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	h := (binary.LittleEndian.Uint64(key[:])*odd ^ binary.LittleEndian.Uint64(key[8:])) * odd
	return (h ^ h>>32) * odd
}

func shardOf(h uint64) int { return int(h >> (64 - shardBits)) }

func (t *keyTable) home(h uint64) int {
	at, _ := bits.Mul64(h, uint64(len(t.slots)))
	return int(at)
}

func (t *keyTable) after(i int) int { return (i + 1) & (len(t.slots) - 1) }

// touch starts to fetch the slots of a hash, so that a later call does not wait for them.
func (t *keyTable) touch(h uint64) {
	if len(t.slots) > 0 {
		at := t.home(h)
		t.touched += t.slots[at].owner + t.slots[t.after(at+2)].owner
	}
}

// seek returns the slot that holds a key or else the free one that would, in a table that has some.
func (t *keyTable) seek(h uint64, key *[keySize]byte) int {
	i := t.home(h)
	for t.slots[i].owner != nobody && t.slots[i].key != *key {
		i = t.after(i)
	}
	return i
}

// reserve makes room for so many more keys.
func (t *keyTable) reserve(keys int) {
	size := max(len(t.slots), minSlots)
	for t.used+keys > size*29/32 || t.used+keys > size/2 && size < usualSlots {
		if size < usualSlots {
			size *= 2
		}
		size *= 2
	}
	if size != len(t.slots) {
		t.resize(size)
	}
}

// shrink gives back what the table has taken past its usual size, once it needs that no more.
func (t *keyTable) shrink() {
	if len(t.slots) > usualSlots && t.used < usualKeys/2 {
		t.resize(usualSlots)
	}
}

func (t *keyTable) resize(size int) {
	old := t.slots
	t.slots = allocate[slot](size)
	for i := range old {
		if kept := &old[i]; kept.owner != nobody {
			t.slots[t.seek(hash(&kept.key), &kept.key)] = *kept
		}
	}
	free(old)
}

// put fills the free slot that seek has found, for which room was reserved.
func (t *keyTable) put(at int, key *[keySize]byte, o owner) {
	t.slots[at] = slot{*key, o}
	t.used++
}

func (t *keyTable) free() {
	free(t.slots)
	*t = keyTable{}
}

// addPack takes over any of its keys that a spill has yet to remove.
func (t *keyTable) addPack(p *pack) {
	t.reserve(len(p.keys) / keySize)
	for key := range p.all() {
		at := t.seek(hash(key), key)
		if t.slots[at].owner == nobody {
			t.used++
		}
		t.slots[at] = slot{*key, p.owner}
	}
}

// removePack removes those of its keys that it owns. One that could not be read owns none.
func (t *keyTable) removePack(p *pack) {
	if len(t.slots) == 0 {
		return
	}
	for key := range p.all() {
		if at := t.seek(hash(key), key); t.slots[at].owner == p.owner {
			t.remove(at)
		}
	}
}

// removePacks goes through the whole table if any has its keys in a file.
func (t *keyTable) removePacks(packs []*pack) {
	var inFiles []owner
	for _, p := range packs {
		if p.isInFile() {
			inFiles = append(inFiles, p.owner)
		} else {
			t.removePack(p)
		}
	}
	names := newRenaming(inFiles)
	for shard := 0; len(inFiles) > 0 && shard < shards; shard++ {
		t.removeOwned(shard, names)
	}
}

// remove frees a slot, and moves up the keys that had to pass it.
func (t *keyTable) remove(free int) {
	t.used--
	mask := len(t.slots) - 1
	for i := t.after(free); t.slots[i].owner != nobody; i = t.after(i) {
		if home := t.home(hash(&t.slots[i].key)); (i-home)&mask >= (i-free)&mask {
			t.slots[free], free = t.slots[i], i
		}
	}
	t.slots[free] = slot{}
}

// span returns the slots in which the keys of a shard can lie, among others. They may go round the table's end.
func (t *keyTable) span(shard int) (first, count int) {
	count = len(t.slots) / shards
	first = shard * count
	for count > 0 && t.slots[(first+count)&(len(t.slots)-1)].owner != nobody {
		count++
	}
	return first, count
}

// appendShard appends the keys of a shard whose owners have a new name, under that name.
func (t *keyTable) appendShard(to []slot, shard int, names renaming) []slot {
	first, count := t.span(shard)
	for i := range count {
		kept := &t.slots[(first+i)&(len(t.slots)-1)]
		if name := names.of(kept.owner); name != nobody && shardOf(hash(&kept.key)) == shard {
			to = append(to, slot{kept.key, name})
		}
	}
	return to
}

// removeOwned removes at least those keys of a shard whose owners have a new name.
func (t *keyTable) removeOwned(shard int, names renaming) {
	first, count := t.span(shard)
	for i := count - 1; i >= 0; i-- { // so the keys that move up have been looked at, and are few
		at := (first + i) & (len(t.slots) - 1)
		for names.of(t.slots[at].owner) != nobody {
			t.remove(at)
		}
	}
}

// renaming gives some owners other numbers.
type renaming struct {
	first owner
	names []owner
}

// newRenaming numbers some owners from 1.
func newRenaming(owners []owner) (r renaming) {
	if len(owners) == 0 {
		return r
	}
	r.first = slices.Min(owners)
	r.names = make([]owner, slices.Max(owners)-r.first+1)
	for i, o := range owners {
		r.names[o-r.first] = owner(i + 1)
	}
	return r
}

// of returns nobody for any other.
func (r renaming) of(o owner) owner {
	if o-r.first >= owner(len(r.names)) {
		return nobody
	}
	return r.names[o-r.first]
}
