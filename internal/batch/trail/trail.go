// Package trail encodes what became of each record of a batch, in pages that the store
// keeps. weir trace searches them by key, and weir rerate reads those of one batch.
//
// A note is a byte with its kind and flags; its agent and its source, if they are not
// those of the note before; its trace key, if it has one; how far its offset and its line
// are from those of the note before; and, if they are set, its Nth and its detail.
//
// Most records have two notes, so the second can be an echo: a byte with its kind, and how far
// the note whose trace key, offset and line it has is from the one that was echoed last.
package trail

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Kind is what a note says. The numbers are stored.
type Kind uint8

// The kinds of note.
const (
	// Delivered is noted for a forwarder, and so are the next two, which are corrections.
	// Those of an aggregate have its key as their detail.
	Delivered Kind = iota
	Reversed
	Replaced
	Filtered
	Duplicate
	Rejected
	Deferred
	// Aggregated has the aggregate's key as its detail.
	Aggregated
	// Rolled means that the record waits for its file.
	Rolled
	// judged is the first of the verdicts on a duplicate key, whose start is their detail.
	judged
)

// Judged returns the kind of note that keeps a verdict.
func Judged(v agent.Verdict) Kind { return judged + Kind(v) }

// Verdict undoes Judged.
func (k Kind) Verdict() (_ agent.Verdict, isOne bool) { return agent.Verdict(k - judged), k >= judged }

// Note is one thing that an agent did with one record.
type Note struct {
	Kind   Kind
	Agent  string
	Origin udr.Origin
	// Nth counts, from 0, the records of one origin that reach the agent.
	Nth    int
	Detail string
}

// Key returns the fingerprint of a trace key, which is never 0.
func Key(text string) uint64 { return max(xxh3.HashString(text), 1) }

const (
	kindBits = 0x0f
	hasNames = 0x10
	hasKey   = 0x20
	hasNth   = 0x40
	hasMore  = 0x80
	// echo stands in place of the kind, which then stands in place of the flags.
	echo = kindBits
	// reach is how many notes back an echo can go.
	reach = 1024

	// pageSize keeps a page well within a message.
	pageSize  = 512 << 10
	smallPage = 16 << 10
	maxDetail = 1 << 10
)

// Page is a part of an attempt's trail.
type Page struct {
	// Number counts from 0.
	Number int `json:"number"`
	// Filter tells most keys that the page lacks.
	Filter Filter `json:"-"`
	Notes  []byte `json:"-"`
}

// Writer makes the pages of one trail.
type Writer struct {
	// Full holds the pages that are complete. Its user numbers them and takes them away.
	Full []Page

	notes []byte
	keys  []uint64
	last  Note
	// recent is by line, or else by trace key, and count is the notes of the page.
	recent        [reach]numbered
	count, echoed int
}

// place is what an echo repeats.
type place struct {
	key          uint64
	offset, line int64
}

type numbered struct {
	place
	number int
}

// Add adds a note.
func (w *Writer) Add(kind Kind, agent string, origin *udr.Origin, nth int, detail string) {
	recent := &w.recent[cmp.Or(uint64(origin.Line), origin.TraceKey)%reach]
	known := recent.key == origin.TraceKey && recent.offset == origin.Offset && recent.line == origin.Line &&
		origin.TraceKey != 0 && w.count-recent.number <= reach
	if known && nth == 0 && detail == "" && agent == w.last.Agent && origin.Source == w.last.Origin.Source {
		w.notes = binary.AppendVarint(append(w.notes, byte(kind)<<4|echo), int64(recent.number-w.echoed))
		w.echoed = recent.number
	} else {
		recent.key, recent.offset = origin.TraceKey, origin.Offset
		recent.line, recent.number = origin.Line, w.count
		w.encode(kind, agent, origin, nth, detail)
	}
	w.last.Origin.Offset, w.last.Origin.Line = origin.Offset, origin.Line
	w.count++
	if len(w.notes) >= pageSize {
		w.EndPage()
		w.notes = make([]byte, 0, pageSize+maxDetail)
	} else if len(w.notes) > smallPage && cap(w.notes) < pageSize { // to grow step by step would make five times the garbage
		w.notes = slices.Grow(w.notes, pageSize+maxDetail-len(w.notes))
	}
}

