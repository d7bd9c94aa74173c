package kafka

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/bus/envelope"
)

// chunkSize is before compression, so a chunk stays under 1 MB whatever it holds.
const chunkSize = 900 << 10

type shipments struct {
	*Client
	topic string
}

func (s shipments) For(host string) bus.Shipments {
	return shipments{s.Client, batchesTopic + "." + host}
}

func (s shipments) Send(ctx context.Context, shipment bus.Shipment) error {
	if err := s.makeTopics(ctx, s.linkTo(s.named(s.topic))); err != nil {
		return err
	}
	manifest := &envelope.Manifest{Shipment: shipment}
	if shipment.Open != nil {
		if err := s.sendChunks(ctx, manifest); err != nil {
			return err
		}
	}
	return s.send(ctx, s.topic, envelope.Envelope{Manifest: manifest})
}

// sendChunks sends the bytes of a shipment, and completes its manifest.
func (s shipments) sendChunks(ctx context.Context, manifest *envelope.Manifest) error {
	source, err := manifest.Open(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	manifest.ID = rand.Text()
	digest := xxhash.New()
	raw := make([]byte, min(manifest.Source.Size, chunkSize))
	chunk := envelope.Chunk{TxnID: manifest.TxnID, Shipment: manifest.ID}
	// Snappy takes a quarter of zstd's time, which weighs more here than its larger output.
	var packed bytes.Buffer
	compressor := s2.NewWriter(&packed, s2.WriterSnappyCompat(), s2.WriterConcurrency(1))
	for left := manifest.Source.Size; left > 0; left -= int64(len(raw)) {
		raw = raw[:min(left, chunkSize)]
		if _, err := io.ReadFull(source, raw); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("the source ends sooner than it did: %w", fs.ErrNotExist)
		} else if err != nil {
			return err
		}
		packed.Reset()
		compressor.Reset(&packed)
		if err := errors.Join(compressor.EncodeBuffer(raw), compressor.Close()); err != nil {
			return err
		}
		chunk.Data = packed.Bytes()
		_, _ = digest.Write(chunk.Data) // never fails
		if err := s.send(ctx, s.topic, envelope.Envelope{Chunk: &chunk}); err != nil {
			return err
		}
		chunk.Number++
	}
	manifest.Chunks, manifest.Checksum = chunk.Number, digest.Sum64()
	return nil
}

// Receive never holds up a partition for a shipment: what goes wrong with one is
// logged, and its collector ships it again.
func (s shipments) Receive(ctx context.Context, to bus.Processor) {
	spools := &spools{dir: s.options.SpoolDir, to: to, open: map[string]*spool{}}
	var working sync.WaitGroup
	working.Go(func() { spools.expire(ctx) })
	s.consume(ctx, s.topic, func(message context.Context, e envelope.Envelope) error {
		switch {
		case e.Chunk != nil:
			spools.add(message, e.Chunk)
		case e.Manifest != nil:
			if shipment, free, whole := spools.complete(message, e.Manifest); whole {
				working.Go(func() {
					defer free()
					process(ctx, message, to, shipment)
				})
			}
		default:
			return errMisplaced
		}
		return nil
	})
	working.Wait()
}

// process outlives the partition that brought the shipment, but keeps the message's trace.
func process(receiving, message context.Context, to bus.Processor, shipment bus.Shipment) {
	ctx, stop := context.WithCancel(context.WithoutCancel(message))
	defer stop()
	defer context.AfterFunc(receiving, stop)()
	if err := to.Process(ctx, shipment); err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "a shipment was dropped", "txn", shipment.TxnID, "error", err)
	}
}
