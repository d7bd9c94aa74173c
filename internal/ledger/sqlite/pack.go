package sqlite

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unsafe"

	"github.com/weir/weir/internal/record/packed"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

const (
	// maxPackSize lets a pack fit one of SQLite's pages, and freshPackSize leaves it room to grow there.
	maxPackSize   = 8000
	freshPackSize = 6800
)

// place is where a key lies among those of its log.
type place struct {
	hash int64
	key  string
}

func placeOf(key string) place { return place{keyed.HashOf(key), key} }

func (p place) compare(other place) int {
	if p.hash != other.hash {
		return cmp.Compare(p.hash, other.hash)
	}
	return cmp.Compare(p.key, other.key)
}

// slot is a state in a pack, whose memory it shares. Its data is head and then rest.
type slot struct {
	place
	records, due int64
	head, rest   []byte
}

func slotOf(s agent.State) slot {
	return slot{place: placeOf(s.Key), records: s.Records, due: s.Due.UnixMilli(), rest: s.Data}
}

// state returns a copy.
func (s *slot) state() agent.State {
	state := agent.State{Key: strings.Clone(s.key), Records: s.records, Due: time.UnixMilli(s.due).UTC()}
	if size := len(s.head) + len(s.rest); size > 0 {
		state.Data = append(append(make([]byte, 0, size), s.head...), s.rest...)
	}
	return state
}

func (s *slot) isDue(which keyed.Due) bool {
	return s.records > 0 == which.Open && s.due <= which.Until.UnixMilli()
}

// shared returns how many bytes of head the slot's data starts with.
func (s *slot) shared(head []byte) int {
	size := packed.CommonPrefix(head, s.head)
	if size < len(s.head) {
		return size
	}
	return size + packed.CommonPrefix(head[size:], s.rest)
}

// headOf returns what the data of all slots starts with, which is mostly the description of a type.
func headOf(slots []slot) []byte {
	head := slots[0].state().Data
	for i := 1; i < len(slots); i++ {
		head = head[:slots[i].shared(head)]
	}
	return head
}

// encodePack writes the head of some slots, and then each one's key, records, due time and further data.
func encodePack(slots []slot) []byte {
	head := headOf(slots)
	w := make(packed.Writer, 0, maxPackSize)
	w.Bytes(head)
	for i := range slots {
		s := &slots[i]
		w.Count(len(s.key))
		w = append(w, s.key...)
		w.Int(s.records)
		w.Int(s.due)
		w.Count(len(s.head) + len(s.rest) - len(head))
		inHead := min(len(head), len(s.head))
		w = append(w, s.head[inHead:]...)
		w = append(w, s.rest[len(head)-inHead:]...)
	}
	return w
}

// decodePack adds the slots of a pack, which must never change, to dst.
func decodePack(dst []slot, pack []byte) ([]slot, error) {
	in := packed.NewReader(pack)
	head := in.Bytes()
	for in.More() {
		key := in.Bytes()
		s := slot{place: placeOf(unsafe.String(unsafe.SliceData(key), len(key))), head: head}
		s.records = in.Int()
		s.due = in.Int()
		s.rest = in.Bytes()
		dst = append(dst, s)
	}
	if err := in.Err(); err != nil {
		return nil, fmt.Errorf("read a pack of states: %w", err)
	}
	return dst, nil
}
