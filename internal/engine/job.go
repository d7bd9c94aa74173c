package engine

import (
	"io"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/batch/trail"
	"github.com/weir/weir/internal/record/stream"
	"github.com/weir/weir/pkg/agent"
)

// Job is one attempt at one batch.
type Job struct {
	Attempt agent.Attempt
	// Host is nil if nothing of the batch is to be kept.
	Host Host
	// Trail stages a page of the batch's trail. If it is nil, there is none.
	Trail func(trail.Page)
	// CoreIdle, if set, reports whether another core could take every other block. Input is then read, and
	// keys are claimed, at the same time as Host is called.
	CoreIdle func() bool
	// Correction is set for a pipeline that corrects, or a dry one.
	Correction *Correction

	// Collector is the agent whose bytes Input holds. If it is empty, Input holds ECS
	// entries, as package replay spells them. If it is a [Holder], Input holds chunks.
	Collector string
	// Deferred means that an earlier batch counted those entries in.
	Deferred bool
	// Force is as in [ledger.Replay].
	Force  bool
	Source agent.Source
	Input  *stream.Stream
	// Resume is the decoder's state where Input starts.
	Resume []byte
	// Closing is set for a closing batch, and Requests if senders wait for remarks.
	Closing  *batch.Flush
	Requests bool
	Now      time.Time
	Debug    bool
	// Inherited holds [agent.Aggregates.Inherited], by agent.
	Inherited map[string]time.Time
	// Distributed is as in [agent.Execution].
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
	// Keep stages an entry for ECS, and reads content to its end.
	Keep(entry batch.Entry, content io.Reader) error
	// Hold stages a chunk, and returns its number.
	Hold(chunk batch.Chunk, data []byte) (part int, err error)
	// Kept is [agent.Aggregates.Kept] for an agent.
	Kept(agent, key string) ([]byte, error)
	// Agree is [agent.Execution.Agree] for an agent.
	Agree(agent, offer string) (string, error)
	// Tell stages an event.
	Tell(event batch.Event)
}

// Result is what an attempt asks to commit. The job's Input stands where the batch ends.
type Result struct {
	Balance batch.Sheet
	Staged  []batch.Staged
	Remarks []agent.Remark
	// Closed names chunks only if they are not all taken whole.
	Closed batch.StateChange
	// Trail is nil if the batch keeps none.
	Trail *batch.Trail
	// Doubts are those of a correction.
	Doubts []Doubt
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
}

func (c *Cancellation) Error() string { return c.Agent + ": " + c.Reason }
