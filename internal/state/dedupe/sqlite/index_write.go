package sqlite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// shardSource appends the keys of a shard, each with the place of its pack among the new index's, from 1.
type shardSource func(to []slot, shard int) ([]slot, error)

// writeIndex makes one of some packs. It is not synced, since a start passes over one that is damaged.
func writeIndex(path string, ids []packID, source shardSource) (*keyIndex, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	err = errors.Join(encodeIndex(file, ids, source), file.Close())
	var x *keyIndex
	if err == nil {
		x, err = openIndex(path)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("write %s: %w", path, err), os.Remove(path))
	}
	return x, nil
}

func encodeIndex(to io.Writer, ids []packID, source shardSource) (err error) {
	footer := indexFooter{packs: uint64(len(ids))}
	out := bufio.NewWriter(to) // it keeps any error for Flush
	found := make([]int64, len(ids)+1)
	var slots, sorted []slot
	var summary []uint64
	for i := range shards {
		if slots, err = source(slots[:0], i); err != nil {
			return err
		}
		for j := range slots {
			found[slots[j].owner]++
		}
		sorted = slices.Grow(sorted[:0], len(slots))[:len(slots)]
		summary = append(summary[:0], make([]uint64, summaryWords(len(slots)))...)
		newIndexShard(len(slots), summary).fill(sorted, slots)
		_, _ = out.Write(bytesOf(sorted))
		_, _ = out.Write(bytesOf(summary))
		footer.keys[i], footer.sums[i] = uint32(len(slots)), checksumOf(summary)
	}
	// A pack that is not whole here, as when it was purged meanwhile, must never pass for one that is.
	ids = slices.Clone(ids)
	for i := range ids {
		if found[i+1] != ids[i].Bytes/keySize {
			ids[i] = packID{}
		}
	}
	footer.sum = footer.checksum(ids)
	_, _ = out.Write(bytesOf(ids))
	_, _ = out.Write(bytesOf([]indexFooter{footer}))
	return out.Flush()
}

// fill makes a blank summary that of some slots, which it sorts by their buckets.
func (s indexShard) fill(sorted, slots []slot) {
	for i := range slots {
		h := hash(&slots[i].key)
		s.filter[placeOf(h, len(s.filter))] |= filterBits(h)
		s.buckets[placeOf(h, len(s.buckets))].end++
	}
	// Each bucket's end begins at its start, and moves as it is filled.
	var start uint32
	for i, b := range s.buckets {
		s.buckets[i].end = start
		start += b.end
	}
	for i := range slots {
		b := &s.buckets[placeOf(hash(&slots[i].key), len(s.buckets))]
		sorted[b.end] = slots[i]
		b.end++
	}
	for i := range s.buckets {
		s.buckets[i].sum = checksumOf(sorted[s.start(i):s.start(i+1)])
	}
}
