package processor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/weir/weir/internal/bus"
	"github.com/weir/weir/internal/record/compression"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// input is a shipment's source. It stays open from one batch to the next of a hint.
type input struct {
	shipment bus.Shipment
	read     func(bytes int64)
	// tables holds the checksums of those that are loaded.
	tables map[string]string
	// progress is called at each read.
	progress func()
	// isPlain means that the bytes are no longer compressed, whatever the source says.
	isPlain bool

	raw    io.Closer
	stream *stream.Stream
	// resume is the decoder's state where the stream stands.
	resume []byte
	// err is a failure to get the source's bytes, as opposed to a fault in them.
	err error
}

func (in *input) open(ctx context.Context) error {
	if in.stream != nil {
		return nil
	}
	raw, err := in.openRaw(ctx, in.read)
	if err != nil {
		return err
	}
	in.raw = raw
	source := in.shipment.Source
	if in.isPlain {
		source.Compression = ""
	}
	content := compression.NewReader(source.Compression, raw)
	if source.Compression != "" {
		// Damage here comes again at the first read of the batch, and cancels it.
		_, _ = io.CopyN(io.Discard, content, source.From.Offset)
	}
	in.stream, in.resume, err = stream.Resume(content, source.From, source.Growing)
	return err
}

func (in *input) close() {
	if in.raw != nil {
		_ = in.raw.Close() // it was only read
	}
}

// between returns the raw bytes that hold the content between two positions: all of
// them, if the source is compressed.
func (in *input) between(ctx context.Context, from, to agent.Position) (io.ReadCloser, error) {
	raw, err := in.openRaw(ctx, func(int64) {})
	if err != nil || in.shipment.Source.Compression != "" {
		return raw, err
	}
	if _, err := io.CopyN(io.Discard, raw, from.Offset-in.shipment.Source.From.Offset); err != nil {
		return nil, errors.Join(err, raw.Close())
	}
	raw.left = to.Offset - from.Offset
	return raw, nil
}

func (in *input) openRaw(ctx context.Context, read func(int64)) (*rawReader, error) {
	opened, err := in.shipment.Open(ctx)
	in.err = err
	if err != nil {
		return nil, err
	}
	return &rawReader{opened, in, in.shipment.Source.Size, read}, nil
}

// rawReader yields exactly the bytes that were claimed, or notes why it could not.
type rawReader struct {
	io.ReadCloser
	in   *input
	left int64
	read func(bytes int64)
}

func (r *rawReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.ReadCloser.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	r.read(int64(n))
	r.in.progress()
	if err == nil || r.left == 0 {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("the source ends %d bytes sooner than it did: %w", r.left, fs.ErrNotExist)
	}
	r.in.err = err
	return n, err
}
