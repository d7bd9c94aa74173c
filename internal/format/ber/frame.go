package ber

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// Frame is a vendor's header before each record, which holds the record's length.
type Frame struct {
	Size         int  `yaml:"size" required:"true" doc:"The bytes of the header before each record."`
	LengthAt     int  `yaml:"length_at" doc:"Where the length is in the header, from 0."`
	LengthSize   int  `yaml:"length_size" default:"2" doc:"The bytes of the length, from 1 to 4."`
	LittleEndian bool `yaml:"little_endian" doc:"The length has its low byte first."`
	Inclusive    bool `yaml:"inclusive" doc:"The length counts the header too."`
}

// maxHeaderSize bounds the header of a file or of a frame.
const maxHeaderSize = 1 << 20

func (f *Frame) check() error {
	switch {
	case f.Size < 1 || f.Size > maxHeaderSize:
		return agent.Mistakef("frame.size", "a frame's header has 1 to %d bytes, not %d", maxHeaderSize, f.Size)
	case f.LengthSize < 1 || f.LengthSize > 4:
		return agent.Mistakef("frame.length_size", "a length has 1 to 4 bytes, not %d", f.LengthSize)
	case f.LengthAt < 0 || f.LengthAt > f.Size-f.LengthSize:
		return agent.Mistakef("frame.length_at", "a length of %d bytes at %d is not within a header of %d", f.LengthSize, f.LengthAt, f.Size)
	}
	return nil
}

// measure returns the size of the frame that header starts, with the header.
func (f *Frame) measure(header string) int64 {
	var room [4]byte
	length := append(room[:0], header[f.LengthAt:][:f.LengthSize]...)
	if f.LittleEndian {
		slices.Reverse(length)
	}
	if f.Inclusive {
		return bigEndian(string(length))
	}
	return bigEndian(string(length)) + int64(f.Size)
}

// fillIn puts the length into a frame that starts with a header of the given size.
func (f *Frame) fillIn(frame []byte, header int) error {
	length := int64(len(frame))
	if !f.Inclusive {
		length -= int64(header)
	}
	if length>>(8*f.LengthSize) != 0 {
		return fmt.Errorf("the length %d does not fit in the frame's %d bytes", length, f.LengthSize)
	}
	written := appendBigEndian(frame[:f.LengthAt], length, f.LengthSize)[f.LengthAt:]
	if f.LittleEndian {
		slices.Reverse(written)
	}
	return nil
}

// measureFrame returns the sizes of the header and of the whole of the frame in the window.
func (r *reader) measureFrame() (header int, whole int64) {
	window := r.in.Window()
	header, whole = r.frame.Size, r.frame.measure(window)
	if r.ts32297 && hasReleaseExtension(window) {
		return header + 1, whole + 1
	}
	return header, whole
}

func (r *reader) readFrame(records agent.Allocator) (*udr.Record, error) {
	err := r.seekFrame()
	if errors.Is(err, io.EOF) && !r.replaying {
		return nil, r.checkFileEnd()
	}
	if err == nil {
		err = r.in.need(r.frame.Size, "the header of a frame")
	}
	if err != nil {
		return nil, err
	}
	start, size := r.measureFrame()
	switch {
	case size <= int64(start):
		return nil, r.in.failf("the frame has no room for a record; check its settings and, if the bytes only fill space, set filler")
	case size > maxRecordSize:
		return nil, r.refuseLong(size)
	}
	if err := r.in.need(int(size), "a frame"); err != nil {
		return nil, err
	}
	frame := r.in.Window()[:size]
	e, err := r.unframe(frame, start)
	if err != nil {
		return nil, r.refuse(frame, err, r.in.Offset())
	}
	return r.take(frame, e, start, records)
}

// unframe returns the one element of a frame, which only filler may follow.
func (r *reader) unframe(frame string, start int) (e element, err error) {
	if r.ts32297 && !isBER(frame) {
		return e, &fault{cause: errors.New("the record's header says that it is not in BER"), found: frame}
	}
	if e, err = cutElement(frame[start:]); errors.Is(err, errShort) {
		err = fmt.Errorf("the record overruns the %d bytes that its frame gives it", len(frame)-start)
	}
	if err != nil {
		return e, &fault{cause: err, found: frame[start:], at: start}
	}
	for at := start + len(e.whole); at < len(frame); at++ {
		if !r.in.isFiller(frame[at]) {
			return e, &fault{cause: errors.New("the frame goes on after its record; if the rest only fills it, set filler"), found: frame[at:], at: at}
		}
	}
	return e, nil
}

// seekFrame passes over filler, or returns [io.EOF].
func (r *reader) seekFrame() error {
	for ; ; r.in.Advance(1) {
		if r.in.Window() == "" {
			if err := r.in.Fill(); err != nil {
				return err
			}
		}
		if r.replaying || !r.in.isFiller(r.in.Window()[0]) {
			return nil
		}
		if found, err := r.startsFrame(); found || err != nil {
			return err
		}
	}
}

// startsFrame tells filler from a length that starts with the same byte, as 00 05 does:
// in a frame, the tag of a record follows the header.
func (r *reader) startsFrame() (bool, error) {
	const longestTag = 6
	if enough, err := r.in.has(r.frame.Size); !enough {
		return false, err
	}
	start, size := r.measureFrame()
	end := int(min(size, int64(start+longestTag)))
	if end <= start {
		return false, nil
	}
	if enough, err := r.in.has(end); !enough {
		return false, err
	}
	h, _ := parseHeader(r.in.Window()[start:end] + "\x00") // a fault in the length is the record's own
	return slices.Contains(r.record.starts, h.tag), nil
}