func (w *Writer) encode(kind Kind, agent string, origin *udr.Origin, nth int, detail string) {
	head := byte(kind)
	start := len(w.notes)
	last := &w.last
	notes := append(w.notes, 0)
	if agent != last.Agent || origin.Source != last.Origin.Source {
		head = head | hasNames
		notes = appendText(appendText(notes, agent), origin.Source)
		last.Agent, last.Origin.Source = agent, origin.Source
	}
	if origin.TraceKey != 0 {
		head = head | hasKey
		notes = binary.LittleEndian.AppendUint64(notes, origin.TraceKey)
		w.keys = append(w.keys, origin.TraceKey)
	}
	notes = binary.AppendVarint(binary.AppendVarint(notes, origin.Offset-last.Origin.Offset), origin.Line-last.Origin.Line)
	if nth != 0 {
		head, notes = head|hasNth, binary.AppendVarint(notes, int64(nth))
	}
	if detail != "" {
		head = head | hasMore
		notes = appendText(notes, detail[:min(len(detail), maxDetail)])
	}
	notes[start], w.notes = head, notes
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// EndPage completes the page at hand, unless it is empty.
func (w *Writer) EndPage() {
	if len(w.notes) > 0 {
		*w = Writer{Full: append(w.Full, Page{Filter: newFilter(w.keys), Notes: w.notes}), keys: w.keys[:0]}
	}
}

var errDamaged = errors.New("a page of a batch's trail is damaged")

// Notes yields those of a page.
func Notes(page []byte) iter.Seq2[Note, error] {
	return func(yield func(Note, error) bool) {
		var note Note
		for in := (&reader{rest: page}); len(in.rest) > 0; {
			in.next(&note)
			if in.damaged {
				yield(Note{}, errDamaged)
				return
			} else if !yield(note, nil) {
				return
			}
		}
	}
}

type reader struct {
	rest    []byte
	damaged bool
	// places is a ring of those of the latest notes.
	places        [reach]place
	count, echoed int64
}

// next turns the note before into the next.
func (in *reader) next(note *Note) {
	if head := in.take(1)[0]; head&kindBits == echo {
		in.nextEcho(note, Kind(head>>4))
	} else {
		in.nextInFull(note, head)
	}
	in.places[in.count%reach], in.count = place{note.Origin.TraceKey, note.Origin.Offset, note.Origin.Line}, in.count+1
	in.damaged = in.damaged || note.Kind > Judged(agent.KeyTooOld)
}

func (in *reader) nextEcho(note *Note, kind Kind) {
	in.echoed += in.number()
	in.damaged = in.damaged || in.echoed < max(in.count-reach, 0) || in.echoed >= in.count
	if !in.damaged {
		at := in.places[in.echoed%reach]
		note.Kind = kind
		note.Nth = 0
		note.Detail = ""
		note.Origin.TraceKey = at.key
		note.Origin.Offset = at.offset
		note.Origin.Line = at.line
	}
}

func (in *reader) nextInFull(note *Note, head byte) {
	note.Kind = Kind(head & kindBits)
	note.Origin.TraceKey = 0
	note.Nth = 0
	note.Detail = ""
	if head&hasNames != 0 {
		note.Agent = in.text()
		note.Origin.Source = in.text()
	}
	if head&hasKey != 0 {
		key := in.take(8)
		if !in.damaged {
			note.Origin.TraceKey = binary.LittleEndian.Uint64(key)
		}
	}
	note.Origin.Offset += in.number()
	note.Origin.Line += in.number()
	if head&hasNth != 0 {
		note.Nth = int(in.number())
	}
	if head&hasMore != 0 {
		note.Detail = in.text()
	}
}

func (in *reader) take(n int64) (taken []byte) {
	in.damaged = in.damaged || n < 0 || n > int64(len(in.rest))
	if !in.damaged {
		taken, in.rest = in.rest[:n], in.rest[n:]
	}
	return taken
}

func (in *reader) number() int64 {
	n, size := binary.Varint(in.rest)
	in.damaged = in.damaged || size <= 0
	in.take(int64(size))
	return n
}

func (in *reader) text() string { return string(in.take(in.number())) }

// Filter is a Bloom filter in which all the bits of a key lie in one word.
type Filter []byte

// With keysPerWord, at most about one page in forty is read for a key that it lacks.
const keysPerWord = 6

func newFilter(keys []uint64) Filter {
	f := make(Filter, 8*((len(keys)+keysPerWord-1)/keysPerWord))
	for _, key := range keys {
		word, bits := f.placeOf(key)
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|bits)
	}
	return f
}

func (f Filter) placeOf(key uint64) (word []byte, bits uint64) {
	at := (key >> 32) * uint64(len(f)/8) >> 32
	return f[8*at:], 1<<(key&63) | 1<<(key>>6&63) | 1<<(key>>12&63) | 1<<(key>>18&63) | 1<<(key>>24&63)
}

// MayHold is true of every key on the filter's page, and of few others.
func (f Filter) MayHold(key uint64) bool {
	if len(f) < 8 {
		return false
	}
	word, bits := f.placeOf(key)
	return binary.LittleEndian.Uint64(word)&bits == bits
}
