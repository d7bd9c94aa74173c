package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/confluent"
	"github.com/weir/weir/internal/format/exact"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

const (
	// emptyFrame is a message whose fields all have their defaults.
	emptyFrame = "\x00"
	// padding fails the source, since it may have begun within the message before it.
	padding = emptyFrame + emptyFrame
)

// decoder reads files in which each message follows its length, as a varint.
type decoder struct{ *codec }

func (c *codec) newDecoder(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	if options.Unrelated {
		return nil, agent.Mistakef("format", "%s reads files; for Kafka's messages, set confluent in it", c.name)
	}
	return decoder{c}, options.RefuseAll(c.name, t, c.typ)
}

func (d decoder) Routes() []format.Route { return format.MainRoute(d.typ) }

func (d decoder) Decode(in agent.Stream, _ []byte) agent.RecordReader { return reader{d.codec, in} }

type reader struct {
	*codec
	in agent.Stream
}

func (reader) Resume() []byte { return nil }

func (r reader) Read(records agent.Allocator) (*udr.Record, error) {
	offset := r.in.Offset()
	frame, body, err := r.peek()
	if err != nil {
		return nil, err
	}
	r.in.Advance(len(frame))
	record, err := r.parse(body, records)
	if err != nil {
		return nil, &agent.BadRecord{Code: format.CodeBadRecord, Message: err.Error(), Offset: offset, Bytes: strings.NewReader(frame)}
	}
	record.Origin.Offset = offset
	return record, nil
}

// peek fails the source at a wrong length, since nothing marks the start of the next message.
func (r reader) peek() (frame, body string, _ error) {
	for {
		window := r.in.Window()
		size, start := binary.Uvarint([]byte(window[:min(len(window), binary.MaxVarintLen64+1)]))
		if start < 0 || size > confluent.MaxSize {
			found := format.QuoteBytes(window[:max(start, -start)])
			return "", "", r.fault(fmt.Sprintf("expected a message's length as a varint, of at most %d MiB, but found %s", confluent.MaxSize>>20, found))
		}
		if strings.HasPrefix(window, padding) {
			return "", "", r.fault("expected a message but found NUL bytes, as an unfinished copy leaves; have the file sent again, or cut them off if it is whole")
		}
		// Only what follows tells an empty message from padding.
		if end := start + int(size); start > 0 && end <= len(window) && window != emptyFrame {
			return window[:end], window[start:end], nil
		}
		switch err := r.in.Fill(); {
		case errors.Is(err, agent.ErrUnfinished):
			return "", "", io.EOF
		case errors.Is(err, io.EOF) && window == emptyFrame:
			return window, "", nil
		case errors.Is(err, io.EOF) && window != "":
			return "", "", r.fault("the file ends within a message; it is cut short, or its messages do not each follow their length")
		case err != nil:
			return "", "", err
		}
	}
}

func (r reader) fault(message string) error {
	return &format.SourceError{Offset: r.in.Offset(), Message: message}
}

type encoder struct {
	*codec
	fit exact.Fitter
}

func (c *codec) newEncoder(t *udr.Type, options format.WriteOptions) (format.Encoder, error) {
	fit, err := exact.NewFitter(t, c.typ)
	if err != nil {
		return nil, agent.Mistakef("format", "%v", err)
	}
	return encoder{c, fit}, options.RefuseColumns(c.name)
}

func (encoder) Begin(dst []byte) ([]byte, error) { return dst, nil }
func (encoder) End(dst []byte) ([]byte, error)   { return dst, nil }

func (e encoder) Append(dst []byte, r *udr.Record) ([]byte, error) {
	fitted, err := e.fit(udr.RecordValue(r))
	if err != nil {
		return dst, err
	}
	body, err := e.appendRecord(nil, fitted.Record())
	if err != nil {
		return dst, err
	}
	if err := confluent.CheckSize(len(body)); err != nil {
		return dst, err
	}
	return append(binary.AppendUvarint(dst, uint64(len(body))), body...), nil
}
