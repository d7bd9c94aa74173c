package ledger

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/pkg/agent"
)

// State is how far a part has come.
type State string

// The states of a part, in order.
const (
	Open      State = "open"
	Committed State = "committed"
	Published State = "published"
)

// Txn is what the ledger knows of one part of a batch, under its TxnID. Its slices and maps may be
// shared, so nobody changes what they hold.
type Txn struct {
	batch.Part
	// Attempt is the latest, or the one that committed. Its number is 0 at first.
	Attempt agent.Attempt `json:"attempt"`
	State   State         `json:"state"`
	// Running means that the latest attempt was neither released nor committed.
	Running bool `json:"running,omitempty"`
	// Stored names, such as this one, never change.
	Crashes Crashes `json:"deaths"`
	// Holder is the execution name of the latest attempt's processor.
	Holder string `json:"holder,omitempty"`
	// Cancel is why an operator wants the part in ECS.
	Cancel string `json:"cancel,omitempty"`

	// The commit sets these.
	Effects     batch.Effects `json:"effects"`
	CommittedAt time.Time     `json:"committed_at,omitzero"`
	// Next is the part that goes on with the source after an agent has asked to end the batch.
	Next int64 `json:"next,omitempty"`
	// Aborts means that this was one cancelled part too many for its run.
	Aborts bool `json:"aborts,omitempty"`
	// Publications is by the index in [Effects.Staged].
	Publications map[int]Publication `json:"publications,omitempty"`

	// Claimed means that a collector's claim has not ended.
	Claimed bool `json:"-"`
	// Leased means that the latest attempt's lease has not ended.
	Leased bool `json:"-"`
	// Waiting means that a processor has the part's bytes and has not begun yet.
	Waiting bool `json:"-"`
	// RunAborted means that the part cannot commit under its present claim.
	RunAborted bool `json:"-"`
	// Failure is what the latest attempt left when it was released.
	Failure *Failure `json:"-"`
}

// Has reports whether the part is under way with a source, perhaps by another name.
func (t *Txn) Has(collector string, source agent.Source) bool {
	same := t.Source.Key == source.Key || source.Identity != "" && t.Source.Identity == source.Identity
	twins := slices.Contains(source.Twins, t.Source.Identity) || slices.Contains(t.Source.Twins, source.Identity)
	return t.Collector == collector && (t.Claimed || t.Leased || t.State != Open) && (same || twins)
}

// InDoubt returns the index of the first staged output whose publication is in doubt, or -1.
func (t *Txn) InDoubt() int {
	for i := range t.Effects.Staged {
		if t.Publications[i].InDoubt {
			return i
		}
	}
	return -1
}

// Crashes counts the attempts at a part that vanished without a release or a commit.
type Crashes struct {
	Total int `json:"total,omitempty"`
	// InBlock is how many of the latest crashes were in Block.
	InBlock int   `json:"in_block,omitempty"`
	Block   int64 `json:"block,omitempty"`
}

// Add counts a crash in block, which is 0 if it is not known.
func (c *Crashes) Add(block int64) {
	c.Total++
	if block != c.Block {
		c.Block, c.InBlock = block, 0
	}
	if block != 0 {
		c.InBlock++
	}
}

// Failure is why a part cannot go on for now.
type Failure struct {
	Message string `json:"message"`
	// SourceGone means that the source changed after it was found.
	SourceGone bool `json:"source_gone,omitempty"`
	// Transient means that the cause may pass by itself.
	Transient bool `json:"outage,omitempty"`
	// Aborted means that the workflow asks for its run to end.
	Aborted bool `json:"aborted,omitempty"`
}

// Publication is how far the publishing of one staged output has come. The zero value
// means that nobody has begun.
type Publication struct {
	// Publisher is a random name for the latest try that may have made it visible.
	Publisher string `json:"publisher,omitempty"`
	// InDoubt means that it is gone, and only a person can find out whether it was delivered.
	InDoubt bool `json:"in_doubt,omitempty"`
	Done    bool `json:"done,omitempty"`
	// Delivery is set with either of those.
	Delivery agent.Delivery `json:"delivery,omitzero"`
	// Progress is how far a sender has come, in its own words.
	Progress string `json:"progress,omitempty"`
}
