package message

import (
	"errors"
	"io"
	"strings"

	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const codeBadRecord = "BAD_RECORD"

// NewReader returns a reader that has a decoder make one record of each message.
func NewReader(in agent.Stream, decoder agent.Decoder) agent.RecordReader {
	return reader{in, decoder}
}

type reader struct {
	in      agent.Stream
	decoder agent.Decoder
}

func (reader) Resume() []byte { return nil }

func (r reader) Read(records agent.Allocator) (*udr.Record, error) {
	m, err := Peek(r.in)
	if err != nil {
		return nil, err
	}
	offset := r.in.Offset()
	r.in.Advance(len(m.Frame))
	record, err := r.decode(m.Payload, records)
	if errors.Is(err, agent.ErrOutage) || errors.Is(err, agent.ErrFatal) { // which is no fault of the message
		return nil, err
	}
	if err != nil {
		return nil, &agent.BadRecord{Code: codeBadRecord, Message: err.Error(), Offset: offset, Bytes: strings.NewReader(m.Frame)}
	}
	record.Origin.Offset = offset
	record.Origin.Line = 0
	return record, nil
}

func (r reader) decode(payload string, records agent.Allocator) (*udr.Record, error) {
	content := r.decoder.Decode(&whole{rest: payload}, nil)
	record, err := content.Read(records)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the message holds no record")
	}
	if err != nil {
		return nil, err
	}
	if _, err := content.Read(records); !errors.Is(err, io.EOF) {
		return nil, errors.New("the message goes on after its record")
	}
	return record, nil
}

// whole is a stream whose window has all its bytes.
type whole struct {
	rest   string
	offset int64
}

func (w *whole) Window() string { return w.rest }
func (*whole) Fill() error      { return io.EOF }
func (w *whole) Offset() int64  { return w.offset }
func (*whole) Line() int64      { return 1 }

func (w *whole) Advance(n int) {
	w.rest = w.rest[n:]
	w.offset += int64(n)
}
