package confluent

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/connect/registry"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

type decoder struct {
	Settings
	codec Codec
	// writers is nil until it is connected to a registry.
	writers *writers
}

func (d *decoder) Routes() []format.Route { return format.MainRoute(d.codec.Type) }

// Connect implements [format.Connected].
func (d *decoder) Connect(config agent.Config) error {
	client, err := d.connect(config)
	if client == nil {
		return err
	}
	shared, _ := config.Shared(func() (any, error) { // which cannot fail
		return &writers{registry: client, codec: d.codec, known: map[uint32]writer{}}, nil
	})
	d.writers = shared.(*writers)
	return nil
}

// Decode takes all of a stream for one message.
func (d *decoder) Decode(in agent.Stream, _ []byte) agent.RecordReader { return reader{d, in} }

type reader struct {
	*decoder
	in agent.Stream
}

func (reader) Resume() []byte { return nil }

func (r reader) Read(records agent.Allocator) (*udr.Record, error) {
	var err error
	for err == nil && len(r.in.Window()) <= headerSize+MaxSize {
		err = r.in.Fill()
	}
	message, offset := r.in.Window(), r.in.Offset()
	switch {
	case err == nil:
		return nil, fmt.Errorf("the message is over the limit of %d MiB", MaxSize>>20)
	case errors.Is(err, agent.ErrUnfinished):
		return nil, io.EOF
	case !errors.Is(err, io.EOF) || message == "":
		return nil, err
	}
	record, err := r.parse(message, records)
	if isRegistryFault(err) {
		return nil, err
	}
	r.in.Advance(len(message))
	if err != nil {
		return nil, &agent.BadRecord{Code: format.CodeBadRecord, Message: err.Error(), Offset: offset, Bytes: strings.NewReader(message)}
	}
	record.Origin.Offset = offset
	return record, nil
}

func isRegistryFault(err error) bool {
	return errors.Is(err, agent.ErrOutage) || errors.Is(err, agent.ErrFatal)
}

func (d *decoder) parse(message string, records agent.Allocator) (*udr.Record, error) {
	if len(message) < headerSize || message[0] != 0 {
		return nil, fmt.Errorf("expected a zero and a schema's ID in four bytes, as Confluent's serializers write, but found %s", format.QuoteBytes(message))
	}
	id, body := binary.BigEndian.Uint32([]byte(message[1:headerSize])), message[headerSize:]
	if d.ID != 0 && id == uint32(d.ID) {
		return d.codec.Parse(body, records)
	}
	if d.writers == nil {
		return nil, fmt.Errorf("it was written with schema %d, which is not the format file's confluent.id; only a workflow with confluent.registry can look that up", id)
	}
	parse, err := d.writers.find(id)
	if err != nil {
		return nil, fmt.Errorf("it was written with schema %d: %w", id, err)
	}
	return parse(body, records)
}

const (
	// maxWriters bounds the memory that messages with made-up IDs can take.
	maxWriters = 1000
	// refusalLife spares the registry a request for each bad message, and lets a replay see a schema that has come since.
	refusalLife = 10 * time.Second
)

// writers holds what the IDs that have come mean.
type writers struct {
	registry *registry.Client
	codec    Codec

	mu    sync.Mutex
	known map[uint32]writer
}

type writer struct {
	parse   Parser
	refusal error
	asked   time.Time
}

func (w *writers) find(id uint32) (Parser, error) {
	w.mu.Lock()
	found, known := w.known[id]
	w.mu.Unlock()
	if known && (found.refusal == nil || time.Since(found.asked) < refusalLife) {
		return found.parse, found.refusal
	}
	parse, err := w.resolve(id)
	if isRegistryFault(err) {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.known) >= maxWriters {
		clear(w.known)
	}
	w.known[id] = writer{parse, err, time.Now()}
	return parse, err
}

func (w *writers) resolve(id uint32) (Parser, error) {
	schema, err := w.registry.Schema(context.Background(), id) // a decoder has no context, and each request has a timeout
	if err != nil {
		return nil, err
	}
	if schema.Type != w.codec.Schema.Type {
		return nil, fmt.Errorf("that is %s, not %s", schema.Type, w.codec.Schema.Type)
	}
	return w.codec.Resolve(schema)
}
