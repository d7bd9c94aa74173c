package dryrun

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/internal/state/keyed"
)

// itemOverhead is about the memory that an item takes beside its data.
const itemOverhead = 100

// spool sorts more items than fit in memory: it writes sorted runs, and merges them as they
// are read. Items of one place keep their order.
type spool struct {
	path string
	// runSize is how much memory the items of one run take.
	runSize int

	items []keyed.Item
	size  int
	// ends holds where each run ends in the file.
	ends []int64
}

func byPlace(a, b keyed.Item) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Line, b.Line))
}

func (s *spool) add(item keyed.Item) error {
	s.items = append(s.items, item)
	s.size = s.size + len(item.Key) + len(item.Data) + itemOverhead
	if s.size < s.runSize {
		return nil
	}
	return s.writeRun()
}

func (s *spool) writeRun() error {
	file, err := os.OpenFile(s.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	slices.SortStableFunc(s.items, byPlace)
	out := bufio.NewWriterSize(file, 256<<10)
	for _, item := range s.items {
		_, _ = out.Write(keyed.Append(out.AvailableBuffer(), item)) // Flush has the error
	}
	flushErr := out.Flush()
	end, err := file.Seek(0, io.SeekEnd)
	s.items = nil
	s.size = 0
	s.ends = append(s.ends, end)
	return errors.Join(flushErr, err, file.Close())
}

// cursor is the next item of a run.
type cursor struct {
	keyed.Item
	run  int
	rest *stream.Stream
}

func (s *spool) sorted() iter.Seq2[keyed.Item, error] {
	return func(yield func(keyed.Item, error) bool) {
		if err := s.merge(func(item keyed.Item) bool { return yield(item, nil) }); err != nil {
			yield(keyed.Item{}, err)
		}
	}
}

func (s *spool) merge(take func(keyed.Item) bool) error {
	if err := s.writeRun(); err != nil {
		return err
	}
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	var queue []cursor // the first comes last
	advance := func(c cursor) (err error) {
		if c.Item, err = keyed.Next(c.rest); errors.Is(err, io.EOF) {
			return nil
		}
		at, _ := slices.BinarySearchFunc(queue, c, func(a, b cursor) int { return cmp.Or(byPlace(b.Item, a.Item), b.run-a.run) })
		queue = slices.Insert(queue, at, c)
		return err
	}
	for run, start := 0, int64(0); run < len(s.ends) && err == nil; run, start = run+1, s.ends[run] {
		err = advance(cursor{run: run, rest: stream.New(io.NewSectionReader(file, start, s.ends[run]-start))})
	}
	for err == nil && len(queue) > 0 {
		first := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if !take(first.Item) {
			break
		}
		err = advance(first)
	}
	return err
}
