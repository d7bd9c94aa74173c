// Package batch holds the plain values that the services pass to each other and store: what a
// batch is, what its commit makes final, and what it leaves in ECS, the events and the audit.
// It does no I/O.
package batch

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// LeaseTime is how long a claim, a shipment or an attempt lasts unless it is renewed.
const LeaseTime = 10 * time.Second

// Part is a source, or a range of one, as it was claimed. A batch is one or more parts that
// commit together. Each has a TxnID, by which its output, audit row and ECS entries are known.
type Part struct {
	Kind  Kind  `json:"kind"`
	Scope Scope `json:"scope"`
	Run   int64 `json:"run"`
	// Restarts is how often the run had been restarted.
	Restarts int `json:"restarts,omitempty"`
	// By is the execution name of the service that claims, and At is when.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
	// Collector is the agent that found the source, or else the [Kind.Collector].
	Collector string       `json:"collector"`
	Source    agent.Source `json:"source"`
	// Tables holds the checksum of each lookup table that the batch is to see, by name.
	Tables map[string]string `json:"tables,omitempty"`

	// Replay is set if the source is entries of ECS.
	Replay *Replay `json:"replay,omitempty"`
	// Flush is set if the source is buffered state, whose log the source's key then names.
	Flush *Flush `json:"closing,omitempty"`
	// Corrects is the TxnID that a correction rates again.
	Corrects int64 `json:"corrects,omitempty"`
}

// DecodePart reads a stored part. Those of storage version 1 have flags in place of a kind.
func DecodePart(stored []byte) (Part, error) {
	var part Part
	if err := json.Unmarshal(stored, &part); err != nil || part.Kind != "" {
		return part, err
	}
	var flags struct{ Requests bool }
	err := json.Unmarshal(stored, &flags)
	part.Kind = kindOf(part.Collector, part.Source.Name)
	if flags.Requests {
		part.Kind = KindRequests
	}
	return part, err
}

// Replay says how a part from ECS enters its workflow.
type Replay struct {
	// Collector is the agent whose bytes these are, or the log whose items. If it is empty,
	// the source is a run of entries, each of which names its own agent.
	Collector string `json:"collector,omitempty"`
	// Void means that the part is empty, belongs to no run, and frees the entries.
	Void bool `json:"void,omitempty"`
	// Force lets records through that are held back because they may be billed twice or wrongly.
	Force bool `json:"force,omitempty"`
	// Received means that the receivers have the records, which then count as delivered but are not sent.
	Received bool `json:"received,omitempty"`
	// Tries is how often the entries have been replayed, with this time.
	Tries int `json:"tries,omitempty"`
}

// LeavesMark reports whether the ledger keeps a checkpoint of how far the source has come.
func (p Part) LeavesMark() bool {
	if p.Kind == KindRequests { // only those that go with a listener's note have an identity
		return p.Source.Identity != ""
	}
	return p.Kind != KindCorrection && p.Flush == nil
}

// Mark returns how far the source has come once effects have committed.
func (p Part) Mark(effects Effects) agent.Mark {
	return agent.Mark{
		Key: p.Source.Key, Name: p.Source.Name, Identity: p.Source.Identity, Time: p.At, Note: p.Source.Note,
		Position: effects.Position, Empty: effects.Empty, Done: effects.Done,
	}
}

// Rest returns what is left of the part after position.
func (p Part) Rest(position agent.Position) Part {
	if p.Source.Compression == "" {
		p.Source.Size -= position.Offset - p.Source.From.Offset
	}
	p.Source.From = position
	return p
}

// Scope is what state belongs to, besides an agent: a workflow's name in a context.
type Scope string

// DefaultContext is that of a run which names none.
const DefaultContext = "default"

// SetAsideMark follows a workflow's name in that of the state which a reset has left.
const SetAsideMark = "-until-"

// ScopeOf returns the scope of a workflow in a context.
func ScopeOf(workflow, context string) Scope {
	return Scope(workflow + "@" + cmp.Or(context, DefaultContext))
}

// Context returns the name of the scope's context.
func (s Scope) Context() string {
	_, name, _ := strings.Cut(string(s), "@")
	return name
}

// Workflow returns the name of the scope's workflow.
func (s Scope) Workflow() string {
	name, _, _ := strings.Cut(string(s), "@")
	return name
}
