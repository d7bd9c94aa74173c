package avro

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/weir/weir/internal/connect/registry"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/format/confluent"
	"github.com/weir/weir/internal/record/avro"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// decoder reads container files as they are unwrapped: not compressed, with a block for each record.
type decoder struct{ *codec }

func (c *codec) newDecoder(t *udr.Type, options format.ReadOptions) (format.Decoder, error) {
	if options.Unrelated {
		return nil, agent.Mistakef("format", "%s reads container files; for Kafka's messages, set confluent in it", c.name)
	}
	return decoder{c}, options.RefuseAll(c.name, t, c.typ)
}

func (d decoder) Routes() []format.Route { return format.MainRoute(d.typ) }

func (d decoder) Decode(in agent.Stream, resume []byte) agent.RecordReader {
	r := &reader{codec: d.codec, in: in}
	r.err = format.RestoreState(resume, &r.state)
	return r
}

// state is the stored form of a reader.
type state struct {
	// Schema is the file's own.
	Schema string `json:"schema,omitempty"`
}

type reader struct {
	*codec
	in    agent.Stream
	state state
	parse confluent.Parser
	err   error // why the reader cannot start
}

func (r *reader) Resume() []byte { return format.SaveState(r.state) }

func (r *reader) Read(records agent.Allocator) (*udr.Record, error) {
	if r.parse == nil && r.err == nil {
		r.err = r.start()
	}
	if r.err != nil {
		return nil, r.err
	}
	var body string
	offset := r.in.Offset()
	block, err := r.take(func(c *avro.Cursor) {
		if count := c.Long(); count != 1 {
			c.Fail(fmt.Errorf("expected a block of one record, as weir unpacks a file to, but it has %d", count))
		}
		body = c.Bytes()
		c.Take(avro.SyncSize)
	})
	if err != nil {
		return nil, err
	}
	if err := confluent.CheckSize(len(body)); err != nil {
		return nil, &agent.BadRecord{Code: format.CodeTooLong, Message: err.Error(), Offset: offset, Bytes: strings.NewReader(block)}
	}
	record, err := r.parse(body, records)
	if err != nil {
		return nil, &agent.BadRecord{Code: format.CodeBadRecord, Message: err.Error(), Offset: offset, Bytes: strings.NewReader(block)}
	}
	record.Origin.Offset = offset
	return record, nil
}

func (r *reader) start() (err error) {
	if r.state.Schema == "" {
		var header avro.Header
		if _, err := r.take(func(c *avro.Cursor) { header = c.Header() }); err != nil {
			return err
		}
		if header.Codec != "null" {
			return &format.SourceError{Message: "the container file has not been unpacked, which only a collector of files does"}
		}
		r.state.Schema = strings.Clone(header.Schema)
	}
	if r.parse, err = r.resolve(registry.Schema{Text: r.state.Schema}); err != nil {
		return &format.SourceError{Message: "the file has a schema of its own: " + err.Error()}
	}
	return nil
}

// take consumes what read reads, once the window has all of it.
func (r *reader) take(read func(*avro.Cursor)) (string, error) {
	for {
		window := r.in.Window()
		c := avro.NewCursor(window)
		read(c)
		if c.Err == nil {
			r.in.Advance(len(window) - len(c.Rest))
			return window[:len(window)-len(c.Rest)], nil
		}
		fault := &format.SourceError{Offset: r.in.Offset(), Message: c.Err.Error()}
		if !c.IsShort() || len(window) > avro.MaxBlockSize+avro.MaxHeaderSize {
			return "", fault
		}
		switch err := r.in.Fill(); {
		case errors.Is(err, agent.ErrUnfinished):
			return "", io.EOF
		case errors.Is(err, io.EOF) && window != "":
			return "", fault
		case err != nil:
			return "", err
		}
	}
}
