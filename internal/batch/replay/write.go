package replay

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/weir/weir/internal/store"
)

// Open returns the entries that match as one source. A cancelled batch is its own bytes alone.
func Open(ctx context.Context, from store.ECS, filter store.Filter) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		buffered := bufio.NewWriterSize(writer, 64<<10)
		err := write(ctx, from, filter, buffered)
		writer.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	return reader
}

func write(ctx context.Context, from store.ECS, filter store.Filter, to io.Writer) error {
	put := func(data []byte, err error) error {
		if err == nil {
			_, err = to.Write(data)
		}
		return err
	}
	filter.WithData = true
	for entry, err := range from.Entries(ctx, filter) {
		if err == nil {
			err = put(Header(entry))
		}
		if err != nil {
			return err
		}
		for data, err := range from.Content(ctx, entry) {
			if err := put(data, err); err != nil {
				return err
			}
		}
	}
	return nil
}
