package sqlite

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"
	"os"
	"unsafe"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/sqldb"
)

// keyIndex is a [keyTable] in a file, mapped into memory, so that a start need not read
// millions of keys. It only repeats packs of the ledger, and never changes: packs that
// are purged cease to be live, and later ones are read as if there were no index.
//
// The file is lists, each a uint64 count and the items as they lie in memory: the IDs of the
// packs, whose owners count from 1, and then the slots of each shard. Another layout, or
// another hash, needs another [indexName].
type keyIndex struct {
	mapped []byte
	table  keyTable
	// live says, by owner, which packs the ledger still has. It is nil if there is no index.
	live []bool
	keys int64
}

const indexName = "%s-keys1-%016x"

// indexSlack bounds the keys that a start reads to one in so many, and the work of
// writing indexes to so many times the keys that are added.
const indexSlack = 8

var errDamagedIndex = errors.New("it is damaged")

// indexPath differs from ledger to ledger, so that one which is made anew finds no index.
func (l *Ledger) indexPath(r sqldb.Reader, name keySetName) (string, error) {
	var id string
	_, err := r.Get([]any{&id}, `SELECT id FROM identity`)
	return fmt.Sprintf(indexName, l.path, xxh3.HashString(fmt.Sprintf("%s %q %q", id, name.scope, name.agent))), err
}

func (x *keyIndex) holds(o owner) bool { return int(o) < len(x.live) }

func (x *keyIndex) ownerOf(key *[keySize]byte) owner {
	if o := x.table.ownerOf(key); x.holds(o) && x.live[o] {
		return o
	}
	return nobody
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

func (x *keyIndex) parse(data []byte) ([]packID, error) {
	ids, whole := cutList[packID](&data)
	for i := 0; whole && i < len(x.table.shards); i++ {
		s := &x.table.shards[i]
		s.slots, whole = cutList[slot](&data)
		whole = whole && bits.OnesCount(uint(len(s.slots))) == 1
	}
	if !whole || len(data) > 0 {
		return nil, errDamagedIndex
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

// outgrewIndex reports whether so many keys have come or gone that a new index is worth its cost.
func (s *keySet) outgrewIndex(least int64) bool {
	changed := s.index.keys
	for id, o := range s.stored {
		if s.index.holds(o) {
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
	var ids []packID
	var missing int64
	renamed := make([]owner, s.last+1)
	for id, o := range s.stored {
		ids, missing = append(ids, id), missing+id.Bytes/keySize
		renamed[o] = owner(len(ids))
	}
	out := bufio.NewWriter(file)
	writeList(out, ids)
	var merged shard
	for i := range s.recent.shards {
		merged.merge(renamed, s.index.table.shards[i].slots, s.recent.shards[i].slots)
		writeList(out, merged.slots)
		missing -= int64(merged.used)
	}
	if err := errors.Join(out.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	if missing != 0 {
		return errors.Join(fmt.Errorf("%s: %w", s.indexPath, errDamagedIndex), os.Remove(s.indexPath))
	}
	return os.Rename(file.Name(), s.indexPath)
}

// merge makes s hold just the keys of the lists whose owners have a new name.
func (s *shard) merge(renamed []owner, lists ...[]slot) {
	each := func(do func(*slot)) {
		for _, list := range lists {
			for i := range list {
				if o := list[i].owner; int(o) < len(renamed) && renamed[o] != nobody {
					do(&list[i])
				}
			}
		}
	}
	s.used = 0
	each(func(*slot) { s.used++ })
	s.slots = append(s.slots[:0], make([]slot, 1<<bits.Len(uint(s.used*256/minLoad+1)))...)
	each(func(kept *slot) { s.put(&kept.key, renamed[kept.owner]) })
}

// writeList leaves any error for Flush.
func writeList[T packID | slot](out *bufio.Writer, items []T) {
	_, _ = out.Write(binary.NativeEndian.AppendUint64(nil, uint64(len(items))))
	_, _ = out.Write(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(*new(T)))))
}

// cutList returns the list at the start of data, without copying it, and reports whether there is one.
func cutList[T packID | slot](data *[]byte) ([]T, bool) {
	if len(*data) < 8 {
		return nil, false
	}
	count, rest, size := binary.NativeEndian.Uint64(*data), (*data)[8:], uint64(unsafe.Sizeof(*new(T)))
	if count > uint64(len(rest))/size {
		return nil, false
	}
	if *data = rest[count*size:]; count == 0 {
		return nil, true
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&rest[0])), count), true
}
