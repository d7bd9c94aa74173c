package keyed

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/batch"
)

// Log is a log of chunks, and how its flushes take from it.
type Log struct {
	// Name is the one under which it is stored, and Source the one that its flushes are shown by.
	Name, Source string
	Kind         batch.Kind
	// Folds means that it holds partials, to be folded into the states of their keys.
	Folds bool
	// ByRecord means that each of those is one record.
	ByRecord bool
	// Copies means that a flush keeps all that it takes, and so holds it twice.
	Copies bool
	// Unordered means that its keys may be folded, and close, in any order.
	Unordered bool
	// Roll is set if it holds the records of files.
	Roll *Roll
}

func (l Log) maxKeys() int {
	if l.ByRecord {
		return maxRecordKeys
	}
	return l.maxDue()
}

func (l Log) maxDue() int {
	if l.Unordered {
		return maxUnorderedKeys
	}
	return maxKeys
}

func (l Log) maxSize() int64 {
	if l.Copies {
		return maxSize / 2
	}
	return maxSize
}

// Partitions returns the logs of an aggregator. Different processors can flush them at once.
func Partitions(agent string, count int, byRecord bool) []Log {
	logs := make([]Log, count)
	for i := range logs {
		logs[i] = Log{Name: agent, Source: agent, Kind: batch.KindFlush, Folds: true, ByRecord: byRecord}
		if count > 1 {
			logs[i].Name = fmt.Sprintf("%s.%dof%d", agent, i+1, count)
		}
	}
	return logs
}

// PartitionOf returns the one that holds a key. Stored state depends on it, so it must never change.
func PartitionOf(key string, count int) int {
	if count == 1 {
		return 0
	}
	return int(xxh3.HashString(key) % uint64(count))
}

// HashOf orders the keys of a log. Stored state depends on it, so it must never change.
func HashOf(key string) int64 { return int64(xxh3.HashString(key)) }

// Buckets is the number of ranges into which the hashes of an unordered log are divided. A flush that
// keeps to one range rewrites only that share of the stored states.
const Buckets = 32

// BucketOf returns the range that a key lies in.
func BucketOf(key string) int { return int(uint64(HashOf(key)) / (1 << 64 / Buckets)) }

// Buffered returns how many records wait in the logs of a scope's agents, and in its inbox.
func Buffered(ctx context.Context, from Reader, scope batch.Scope) (map[string]int64, error) {
	counts, err := from.Counts(ctx, scope, "")
	if err != nil {
		return nil, fmt.Errorf("count the buffered records of %s: %w", scope, err)
	}
	maps.DeleteFunc(counts, func(log string, _ int64) bool { return IsDeferredLog(log) })
	return counts, nil
}

// Roll says when a file of an agent's output ends. A limit of zero is none.
type Roll struct {
	Records int64         `yaml:"records" doc:"The most records in a file."`
	Bytes   int64         `yaml:"bytes" doc:"The size that ends a file, before any compression."`
	Every   time.Duration `yaml:"every" doc:"The longest that a record waits for its file."`
}

// IsFull reports whether a file has reached a limit.
func (r *Roll) IsFull(records, bytes int64) bool {
	return r.Records > 0 && records >= r.Records || r.Bytes > 0 && bytes >= r.Bytes
}
