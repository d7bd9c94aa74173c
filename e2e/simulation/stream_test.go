package simulation

import (
	"bytes"
	"fmt"
	"strconv"
)

// A stream is a sender's text. Files hold it, or its start, under any number of names.
type stream struct {
	text []byte
	// written is how much of the text the sender has let out so far.
	written int
	spans   []span
	// names are all that its files have had.
	names []string
}

// A span is where a call lies in a stream, with its line end.
type span struct {
	call       *call
	start, end int
}

func (w *world) newStream() *stream {
	s := &stream{text: []byte(w.flow.format.header)}
	w.streams = append(w.streams, s)
	return s
}

// newCalls makes a few, or now and then enough for a file that is not small.
func (w *world) newCalls() []*call {
	calls := make([]*call, w.between(1, 6))
	if w.oneIn(6) {
		calls = make([]*call, w.between(800, 1600))
	}
	for i := range calls {
		prefix := pick(w, prefixes)
		if w.oneIn(30) {
			prefix = unrated
		}
		calls[i] = w.model.newCall(fmt.Sprint(prefix, w.between(1000, 9999)), w.between(100, 99999))
	}
	return calls
}

func (s *stream) add(f format, calls []*call) {
	s.text = append(s.text, f.open...)
	for _, c := range calls {
		start := len(s.text)
		s.text = fmt.Appendf(s.text, f.record, c.id, c.callee, c.seconds)
		s.spans = append(s.spans, span{c, start, len(s.text)})
	}
	s.text = append(s.text, f.close...)
}

func (s *stream) paused() bool {
	return s.written < len(s.text)
}

// cutPoint is a place between low and high. It favours a record's last bytes, where a cut can pass for a whole record.
func (w *world) cutPoint(s *stream, low, high int) int {
	point := w.between(low, high)
	if w.oneIn(3) {
		return point
	}
	lineEnd := point + bytes.IndexByte(s.text[point:], '\n') + 1
	return min(max(lineEnd-w.between(0, 3), low), high)
}

// closedAt tells the model that a closed file ends after size bytes of the stream.
func (s *stream) closedAt(size int) {
	for _, at := range s.spans {
		if size <= at.start || size >= at.end {
			continue
		}
		if cells := bytes.Split(s.text[at.start:size], []byte(",")); len(cells) == 3 {
			if seconds, err := strconv.Atoi(string(cells[2])); err == nil {
				at.call.shortened = append(at.call.shortened, seconds)
			}
		}
	}
}

// describe says for the story where a stream is cut.
func (s *stream) describe(size int) string {
	return fmt.Sprintf("%d of %d bytes, ending %q", size, len(s.text), s.text[max(size-24, 0):size])
}

func describeCalls(calls []*call) string {
	return calls[0].id + ".." + calls[len(calls)-1].id
}
