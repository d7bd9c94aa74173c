// Package stream slides a window over a source and keeps exact count of what has
// been consumed, so that a batch can end between any two records. It knows no format.
package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/record/parquettype"
	"github.com/weir/weir/pkg/agent"
)

// Reads start small, for the many sources that are, and double up to maxRead.
const (
	firstRead = 8 << 10
	maxRead   = 128 << 10
)

// Stream implements [agent.Stream]. Each Fill reads into memory that was never
// used before, so a string that points into a window stays true for good.
type Stream struct {
	// Tap, if set, is shown every consumed byte once, in order. It must not change them.
	Tap func(consumed []byte)
	// History is that of the position at which the stream began.
	History History

	source  io.Reader
	growing bool
	doubted bool
	err     error // why source gives no more

	buffer   string
	consumed int // how much of buffer lies before the window
	counted  int // how much of buffer lies before line
	digested int // how much of buffer is in digest
	readSize int

	// noEnd is an offset at which the source must not end, if expecting.
	noEnd     int64
	expecting bool
	skipped   bool

	start, offset, line int64
	digest              xxhash.Digest
	// resumedAt is the checksum at start, which stands even if an erasure has changed the stored digest.
	resumedAt uint64
}

// New returns a stream over a whole source.
func New(source io.Reader) *Stream { return At(source, 0, 1) }

// At returns a stream over a piece that was cut from a source at this offset and line.
func At(piece io.Reader, offset, line int64) *Stream {
	s := &Stream{source: piece, start: offset, offset: offset, line: line, readSize: firstRead}
	s.digest.Reset()
	return s
}

// Window implements [agent.Stream].
func (s *Stream) Window() string { return s.buffer[s.consumed:] }

// Offset implements [agent.Stream].
func (s *Stream) Offset() int64 { return s.offset }

// Line implements [agent.Stream].
func (s *Stream) Line() int64 {
	s.line += int64(strings.Count(s.buffer[s.counted:s.consumed], "\n"))
	s.counted = s.consumed
	return s.line
}

// Advance implements [agent.Stream].
func (s *Stream) Advance(n int) {
	s.offset += int64(n)
	s.consumed += len(s.Window()[:n])
}

// Fill implements [agent.Stream].
func (s *Stream) Fill() error {
	if s.err != nil {
		return s.err
	}
	s.Flush()
	window := s.Window()
	buffer := uncleared(len(window) + max(s.readSize, len(window)))
	filled := copy(buffer, window)
	s.readSize = min(4*s.readSize, maxRead)
	for filled < len(buffer) && s.err == nil {
		var n int
		n, s.err = s.source.Read(buffer[filled:])
		filled += n
	}
	s.History.Columns = cmp.Or(parquettype.Of(s.source), s.History.Columns)
	if s.growing && errors.Is(s.err, io.EOF) {
		s.err = agent.ErrUnfinished
	}
	if filled == len(window) {
		return s.err
	}
	s.line = s.Line()
	s.buffer = unsafe.String(&buffer[0], filled)
	s.consumed = 0
	s.counted = 0
	s.digested = 0
	return nil
}

// uncleared returns memory that is about to be overwritten. Only a builder allocates without clearing.
func uncleared(size int) []byte {
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0) // an empty string need not point anywhere
	return unsafe.Slice(unsafe.StringData(b.String()), size)
}

// Flush brings the checksum and the tap up to the window.
func (s *Stream) Flush() {
	pending := s.buffer[s.digested:s.consumed]
	s.digested = s.consumed
	_, _ = s.digest.WriteString(pending) // never fails
	if s.Tap != nil && pending != "" {
		s.Tap(unsafe.Slice(unsafe.StringData(pending), len(pending)))
	}
}

// Read consumes bytes into p.
func (s *Stream) Read(p []byte) (int, error) {
	if s.Window() == "" {
		if err := s.Fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.Window())
	s.Advance(n)
	return n, nil
}

// Skip consumes all that is left. The source has been given up, so it may end anywhere.
func (s *Stream) Skip() error {
	s.skipped = true
	for {
		s.Advance(len(s.Window()))
		if s.Fill() != nil {
			return s.Err()
		}
	}
}

// ExpectMore says that the source cannot end where the window starts.
func (s *Stream) ExpectMore() { s.noEnd, s.expecting = s.offset, true }

// Exhausted reports whether all of the source has been consumed, and no more is expected.
func (s *Stream) Exhausted() bool {
	expectsMore := s.expecting && s.offset == s.noEnd && !s.skipped
	return !expectsMore && s.Window() == "" && s.Fill() != nil && s.Err() == nil
}

// Err returns the reason why the source could not be read to its end, if there is one yet.
func (s *Stream) Err() error {
	if errors.Is(s.err, io.EOF) || errors.Is(s.err, agent.ErrUnfinished) {
		return nil
	}
	return s.err
}

// state is the stored form of [agent.Position.State].
type state struct {
	Line   int64  `json:"line"`
	Digest []byte `json:"digest"`
	Resume []byte `json:"resume,omitempty"`
	History
}

// Position returns the place that the stream has reached, holding the decoder's resume state.
func (s *Stream) Position(resume []byte) agent.Position {
	s.Flush()
	return s.position(resume, s.History.at(s.start, s.offset))
}

func (s *Stream) position(resume []byte, history History) agent.Position {
	// Neither a digest nor a state can fail to marshal.
	digest, _ := s.digest.MarshalBinary()
	encoded, _ := json.Marshal(state{s.Line(), digest, resume, history})
	checksum := s.digest.Sum64()
	if s.offset == s.start && s.resumedAt != 0 {
		checksum = s.resumedAt
	}
	return agent.Position{Offset: s.offset, Checksum: checksum, State: encoded}
}

// Resume returns a stream over rest, the content of a source after from, and the
// decoder's resume state at that point.
func Resume(rest io.Reader, from agent.Position, growing bool) (*Stream, []byte, error) {
	s := At(rest, from.Offset, 1)
	s.growing = growing
	if from.State == nil {
		return s, nil, nil
	}
	var stored state
	err := json.Unmarshal(from.State, &stored)
	if err == nil {
		err = s.digest.UnmarshalBinary(stored.Digest)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the stored position is damaged: %w", err)
	}
	s.line, s.History = stored.Line, stored.History
	s.resumedAt = from.Checksum
	return s, stored.Resume, nil
}

// After returns the offset and the checksum at the end of rest, the content of a source after from.
func After(from agent.Position, rest io.Reader) (agent.Position, error) {
	s, _, err := Resume(nil, from, false)
	if err != nil {
		return from, err
	}
	read, err := io.Copy(&s.digest, rest)
	return agent.Position{Offset: from.Offset + read, Checksum: s.digest.Sum64()}, err
}
