// Package engine runs one batch through a plan: it calls the lifecycle, moves records in blocks
// and keeps the balance. It knows no agent or format by name, and nothing of commits, the ledger or the store.
package engine

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/batch/usage"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// Job is one attempt at one part of a batch.
type Job struct {
	Kind    batch.Kind
	Attempt agent.Attempt
	// Host is nil if nothing of the batch is to be kept.
	Host Host
	// Trail stages a page of the batch's trail. If it is nil, there is none.
	Trail func(trail.Page)
	// Usage stages a page of the copy of what the batch delivers. If it is nil, there is none.
	Usage func(usage.Page)
	// CoreIdle, if set, reports whether another core could take every other block. Input is then read, and
	// keys are claimed, at the same time as Host is called.
	CoreIdle func() bool
	// Rerun is set if the batch has been run before.
	Rerun *Rerun

	// Collector is the agent whose bytes Input holds, or the log whose chunks. If it is empty,
	// Input holds ECS entries, as package replay encodes them.
	Collector string
	Source    agent.Source
	Input     *stream.Stream
	// Resume is the decoder's state where Input starts.
	Resume []byte
	// Chunks describes those in Input, and Until is the time up to which their aggregates may close.
	Chunks []batch.Chunk
	Until  time.Time

	// Force lets records through that may be repeats.
	Force bool
	// Received means that the receivers have the replayed records, which then count as delivered but are not sent.
	Received bool
	Now      time.Time
	Debug    bool
	// Inherited holds, by log, the time of the latest record in state that the agent cannot go on with.
	Inherited map[string]time.Time
	// StandIns is nil unless its records may hold some.
	StandIns *standin.Set
	// Distributed means that another machine may publish what this one stages.
	Distributed bool
}

// Host is what an attempt needs from outside the engine.
type Host interface {
	// BeginBlock is called once for each block of records, before the block unless two are at work, and with its error ends the attempt.
	BeginBlock() error
	// EndBlocks is called after the last block.
	EndBlocks() error
	// ClaimKeys claims duplicate keys for an agent.
	ClaimKeys(agent string, window time.Duration, claims []agent.KeyClaim) error
	// State returns what a log has under a key, or the zero State.
	State(log, key string) (agent.State, error)
	// Agree returns the first value that an agent has offered in the run.
	Agree(agent, offer string) (string, error)

	// The effects of each block come in order, after those of the block before.

	// Keep stages a rejected or a deferred record, and reads content to its end.
	Keep(entry batch.Entry, content io.Reader) error
	// StageChunk stages a chunk, and returns its index.
	StageChunk(chunk batch.Chunk, data []byte) (index int, err error)
	// Tell stages an event.
	Tell(event batch.Event)
}

// Result is what an attempt asks to commit. The job's Input stands where the batch ends.
type Result struct {
	Balance batch.Sheet
	Staged  []batch.Staged
	// Numbers holds what each agent has noted of the records' numbers.
	Numbers map[string]json.RawMessage
	// Remarks are in the order of their offsets.
	Remarks []agent.Remark
	// StateChange names chunks only if they are not all taken whole.
	StateChange batch.StateChange
	// Trail is nil if the batch keeps none.
	Trail *batch.Trail
	// Unfinished means that a flush has left something that is due.
	Unfinished bool
	// Released is kept with the trail, unless it is empty.
	Released Released
	// Told holds the events of the agents that have heard of a cancellation, which outlast the attempt.
	Told []batch.Event
	// Busy holds the time that each agent has worked, by name.
	Busy map[string]time.Duration
	// Resume is the decoder's state at the end.
	Resume []byte
	// NoRecords means that a decoder has read the input, and found none.
	NoRecords bool
	// Cut is set if the source's end has ended a record, or may be why the batch was cancelled.
	// The engine fills in only what it knows of that record.
	Cut *stream.Cut
	// Hinted means that an agent asked for the batch to end there.
	Hinted bool
	// Cancelled is set if nothing but the batch's bytes may be kept.
	Cancelled *Cancellation
}

// Cancellation is an agent's refusal of a whole batch.
type Cancellation struct {
	Agent, Reason string
	// Line is that of the record at hand, or 0.
	Line int64
}

func (c *Cancellation) Error() string { return c.Agent + ": " + c.Reason }

// Nowhere is the host of a batch of which nothing is kept.
type Nowhere struct {
	Context context.Context
	// Seen gathers the duplicate keys. If it is nil, every key is new.
	Seen map[string]bool
}

func (n Nowhere) BeginBlock() error                         { return context.Cause(n.Context) }
func (Nowhere) EndBlocks() error                            { return nil }
func (Nowhere) StageChunk(batch.Chunk, []byte) (int, error) { return 0, nil }
func (Nowhere) State(_, _ string) (agent.State, error)      { return agent.State{}, nil }
func (Nowhere) Agree(_, offer string) (string, error)       { return offer, nil }
func (Nowhere) Tell(batch.Event)                            {}

func (n Nowhere) ClaimKeys(keeper string, _ time.Duration, claims []agent.KeyClaim) error {
	for i, claim := range claims {
		claims[i].Verdict = agent.KeyNew
		if n.Seen == nil {
			continue
		}
		name := keyName(keeper, claim)
		if n.Seen[name] {
			claims[i].Verdict = agent.KeySeen
		}
		n.Seen[name] = true
	}
	return nil
}

func (Nowhere) Keep(_ batch.Entry, content io.Reader) error {
	_, err := io.Copy(io.Discard, content)
	return err
}
