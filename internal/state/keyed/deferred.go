package keyed

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/stream"
)

// deferredPrefix starts no agent's name.
const deferredPrefix = "(deferred)"

// DeferredLog returns the log of the records that a run has deferred.
func DeferredLog(run int64) Log {
	return Log{Name: fmt.Sprint(deferredPrefix, run), Source: batch.DeferredSource, Kind: batch.KindDeferred}
}

// IsDeferredLog reports whether a name is that of a DeferredLog.
func IsDeferredLog(name string) bool { return strings.HasPrefix(name, deferredPrefix) }

// Deferred returns how many deferred records wait in a scope, by run.
func Deferred(ctx context.Context, from Reader, scope batch.Scope) (map[int64]int64, error) {
	counts, err := from.Counts(ctx, scope, deferredPrefix)
	if err != nil {
		return nil, fmt.Errorf("count the deferred records of %s: %w", scope, err)
	}
	byRun := map[int64]int64{}
	for log, records := range counts {
		run, _ := strconv.ParseInt(strings.TrimPrefix(log, deferredPrefix), 10, 64) // DeferredLog has written it
		byRun[run] = records
	}
	return byRun, nil
}

// DeferredItem returns the item of a deferred record. Its data is a line with the agent and the
// keys of the entry, none of which holds a space, and then the record.
func DeferredItem(entry batch.Entry, record []byte) Item {
	names := strings.Join(append([]string{entry.Agent}, entry.Keys...), " ")
	item := RecordItem(entry.Origin(), append([]byte(names+"\n"), record...))
	item.Kind = DeferredRecord
	return item
}

// NextDeferred consumes such an item, or returns [io.EOF].
func NextDeferred(in *stream.Stream) (batch.Entry, io.Reader, error) {
	item, err := Next(in)
	if err != nil {
		return batch.Entry{}, nil, err
	}
	line, record, whole := bytes.Cut(item.Data, []byte("\n"))
	if !whole || item.Kind != DeferredRecord {
		return batch.Entry{}, nil, errDamaged
	}
	names := strings.Split(string(line), " ")
	entry := item.Entry()
	entry.Kind = batch.DeferredEntry
	entry.Agent, entry.Keys = names[0], names[1:]
	return entry, bytes.NewReader(record), nil
}
