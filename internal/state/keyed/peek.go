package keyed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/batch"
)

// maxPeeks is how often a log is read while flushes keep changing it.
const maxPeeks = 20

// Peek returns, as the items of a flush, the states and the partials of a log whose keys have a value.
// It needs no lease: if a flush commits meanwhile, it reads again.
func Peek(ctx context.Context, from Reader, scope batch.Scope, log, value string) ([]byte, error) {
	for range maxPeeks {
		items, err := peekOnce(ctx, from, scope, log, value)
		if !errors.Is(err, ErrNoChunk) {
			return items, err
		}
	}
	return nil, fmt.Errorf("%s is changing too fast to be read; try again", log)
}

func peekOnce(ctx context.Context, from Reader, scope batch.Scope, log, value string) (items []byte, _ error) {
	chunks, err := from.Chunks(ctx, scope, log, maxChunks)
	if err != nil {
		return nil, err
	}
	stored, err := from.Keys(ctx, scope, log, string(batch.AppendKeyValue(nil, value)))
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{"": true}
	for _, key := range stored {
		if batch.KeyHas(key, value) {
			keys[key] = true
		}
	}
	for _, chunk := range chunks {
		if items, err = appendPartials(ctx, items, from, chunk, value, keys); err != nil {
			return nil, err
		}
	}
	if len(keys) == 1 {
		return nil, nil
	}
	states, err := from.States(ctx, scope, log, slices.Sorted(maps.Keys(keys)))
	if err != nil {
		return nil, err
	}
	if len(chunks) > 0 { // a flush may have put some of them into the states
		now, err := from.Chunks(ctx, scope, log, maxChunks)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(chunks, func(c batch.Chunk) bool {
			return !slices.ContainsFunc(now, func(left batch.Chunk) bool { return left.ChunkID == c.ChunkID })
		}) {
			return nil, ErrNoChunk
		}
	}
	return appendStates(items, states), nil
}

// appendPartials adds those of a chunk whose keys have a value, and notes those keys.
func appendPartials(ctx context.Context, items []byte, from Reader, chunk batch.Chunk, value string, keys map[string]bool) ([]byte, error) {
	data, err := from.ChunkData(ctx, chunk.ChunkID)
	if err != nil {
		return nil, err
	}
	for item, err := range Items(data) {
		if err != nil {
			return nil, err
		}
		if item.Key == "" || batch.KeyHas(item.Key, value) {
			keys[item.Key] = true
			items = Append(items, item)
		}
	}
	return items, nil
}
