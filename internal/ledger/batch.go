package ledger

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// Claim says what a batch is.
type Claim struct {
	Scope Scope `json:"scope"`
	Run   int64 `json:"run"`
	// Restarts is how often the run had been restarted.
	Restarts int `json:"restarts,omitempty"`
	// By is the execution name of the service that claims, and At is when.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
	// Collector is the agent that found the source, or [ECS] or [Closer].
	Collector string       `json:"collector"`
	Source    agent.Source `json:"source"`
	// Tables holds the checksum of each lookup table that the batch is to see, by name.
	Tables map[string]string `json:"tables,omitempty"`
	// Replay is set if ECS is the collector.
	Replay *Replay `json:"replay,omitempty"`
	// Closing is set if [Closer] is.
	Closing *Closing `json:"closing,omitempty"`
	// Corrects is the TxnID of the batch to rate again, if [Corrector] is.
	Corrects int64 `json:"corrects,omitempty"`
	// Requests means that senders wait for the commit.
	Requests bool `json:"requests,omitempty"`
	// Light means that it takes only one [LightShare] of a worker.
	Light bool `json:"light,omitempty"`
}

// LightShare is how many light batches count as one other. Most of such a batch's time is waits for
// the disk, and those that wait together share their writes.
const LightShare = 16

// Weight returns how many shares of a worker the batch takes.
func (c Claim) Weight() int64 {
	if c.Light {
		return 1
	}
	return LightShare
}

// Corrector is the collector of corrections. The key of such a source is the batch that it
// corrects, so the ledger has one correction of a batch at a time, until that is audited.
const Corrector = "(rerate)"

// LeavesMark reports whether the ledger remembers how far the source has come.
func (c Claim) LeavesMark() bool { return !c.Requests && c.Corrects == 0 }

// Carried reports whether the source is what earlier batches have left.
func (c Claim) Carried() bool { return c.Collector == ECS || c.Collector == Closer }

// ECS is the collector of replays. No agent can have this name. The mark of one of
// its sources is forgotten with the batch that finishes it.
const ECS = "(ecs)"

// Replay says how a batch from ECS enters its workflow.
type Replay struct {
	// Collector is the agent whose bytes these are. If it is empty, the source is a
	// run of entries, each of which names its own agent.
	Collector string `json:"collector,omitempty"`
	// Deferred entries were counted in by an earlier batch.
	Deferred bool `json:"deferred,omitempty"`
	// Void means that the batch is empty, belongs to no run, and frees the entries.
	Void bool `json:"void,omitempty"`
	// Force lets records through that are too old to check for duplicates.
	Force bool `json:"force,omitempty"`
	// Tries is how often the entries have been replayed, with this time.
	Tries int `json:"tries,omitempty"`
}

// State is how far a batch has come.
type State string

// The states of a batch, in order.
const (
	Open      State = "open"
	Committed State = "committed"
	Published State = "published"
)

// Batch is what the ledger knows of one unit of commit. Its slices and maps may be
// shared, so nobody changes what they hold.
type Batch struct {
	Claim
	// Attempt is the latest, or the one that committed. Its number is 0 at first.
	Attempt agent.Attempt `json:"attempt"`
	State   State         `json:"state"`
	// Running means that the latest attempt was neither released nor committed.
	Running bool   `json:"running,omitempty"`
	Deaths  Deaths `json:"deaths"`
	// Holder is the execution name of the latest attempt's processor.
	Holder string `json:"holder,omitempty"`
	// Cancel is why an operator wants the batch in ECS.
	Cancel string `json:"cancel,omitempty"`

	// The commit sets these.
	Effects     Effects   `json:"effects"`
	CommittedAt time.Time `json:"committed_at,omitzero"`
	// Next is the batch that goes on with the source after a hint.
	Next int64 `json:"next,omitempty"`
	// Aborts means that this was one cancelled batch too many for its run.
	Aborts bool `json:"aborts,omitempty"`
	// Publications is by the index in [Effects.Staged].
	Publications map[int]Publication `json:"publications,omitempty"`

	// Claimed means that a collector's claim has not ended.
	Claimed bool `json:"-"`
	// Held means that the latest attempt's lease has not ended.
	Held bool `json:"-"`
	// Waiting means that a processor has the batch's bytes and has not begun yet.
	Waiting bool `json:"-"`
	// RunAborted means that the batch cannot commit under its present claim.
	RunAborted bool `json:"-"`
	// Failure is what the latest attempt left when it was released.
	Failure *Failure `json:"-"`
}

