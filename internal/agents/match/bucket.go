package match

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/agent"
)

// buckets is how many the keys are divided into. Stored state depends on it, so it must never change.
const buckets = 16

var bucketKeys = func() (keys [buckets]string) {
	for i := range keys {
		keys[i] = fmt.Sprintf("bucket-%02d", i+1)
	}
	return keys
}()

// bucketOf returns the one that holds a key. Stored state depends on it, so it must never change.
func bucketOf(key []byte) int { return int(xxh3.Hash(key) % buckets) }

// never is when a page is due. Only its bucket reads or drops it.
var never = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

// index is the state of a bucket. It counts all the records, and each of its pages is a state that counts none.
type index struct {
	pages []*page
	// written is the number of the last page.
	written int64
}

// page holds records in the order of their times. It never changes, and its span may overlap those of others.
type page struct {
	summary
	number int64
	size   int
	// fresh is its content, if the flush at work has made it.
	fresh []byte
}

func (x *index) total() (all summary) {
	for _, p := range x.pages {
		all.include(p.summary)
	}
	return all
}

func (x *index) encode() []byte {
	var w packed.Writer
	w.Int(indexMark)
	w.Int(x.written)
	for _, p := range x.pages {
		w.Int(p.number)
		w.Int(int64(p.size))
		w.Int(p.records[left])
		w.Int(p.records[right])
		w.Time(p.first, epoch)
		w.Time(p.last, p.first)
		w.Int(int64(p.due))
	}
	return w
}

func decodeIndex(data []byte) (x index, _ error) {
	in := packed.NewReader(data)
	in.Int()
	x.written = in.Int()
	for in.More() {
		p := new(page)
		p.number = in.Int()
		p.size = int(in.Int())
		p.records = [2]int64{in.Int(), in.Int()}
		p.first = in.Time(epoch)
		p.last = in.Time(p.first)
		p.due = deadline(in.Int())
		x.pages = append(x.pages, p)
	}
	return x, in.Err()
}

func markOf(data []byte) int64 {
	in := packed.NewReader(data)
	return in.Int()
}

// bucket is one that a flush is at work on.
type bucket struct {
	*matcher
	index
	batch agent.Batch
	name  string
}

// pageKey sorts after the bucket's own.
func (k *bucket) pageKey(p *page) string { return fmt.Sprint(k.name, "/", p.number) }

// read adds the entries of a page.
func (k *bucket) read(entries []entry, p *page) (_ []entry, err error) {
	data := p.fresh
	if data == nil {
		if data, err = k.batch.Kept(k.pageKey(p)); err != nil {
			return nil, err
		}
	}
	if len(data) == 0 {
		return nil, fmt.Errorf("its page %d is missing", p.number)
	}
	return k.appendEntries(entries, data)
}

func (k *bucket) remove(pages []*page) {
	removed := map[*page]bool{}
	for _, p := range pages {
		removed[p] = true
		if p.fresh == nil {
			k.spent = append(k.spent, k.pageKey(p))
		}
	}
	k.pages = slices.DeleteFunc(k.pages, func(p *page) bool { return removed[p] })
}

// store puts entries into new pages of about one size.
func (k *bucket) store(entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	entries, err := k.absorb(entries)
	if err != nil {
		return err
	}
	sorted := make([]*entry, len(entries))
	for i := range entries {
		sorted[i] = &entries[i]
	}
	slices.SortFunc(sorted, func(a, b *entry) int { return a.at.Compare(b.at) })
	size := sizeOf(entries)
	count := size/k.sizes.page + 1
	for share := range slices.Chunk(sorted, (len(sorted)+count-1)/count) {
		w := pageWriter{data: make([]byte, 0, size/count+size/count/16)}
		for _, e := range share {
			w.add(k.layout, e)
		}
		k.written++
		k.pages = append(k.pages, &page{summary: w.summary, number: k.written, size: len(w.data), fresh: w.data})
	}
	return nil
}

// absorb adds to a few entries those of the pages that are not much larger. So a trickle
// leaves few small pages, and a record is written again only when its page grows by half.
func (k *bucket) absorb(entries []entry) (_ []entry, err error) {
	full := k.sizes.page / 2
	for size := sizeOf(entries) + len(k.heads[left]) + len(k.heads[right]); size < full && len(k.pages) > 0; {
		least := slices.MinFunc(k.pages, func(a, b *page) int { return cmp.Compare(a.size, b.size) })
		if least.size >= min(2*size, full) {
			break
		}
		if entries, err = k.read(entries, least); err != nil {
			return nil, err
		}
		k.remove([]*page{least})
		size += least.size
	}
	return entries, nil
}

func sizeOf(entries []entry) (size int) {
	for i := range entries {
		size += entries[i].size()
	}
	return size
}

// keep stores the index and the new pages. What is still due has a further flush follow.
func (k *bucket) keep(until deadline) {
	if len(k.pages) == 0 {
		return
	}
	for _, p := range k.pages {
		if p.fresh != nil {
			k.batch.Keep(agent.State{Key: k.pageKey(p), Due: never, Data: p.fresh})
		}
	}
	total := k.total()
	due := total.due.time()
	if total.due <= until {
		due = agent.AtOnce
	}
	k.batch.Keep(agent.State{Key: k.name, Records: total.records[left] + total.records[right], Due: due, Data: k.encode()})
}
