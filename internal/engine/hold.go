package engine

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// chunkSize keeps a write to the ledger short.
const chunkSize = 256 << 10

// holding is what a step has for the ledger in the present batch.
type holding struct {
	// items and chunk are the chunk that is being filled.
	items []byte
	chunk batch.Chunk
	// parts numbers those that have been staged.
	parts   []int
	scratch []byte
}

func (s *step) hold(item keyed.Item, size int) error {
	h := &s.holding
	h.items = keyed.Append(h.items, item)
	h.chunk.Records, h.chunk.Size = h.chunk.Records+item.Records, h.chunk.Size+int64(size)
	if len(h.items) < chunkSize {
		return nil
	}
	return s.stageChunk()
}

func (s *step) holdRecord(r *udr.Record) error {
	var size int
	s.holding.scratch, size = s.lane.encoder.Append(s.holding.scratch[:0], r)
	return s.hold(keyed.RecordItem(r.Origin, s.holding.scratch), size)
}

func (s *step) stageChunk() error {
	h, plan := &s.holding, s.pipeline.plan
	if len(h.items) == 0 {
		return nil
	}
	if outlet, leaves := s.value.(Outlet); leaves && !s.rolls {
		h.chunk.Scope = batch.ScopeOf(outlet.Target(), plan.system.Context())
		h.chunk.Agent = batch.Inbox
	} else if s.rolls || !is[agent.Sender](s.value) {
		h.chunk.Scope = batch.ScopeOf(plan.workflow, plan.system.Context())
		h.chunk.Agent = s.node.Name
	}
	part, err := s.host().Hold(h.chunk, keyed.Compress(h.items))
	h.items = h.items[:0]
	h.chunk = batch.Chunk{}
	h.parts = append(h.parts, part)
	return err
}

// keeper stands in for the consumer of a forwarder whose records the engine keeps.
type keeper struct{ *step }

func (k keeper) Consume(_ agent.Batch, r *udr.Record) error {
	k.Delivered(1)
	return k.holdRecord(r)
}

// holdForRoll defers a block to the batch that fills the agent's next file.
func (s *step) holdForRoll(block []*udr.Record) error {
	if s.lane.awaitLead() {
		s.pipeline.rolled += int64(len(block))
	}
	for _, record := range block {
		s.counts.In++
		s.counts.Deferred++
		s.noteEnd(trail.Rolled, s.node.Name, record, "")
		s.digest(record)
		if err := s.holdRecord(record); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) Aggregate(key string) { s.decide(aggregated, udr.ErrorCode{Message: key}) }

func (s *step) AddPartial(key string, records int64, data []byte) error {
	if s.node.aggregates == "" {
		return errors.New("AddPartial was called without Config.KeepAggregates")
	}
	s.counts.Aggregated += records
	return s.hold(keyed.Item{Kind: keyed.Partial, Records: records, Key: key, Data: data}, len(data))
}

func (s *step) Keep(state agent.State) {
	if job := s.pipeline.job; job.Closing == nil || job.Collector != s.node.Name {
		panic("Keep was called outside the agent's closing batch")
	}
	s.pipeline.closed.Keep = append(s.pipeline.closed.Keep, state)
}

func (s *step) Kept(key string) ([]byte, error) { return s.pipeline.job.Host.Kept(s.node.Name, key) }
func (s *step) Inherited() time.Time            { return s.pipeline.job.Inherited[s.node.Name] }
