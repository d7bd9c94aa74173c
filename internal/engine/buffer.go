package engine

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// buffer is a chunk of keyed state that is being filled.
type buffer struct {
	items []byte
	chunk batch.Chunk
	// buckets take the place of the items in an unordered log, each for a range of keys.
	buckets []buffer
}

func (s *step) addItem(partition int, item keyed.Item, size int) error {
	b := s.bufferFor(partition, item)
	if len(b.items) == 0 {
		b.items = append(b.items, s.preamble...)
	}
	b.items = keyed.Append(b.items, item)
	b.chunk.Records += item.Records
	b.chunk.Size += int64(size)
	if len(b.items) < keyed.ChunkSize {
		return nil
	}
	return s.stageBuffer(partition, b)
}

func (s *step) bufferFor(partition int, item keyed.Item) *buffer {
	b := &s.buffers[partition]
	if item.Kind != keyed.Partial || !s.node.Logs[partition].Unordered {
		return b
	}
	if b.buckets == nil { // the more partitions, the fewer for each, which bounds the memory
		b.buckets = make([]buffer, max(keyed.Buckets/len(s.buffers), 1))
	}
	i := keyed.BucketOf(item.Key) * len(b.buckets) / keyed.Buckets
	b.buckets[i].chunk.Bucket = i
	return &b.buckets[i]
}

// stageBuckets joins neighbours, so that a small batch has few chunks.
func (s *step) stageBuckets(partition int) error {
	b := &s.buffers[partition]
	buckets := b.buckets
	b.buckets = nil
	for _, bucket := range buckets {
		if len(b.items) == 0 {
			b.chunk.Bucket = bucket.chunk.Bucket
		}
		b.items = append(b.items, bucket.items...)
		b.chunk.Records += bucket.chunk.Records
		b.chunk.Size += bucket.chunk.Size
		if len(b.items) < keyed.ChunkSize/4 {
			continue
		}
		if err := s.stageBuffer(partition, b); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) bufferRecord(r *udr.Record) error {
	var size int
	s.lane.encoded, size = s.lane.encoder.Append(s.lane.encoded[:0], r)
	return s.addItem(0, keyed.RecordItem(r.Origin, s.lane.encoded), size)
}

func (s *step) stageBuffers() error {
	for partition := range s.buffers {
		if err := s.stageBuckets(partition); err != nil {
			return err
		}
		if err := s.stageBuffer(partition, &s.buffers[partition]); err != nil {
			return err
		}
		if len(s.buffers) > 1 { // too many for an idle pipeline to hold
			s.buffers[partition] = buffer{}
		}
	}
	return nil
}

func (s *step) stageBuffer(partition int, b *buffer) error {
	if len(b.items) == 0 {
		return nil
	}
	chunk, data := b.chunk, keyed.Compress(b.items)
	*b = buffer{items: b.items[:0]}
	// A sender's own records go to no log, and stay with the batch.
	if outlet, leaves := s.value.(plan.Outlet); leaves && !s.rolls {
		chunk.Scope, chunk.Agent = s.pipeline.plan.ScopeOf(outlet.Target()), batch.Inbox
	} else if s.rolls || !is[agent.Sender](s.value) {
		chunk.Scope, chunk.Agent = s.pipeline.plan.ScopeOf(""), s.node.Logs[partition].Name
	}
	return s.stageChunk(chunk, data, &s.outbox)
}

// keeper stands in for the consumer of a forwarder whose records the engine keeps.
type keeper struct{ *step }

func (k keeper) Consume(_ agent.Batch, r *udr.Record) error {
	k.Delivered(1)
	return k.bufferRecord(r)
}

// bufferForRoll defers a block to the batch that fills the agent's next file.
func (s *step) bufferForRoll(block []*udr.Record) error {
	s.lane.rolled += int64(len(block))
	for _, record := range block {
		s.countFor(record.Origin.Source)
		s.counts.In++
		s.counts.Deferred++
		s.noteEnd(trail.Rolled, s.node.Name, record, "")
		s.digest(record)
		if err := s.bufferRecord(record); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) Aggregate(key string) { s.decide(aggregated, udr.ErrorCode{Message: key}) }

func (s *step) AddPartial(key string, records int64, data []byte) error {
	if s.node.Aggregates == "" {
		return errors.New("AddPartial was called without Config.KeepAggregates")
	}
	s.counts.Aggregated += records
	item := keyed.Item{Kind: keyed.Partial, Records: records, Key: key, Data: data}
	if key == "" && records == 0 {
		s.preamble = keyed.Append(s.preamble, item)
		return nil
	}
	return s.addItem(s.partitionOf(key), item, len(data))
}

func (s *step) partitionOf(key string) int {
	if linker, links := s.value.(plan.Linker); links {
		key = linker.PartitionKey(key)
	}
	return keyed.PartitionOf(key, len(s.buffers))
}

// folds reports whether the batch is the agent's own flush.
func (s *step) folds() bool {
	p := s.pipeline
	return p.job.Kind == batch.KindFlush && p.job.Rerun == nil && p.reader == s.node
}

func (s *step) Keep(state agent.State) {
	p := s.pipeline
	if !s.folds() {
		panic("Keep was called outside the agent's flush")
	}
	p.stateChange.Keep = append(p.stateChange.Keep, state)
}

func (s *step) Kept(key string) ([]byte, error) {
	logs := s.node.Logs
	switch {
	case key == "" || len(logs) < 2:
	case s.folds() && (s.node.Releases || is[plan.Linker](s.value)):
		logs = []keyed.Log{{Name: s.pipeline.job.Collector}}
	default:
		logs = logs[s.partitionOf(key):][:1]
	}
	var last agent.State
	for _, log := range logs {
		state, err := s.pipeline.job.Host.State(log.Name, key)
		if err != nil {
			return nil, err
		}
		if last.Data == nil || state.Due.After(last.Due) {
			last = state
		}
	}
	return last.Data, nil
}

func (s *step) Inherited() (latest time.Time) {
	if len(s.pipeline.job.Inherited) == 0 {
		return latest
	}
	for _, log := range s.node.Logs {
		if at := s.pipeline.job.Inherited[log.Name]; at.After(latest) {
			latest = at
		}
	}
	return latest
}
