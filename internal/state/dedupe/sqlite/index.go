package sqlite

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// keyIndex is older keys in a file. Memory has about two bytes for each, which tell nearly all other keys from them
// and say where to read. It only repeats packs of the ledger, and never changes: those that are purged cease to be live.
//
// The file holds, as they lie in memory: for each shard its slots, bucket after bucket, and its summary; then the IDs
// of the packs, whose owners count from 1; and a footer. Another layout, or another hash, needs another [indexName].
type keyIndex struct {
	file   *os.File
	shards [shards]indexShard
	// summaries is the memory of them all.
	summaries []uint64

	ids  []packID
	keys int64
	// live says, by owner, which packs the ledger still has, and owners has those.
	live   []bool
	owners map[packID]owner
	// read is the bucket at hand.
	read []slot
}

// indexName takes the ledger's path and a fingerprint of the set. A random word follows it.
const indexName = "%s-keys3-%016x-"

var errDamagedIndex = errors.New("it is damaged")

// indexShard is the summary of one: a filter, and the places of its buckets.
type indexShard struct {
	// filter is a Bloom filter in which all the bits of a key lie in one word.
	filter  []uint64
	buckets []bucket
	// offset is where its slots start.
	offset int64
}

// bucket is some slots in the file. They are checked at each use, which also finds damage that comes while the file is open.
type bucket struct {
	end, sum uint32
}

type indexFooter struct {
	keys [shards]uint32
	// sums covers the summary of each shard.
	sums  [shards]uint32
	packs uint64
	// sum covers the IDs of the packs and the rest of the footer.
	sum uint64
}

const (
	// With keysPerWord, about one key in two hundred that an index lacks costs a read.
	keysPerWord   = 4
	keysPerBucket = 32

	slotSize    = int64(unsafe.Sizeof(slot{}))
	packIDSize  = int64(unsafe.Sizeof(packID{}))
	footerSize  = int64(unsafe.Sizeof(indexFooter{}))
	footerSumAt = unsafe.Offsetof(indexFooter{}.sum)
)

func (f *indexFooter) checksum(ids []packID) uint64 {
	footer := bytesOf(unsafe.Slice(f, 1))
	return xxh3.HashSeed(footer[:footerSumAt], xxh3.Hash(bytesOf(ids)))
}

func checksumOf[T flat](items []T) uint32 { return uint32(xxh3.Hash(bytesOf(items))) }

// summaryWords returns the size of the summary of so many keys.
func summaryWords(keys int) int { return keys/keysPerWord + 1 + keys/keysPerBucket + 1 }

// newIndexShard lays one out in the words of its summary.
func newIndexShard(keys int, summary []uint64) indexShard {
	words := keys/keysPerWord + 1
	return indexShard{filter: summary[:words], buckets: unsafe.Slice((*bucket)(unsafe.Pointer(&summary[words])), len(summary)-words)}
}

// placeOf spreads the hashes of one shard over so many places, in their order.
func placeOf(h uint64, places int) int { return int(uint64(uint32(h>>24)) * uint64(places) >> 32) }

func filterBits(h uint64) uint64 { return 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63) }

func (x *keyIndex) filterWord(h uint64) uint64 {
	s := &x.shards[shardOf(h)]
	return s.filter[placeOf(h, len(s.filter))]
}

func (s *indexShard) start(bucket int) uint32 {
	if bucket == 0 {
		return 0
	}
	return s.buckets[bucket-1].end
}

// has reports whether a live pack holds a key. It answers only from slots that are sound.
func (x *keyIndex) has(h uint64, key *[keySize]byte) (_ bool, err error) {
	if x.filterWord(h)&filterBits(h) != filterBits(h) {
		return false, nil
	}
	s := &x.shards[shardOf(h)]
	b := placeOf(h, len(s.buckets))
	if x.read, err = x.readBuckets(x.read, s, b, b+1); err != nil {
		return false, err
	}
	for i := range x.read {
		if x.read[i].key == *key && x.live[x.read[i].owner] {
			return true, nil
		}
	}
	return false, nil
}

// readBuckets returns their slots, in the memory of room.
func (x *keyIndex) readBuckets(room []slot, s *indexShard, from, to int) ([]slot, error) {
	first := s.start(from)
	count := int(s.start(to) - first)
	room = slices.Grow(room[:0], count)[:count]
	if _, err := x.file.ReadAt(bytesOf(room), s.offset+int64(first)*slotSize); err != nil {
		return nil, fmt.Errorf("read %s: %w", x.file.Name(), err)
	}
	for b := from; b < to; b++ {
		if checksumOf(room[s.start(b)-first:s.start(b+1)-first]) != s.buckets[b].sum {
			return nil, fmt.Errorf("%s: %w", x.file.Name(), errDamagedIndex)
		}
	}
	return room, nil
}

// openIndex returns one of which no pack is live yet.
func openIndex(path string) (*keyIndex, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	x := &keyIndex{file: file, owners: map[packID]owner{}}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		err = x.parse(file, size)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), x.close())
	}
	return x, nil
}

// parse reads all but the slots.
func (x *keyIndex) parse(file io.ReaderAt, size int64) error {
	footers := make([]indexFooter, 1)
	if size < footerSize || !readAt(file, footers, size-footerSize) {
		return errDamagedIndex
	}
	footer, rest := &footers[0], size-footerSize
	if footer.packs > uint64(rest/packIDSize) {
		return errDamagedIndex
	}
	x.ids = make([]packID, footer.packs)
	rest -= int64(footer.packs) * packIDSize
	words := 0
	for _, keys := range footer.keys {
		x.keys += int64(keys)
		words += summaryWords(int(keys))
	}
	if !readAt(file, x.ids, rest) || footer.sum != footer.checksum(x.ids) || rest != x.keys*slotSize+8*int64(words) {
		return errDamagedIndex
	}
	x.live = make([]bool, len(x.ids)+1)
	x.summaries = allocate[uint64](words)
	return x.readSummaries(file, footer)
}

func (x *keyIndex) readSummaries(file io.ReaderAt, footer *indexFooter) error {
	var offset int64
	rest := x.summaries
	for i, keys := range footer.keys {
		summary := rest[:summaryWords(int(keys))]
		rest = rest[len(summary):]
		x.shards[i] = newIndexShard(int(keys), summary)
		x.shards[i].offset = offset
		offset += int64(keys) * slotSize
		if !readAt(file, summary, offset) || checksumOf(summary) != footer.sums[i] {
			return errDamagedIndex
		}
		offset += 8 * int64(len(summary))
	}
	return nil
}

func readAt[T flat](file io.ReaderAt, into []T, offset int64) (whole bool) {
	n, _ := file.ReadAt(bytesOf(into), offset) // any error makes it read less
	return n == len(bytesOf(into))
}

// adopt makes live those of its packs that take hands over.
func (x *keyIndex) adopt(take func(packID) bool) {
	for i, id := range x.ids {
		if take(id) {
			x.live[i+1] = true
			x.owners[id] = owner(i + 1)
		}
	}
}

// drop ends a pack's life here, and reports whether it had one.
func (x *keyIndex) drop(id packID) bool {
	o := x.owners[id]
	x.live[o] = false
	delete(x.owners, id)
	return o != nobody
}

func (x *keyIndex) close() error {
	free(x.summaries)
	x.summaries = nil
	return x.file.Close()
}

// remove closes the index for good.
func (x *keyIndex) remove() {
	// What is left does no harm, and the next start removes it.
	_ = x.close()
	_ = os.Remove(x.file.Name())
}
