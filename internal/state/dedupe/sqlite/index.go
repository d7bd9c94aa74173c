package sqlite

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unsafe"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/infra/sqldb"
)

// keyIndex is a hash table of keys in a file, mapped into memory, so that a start need not read
// millions of keys. It only repeats packs of the ledger, and never changes: packs that
// are purged cease to be live, and later ones are read as if there were no index.
//
// The file holds, as they lie in memory: the buckets of each shard, the IDs of the packs, whose
// owners count from 1, and a footer. Another layout, or another hash, needs another [indexName].
type keyIndex struct {
	mapped []byte
	shards [1 << shardBits]indexShard
	// live says, by owner, which packs the ledger still has. It is nil if there is no index.
	live []bool
	keys int64
	// touched keeps the compiler from dropping the loads of touch.
	touched uint32
}

const (
	indexName = "%s-keys2-%016x"
	// uncheckedIndexName is that of an index without checksums, which is never read.
	uncheckedIndexName = "%s-keys1-%016x"
)

var errDamagedIndex = errors.New("it is damaged")

// indexShard is a hash table with linear probing, which has at least one free slot.
type indexShard struct {
	buckets []bucket
	seed    uint64
}

// bucket is one line of the processor's cache. It is checked at each use, which costs a start
// nothing, and also finds damage that comes while the file is open.
type bucket struct {
	slots [3]slot
	sum   uint32
}

type indexFooter struct {
	buckets [1 << shardBits]uint64
	packs   uint64
	// seed is random, so that no part of another index passes for a part of this one.
	seed uint64
	// sum covers the IDs of the packs and the rest of the footer.
	sum uint64
}

const (
	bucketSize  = uint64(unsafe.Sizeof(bucket{}))
	packIDSize  = uint64(unsafe.Sizeof(packID{}))
	footerSize  = uint64(unsafe.Sizeof(indexFooter{}))
	footerSumAt = unsafe.Offsetof(indexFooter{}.sum)
)

// indexPath differs from ledger to ledger, so that one which is made anew finds no index.
func (k *Keys) indexPath(r sqldb.Reader, pattern string, name keySetName) (string, error) {
	var id string
	_, err := r.Get([]any{&id}, `SELECT id FROM identity`)
	return fmt.Sprintf(pattern, k.path, xxh3.HashString(fmt.Sprintf("%s %q %q", id, name.scope, name.agent))), err
}

func (f *indexFooter) checksum(ids []packID) uint64 {
	footer := bytesOf(unsafe.Slice(f, 1))
	return xxh3.HashSeed(footer[:footerSumAt], xxh3.Hash(bytesOf(ids)))
}

func (f *indexFooter) seedOf(shard int) uint64 { return f.seed + uint64(shard)<<32 }

// checksum depends on the bucket's place too, so that one in the wrong place fails it.
func (s *indexShard) checksum(i int) uint32 {
	return uint32(xxh3.HashSeed(bytesOf(s.buckets[i].slots[:]), s.seed+uint64(i)))
}

func (s *indexShard) isSound(i int) bool { return s.buckets[i].sum == s.checksum(i) }

func (s *indexShard) home(h uint64) int {
	return int(uint64(uint32(h>>16)) * uint64(len(s.buckets)) >> 32)
}

func (s *indexShard) after(i int) int {
	if i+1 == len(s.buckets) {
		return 0
	}
	return i + 1
}

// find returns the slot that holds key, or else the first that is free, or else nil.
func (b *bucket) find(key *[keySize]byte) *slot {
	for i := range b.slots {
		if s := &b.slots[i]; s.owner == nobody || s.key == *key {
			return s
		}
	}
	return nil
}

func (x *keyIndex) isLive(o owner) bool { return int(o) < len(x.live) && x.live[o] }

// touch starts to fetch the bucket of a key, so that a later call does not wait for it.
func (x *keyIndex) touch(key *[keySize]byte) {
	h := hash(key)
	s := &x.shards[shardNumber(h)]
	x.touched += s.buckets[s.home(h)].sum
}

// ownerOf answers only from buckets that are sound, and reports whether it could.
func (x *keyIndex) ownerOf(key *[keySize]byte) (_ owner, sound bool) {
	h := hash(key)
	s := &x.shards[shardNumber(h)]
	for i := s.home(h); s.isSound(i); i = s.after(i) {
		found := s.buckets[i].find(key)
		if found == nil {
			continue
		}
		if x.isLive(found.owner) {
			return found.owner, true
		}
		return nobody, true
	}
	return nobody, false
}

// open returns the owners of the index's packs, none of which is live yet.
func (x *keyIndex) open(path string) (map[packID]owner, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		x.mapped, err = unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	}
	var ids []packID
	if err == nil {
		ids, err = x.parse(x.mapped)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), x.close())
	}
	owners := make(map[packID]owner, len(ids))
	for i, id := range ids {
		owners[id] = owner(i + 1)
		x.keys += id.Bytes / keySize
	}
	x.live = make([]bool, len(ids)+1)
	return owners, nil
}

// parse finds the shards and the IDs of the packs. It reads no bucket.
func (x *keyIndex) parse(data []byte) ([]packID, error) {
	if uint64(len(data)) < footerSize || len(data)%int(unsafe.Alignof(indexFooter{})) != 0 {
		return nil, errDamagedIndex
	}
	footer := &cutEnd[indexFooter](&data, 1)[0]
	if footer.packs > uint64(len(data))/packIDSize {
		return nil, errDamagedIndex
	}
	ids := cutEnd[packID](&data, footer.packs)
	if footer.sum != footer.checksum(ids) {
		return nil, errDamagedIndex
	}
	for i := len(x.shards) - 1; i >= 0; i-- {
		if footer.buckets[i] > uint64(len(data))/bucketSize {
			return nil, errDamagedIndex
		}
		x.shards[i] = indexShard{cutEnd[bucket](&data, footer.buckets[i]), footer.seedOf(i)}
	}
	return ids, nil
}

func (x *keyIndex) close() (err error) {
	if x.mapped != nil {
		err = unix.Munmap(x.mapped)
	}
	*x = keyIndex{}
	return err
}

// flat is the types that hold no pointer, and so can lie in a file.
type flat interface {
	bucket | slot | packID | indexFooter
}

func bytesOf[T flat](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(items[0])))
}

// cutEnd takes items off the end of data, which must hold them, without copying them.
func cutEnd[T flat](data *[]byte, count uint64) []T {
	if count == 0 {
		return nil
	}
	var item T
	start := len(*data) - int(count)*int(unsafe.Sizeof(item))
	items := unsafe.Slice((*T)(unsafe.Pointer(&(*data)[start])), count)
	*data = (*data)[:start]
	return items
}
