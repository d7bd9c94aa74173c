package match

import (
	"bytes"
	"fmt"
	"time"

	"github.com/weir/weir/internal/record/codec"
	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/pkg/udr"
)

// The number with which each partial and each state of a bucket begins.
const (
	pageMark  = -7001
	indexMark = -7002
)

var epoch = time.Unix(0, 0)

// deadline is in Unix milliseconds, as the ledger keeps a state's.
type deadline int64

func (d deadline) time() time.Time { return time.UnixMilli(int64(d)).UTC() }

// entry is a record that waits.
type entry struct {
	side side
	// gone means that it is in a result.
	gone bool
	at   time.Time
	// due is the end of its wait, or of that of a record on which its result depends.
	due deadline
	// values are as package codec writes them, with no type.
	key, values []byte
}

// size is about what the entry takes in a page.
func (e *entry) size() int { return len(e.key) + len(e.values) + 9 }

// summary is what is known of a page without reading it.
type summary struct {
	records [2]int64
	// first and last are the least and the greatest time of its records, and due is their earliest.
	first, last time.Time
	due         deadline
}

func (s *summary) include(other summary) {
	if s.records == [2]int64{} {
		*s = other
		return
	}
	s.records[left] += other.records[left]
	s.records[right] += other.records[right]
	s.due = min(s.due, other.due)
	if other.first.Before(s.first) {
		s.first = other.first
	}
	if other.last.After(s.last) {
		s.last = other.last
	}
}

// pageWriter makes a page or a partial: the types of both sides, and then entries.
type pageWriter struct {
	summary
	data    packed.Writer
	lastDue deadline
}

func (w *pageWriter) add(l *layout, e *entry) {
	if len(w.data) == 0 {
		w.data.Int(pageMark)
		w.data.Bytes(l.heads[left])
		w.data.Bytes(l.heads[right])
	}
	w.data.Bool(e.side == right)
	w.data.Time(e.at, epoch)
	w.data.Int(int64(e.due - w.lastDue))
	w.data.Bytes(e.key)
	w.data.Bytes(e.values)
	w.lastDue = e.due
	added := summary{first: e.at, last: e.at, due: e.due}
	added.records[e.side] = 1
	w.include(added)
}

// appendEntries adds those of a page, which share its memory. Their values are of the types as they are now.
func (l *layout) appendEntries(entries []entry, page []byte) (_ []entry, err error) {
	in := packed.NewReader(page)
	in.Int()
	heads := [2][]byte{in.Bytes(), in.Bytes()}
	start := len(entries)
	var due deadline
	for in.More() {
		var e entry
		if in.Bool() {
			e.side = right
		}
		e.at = in.Time(epoch)
		due += deadline(in.Int())
		e.due = due
		e.key = in.Bytes()
		e.values = in.Bytes()
		entries = append(entries, e)
	}
	err = in.Err()
	for of, head := range heads {
		if err == nil && !bytes.Equal(head, l.heads[of]) {
			err = l.convert(entries[start:], side(of), head)
		}
	}
	return entries, err
}

// convert rewrites the values of one side, which have an earlier type.
func (l *layout) convert(entries []entry, of side, head []byte) error {
	earlier, err := codec.TypeOf(head)
	if err != nil {
		return err
	}
	for i := range entries {
		if entries[i].side != of {
			continue
		}
		stored := udr.New(earlier)
		if err := codec.Fill(stored, earlier, entries[i].values); err != nil {
			return err
		}
		r, err := codec.Convert(stored, l.types[of])
		if err != nil {
			return fmt.Errorf("a record that waits no longer fits its type; undo that change: %w", err)
		}
		entries[i].values = codec.AppendValues(nil, r)
	}
	return nil
}
