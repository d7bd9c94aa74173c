package redis

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
)

// StageChunk implements [keyed.Store].
func (l *Ledger) StageChunk(ctx context.Context, c batch.Chunk, data []byte) error {
	return l.step(ctx, "hold", c.TxnID, c.Number, c.String(), string(c.Scope), c.Agent, c.Records, asJSON{c}, data).Err()
}

// Chunks implements [keyed.Store].
func (l *Ledger) Chunks(ctx context.Context, scope batch.Scope, agent string, limit int) (chunks []batch.Chunk, err error) {
	texts, err := l.step(ctx, "chunks", string(scope), agent, limit).StringSlice()
	for _, text := range texts {
		var chunk batch.Chunk
		err = cmp.Or(err, fromJSON(text, &chunk))
		chunk.Scope = scope // which it may have been moved to
		chunks = append(chunks, chunk)
	}
	return chunks, err
}

// ChunkData implements [keyed.Store].
func (l *Ledger) ChunkData(ctx context.Context, id batch.ChunkID) ([]byte, error) {
	data, err := l.step(ctx, "chunkData", id.String()).Text()
	return []byte(data), err
}

// keysPerStep is below the number of arguments that Lua can unpack.
const keysPerStep = 2000

// States implements [keyed.Store].
func (l *Ledger) States(ctx context.Context, scope batch.Scope, agent string, keys []string) (all []agent.State, err error) {
	for some := range slices.Chunk(keys, keysPerStep) {
		args := []any{string(scope), agent}
		for _, key := range some {
			args = append(args, key)
		}
		found, err := statesOf(l.step(ctx, "states", args...).StringSlice())
		all = append(all, found...)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Keys implements [keyed.Store]. It scans in steps, so that commits go on meanwhile.
func (l *Ledger) Keys(ctx context.Context, scope batch.Scope, agent, text string) (keys []string, _ error) {
	for cursor := ""; cursor != "0"; {
		found, err := l.step(ctx, "stateKeys", string(scope), agent, "*"+patternEscaper.Replace(text)+"*", cmp.Or(cursor, "0")).StringSlice()
		if err != nil {
			return nil, err
		}
		cursor, keys = found[0], append(keys, found[1:]...)
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// DueStates implements [keyed.Store].
func (l *Ledger) DueStates(ctx context.Context, scope batch.Scope, agent string, which keyed.Due) ([]agent.State, error) {
	return statesOf(l.step(ctx, "dueStates", string(scope), agent, which.Open, which.Until.UnixMilli(), which.Skip, which.Limit).StringSlice())
}

func statesOf(flat []string, err error) (states []agent.State, _ error) {
	number := func(packed []byte) int64 { return int64(math.Float64frombits(binary.BigEndian.Uint64(packed))) }
	for pair := range slices.Chunk(flat, 2) {
		packed := []byte(pair[1])
		states = append(states, agent.State{Key: pair[0], Records: number(packed), Due: time.UnixMilli(number(packed[8:])).UTC(), Data: packed[16:]})
	}
	return states, err
}

// Counts implements [keyed.Store].
func (l *Ledger) Counts(ctx context.Context, scope batch.Scope, prefix string) (map[string]int64, error) {
	flat, err := l.step(ctx, "held", string(scope)).StringSlice()
	counts := map[string]int64{}
	for pair := range slices.Chunk(flat, 2) {
		if records, _ := strconv.ParseInt(pair[1], 10, 64); records > 0 && strings.HasPrefix(pair[0], prefix) { // Redis has counted it
			counts[pair[0]] = records
		}
	}
	return counts, err
}

// packChange spares the commit an argument for each key.
func packChange(change batch.StateChange) (packed []byte) {
	add := func(kind byte, name string, records, due int64, data []byte) {
		packed = append(binary.BigEndian.AppendUint32(append(packed, kind), uint32(len(name))), name...)
		packed = binary.BigEndian.AppendUint64(packed, math.Float64bits(float64(records)))
		packed = binary.BigEndian.AppendUint64(packed, math.Float64bits(float64(due)))
		packed = append(binary.BigEndian.AppendUint32(packed, uint32(len(data))), data...)
	}
	for _, chunk := range change.Chunks {
		described, _ := json.Marshal(chunk) // it has come from JSON
		add('c', chunk.String(), chunk.Taken, 0, described)
	}
	for _, key := range change.Drop {
		add('d', key, 0, 0, nil)
	}
	for _, state := range change.Keep {
		add('k', state.Key, state.Records, state.Due.UnixMilli(), state.Data)
	}
	return packed
}