// Has reports whether the batch is under way with a source, perhaps by another name.
func (b *Batch) Has(collector string, source agent.Source) bool {
	same := b.Source.Key == source.Key || source.Identity != "" && b.Source.Identity == source.Identity
	twins := slices.Contains(source.Twins, b.Source.Identity) || slices.Contains(b.Source.Twins, source.Identity)
	return b.Collector == collector && (b.Claimed || b.Held || b.State != Open) && (same || twins)
}

// InDoubt returns the index of the first staged thing whose publication is, or -1.
func (b *Batch) InDoubt() int {
	for i := range b.Effects.Staged {
		if b.Publications[i].InDoubt {
			return i
		}
	}
	return -1
}

// Deaths counts the attempts at a batch that vanished without a release or a commit.
type Deaths struct {
	Total int `json:"total,omitempty"`
	// InBlock is how many of the latest deaths were in Block.
	InBlock int   `json:"in_block,omitempty"`
	Block   int64 `json:"block,omitempty"`
}

// Add counts a death in block, which is 0 if it is not known.
func (d *Deaths) Add(block int64) {
	d.Total++
	if block != d.Block {
		d.Block, d.InBlock = block, 0
	}
	if block != 0 {
		d.InBlock++
	}
}

// Failure is why a batch cannot go on for now.
type Failure struct {
	Message string `json:"message"`
	// SourceGone means that the source changed after it was found.
	SourceGone bool `json:"source_gone,omitempty"`
	// Outage means that the cause may pass by itself.
	Outage bool `json:"outage,omitempty"`
	// Aborted means that the workflow asks for its run to end.
	Aborted bool `json:"aborted,omitempty"`
}

// Effects is all that a commit makes final, apart from duplicate keys.
type Effects struct {
	Position agent.Position `json:"position"`
	// Done means that nothing of the claimed source is left.
	Done bool `json:"done,omitempty"`
	// Empty is as in [agent.Mark].
	Empty bool `json:"empty,omitempty"`
	// Continue opens a batch for the rest of the source.
	Continue bool        `json:"continue,omitempty"`
	Balance  batch.Sheet `json:"balance"`
	Staged   []Staged    `json:"staged,omitempty"`
	// Version is that of the workflow, and Warned means that an agent has logged a failure.
	Version int  `json:"version,omitempty"`
	Warned  bool `json:"warned,omitempty"`
	// Tables holds the checksum of each lookup table, by name.
	Tables map[string]string `json:"tables,omitempty"`
	// Trail is nil if the batch keeps none.
	Trail *Trail `json:"trail,omitempty"`

	// Cancelled is why the batch's bytes went to ECS, if they did.
	Cancelled string `json:"cancelled,omitempty"`
	// Remarks are for the senders of requests, with offsets in the source.
	Remarks []agent.Remark `json:"remarks,omitempty"`
	// Closed is what a closing batch has taken and left. It is not kept with the batch.
	Closed Closed `json:"-"`
	// AbortAfter is how many cancelled batches in a row abort the run, or 0.
	AbortAfter int `json:"abort_after,omitempty"`
}

// Trail describes the notes on what became of a batch's records.
type Trail struct {
	Pages int `json:"pages"`
	// Digest stands for all the records that the batch delivered or, with those before it, that a correction leaves.
	Digest uint64 `json:"digest,string"`
}

// Staged is a thing that a forwarder will publish.
type Staged struct {
	Agent string `json:"agent"`
	agent.Staged
	// Outbox numbers the chunks of a sender's records.
	Outbox []int `json:"outbox,omitempty"`
	// Copy numbers the chunks from which it can be staged again.
	Copy []int `json:"copy,omitempty"`
}

// Publication is how far the publishing of one staged thing has come. The zero value
// means that nobody has begun.
type Publication struct {
	// Publisher is a random name for the latest try that may have made it visible.
	Publisher string `json:"publisher,omitempty"`
	// InDoubt means that it is gone, and only a person can find out whether it was delivered.
	InDoubt bool `json:"in_doubt,omitempty"`
	Done    bool `json:"done,omitempty"`
	// Delivery is set with either of those.
	Delivery agent.Delivery `json:"delivery,omitzero"`
}

// Mark returns how far the claimed source has come once effects have committed.
func (c Claim) Mark(effects Effects) agent.Mark {
	return agent.Mark{
		Key: c.Source.Key, Name: c.Source.Name, Identity: c.Source.Identity, Time: c.At, Note: c.Source.Note,
		Position: effects.Position, Empty: effects.Empty, Done: effects.Done,
	}
}

// Rest returns the claim on what is left of the source after position.
func (c Claim) Rest(position agent.Position) Claim {
	if c.Source.Compression == "" {
		c.Source.Size -= position.Offset - c.Source.From.Offset
	}
	c.Source.From = position
	return c
}
