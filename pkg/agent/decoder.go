package agent

import (
	"errors"
	"io"

	"github.com/weir/weir/pkg/udr"
)

// Decoder turns the bytes of a source into records. Each record leaves by the
// route that was declared with its type.
type Decoder interface {
	// Decode starts to read in, which may begin in the middle of a source. resume
	// is then what [RecordReader.Resume] returned at that point.
	Decode(in Stream, resume []byte) RecordReader
}

// RecordReader reads the records of one stream.
type RecordReader interface {
	// Read returns the next record, with the line and offset of its origin set, and
	// leaves the stream just after it. The error is
	//
	//   - [io.EOF] when no whole record is left;
	//   - a [*BadRecord] if only this record cannot be decoded;
	//   - any other if the source cannot be read on, which cancels the batch.
	//
	// Other agents may be at work on earlier records meanwhile. So Read must not touch a
	// record that it has returned, nor use the allocator of an earlier call.
	Read(Allocator) (*udr.Record, error)
	// Resume returns what a reader needs to go on from here, such as the header.
	// It is stored, so later versions must understand it.
	Resume() []byte
}

// BadRecord is a record that cannot be decoded. It goes to ECS as it is.
type BadRecord struct {
	Code, Message string
	Line, Offset  int64
	// Bytes yields the record's bytes, such that decoding them alone meets the same
	// fault. The caller reads it to its end before it reads the next record.
	Bytes io.Reader
}

func (e *BadRecord) Error() string { return e.Message }

// ErrUnfinished means that a stream has no more bytes for now, but that its
// source may still be growing. A reader leaves an incomplete record unconsumed
// and returns [io.EOF].
var ErrUnfinished = errors.New("the source is still being written")

// Stream is a window that slides over the bytes of a source.
type Stream interface {
	// Window returns the bytes that are read but not yet consumed. They never
	// change, so records may point into them.
	Window() string
	// Fill makes the window longer, or else returns [io.EOF], [ErrUnfinished] or
	// the reason why the source cannot be read.
	Fill() error
	// Advance consumes the first n bytes of the window.
	Advance(n int)
	// Offset returns the position of the window in the source.
	Offset() int64
	// Line returns the line on which the window starts, from 1.
	Line() int64
}
