package store

import (
	"context"
	"iter"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Events keeps what happened.
type Events interface {
	// StageEvents keeps events of an attempt. Those of the zero attempt belong to no
	// batch, and are shown at once.
	StageEvents(ctx context.Context, attempt agent.Attempt, events []Event) error
	// SettleEvents is as [ECS.SettleEntries]. It also shows more events, and adds the
	// batch's audit, if any.
	SettleEvents(ctx context.Context, winner agent.Attempt, audit *Audit, more ...Event) error

	// Events yields the events that match, in the order in which they were shown. None is
	// ever shown before one that has been yielded.
	Events(ctx context.Context, filter EventFilter) iter.Seq2[Event, error]
	// LastEvent returns the Place of the newest event, or 0.
	LastEvent(ctx context.Context) (int64, error)
	// Audits yields the audits that match, by TxnID.
	Audits(ctx context.Context, filter AuditFilter) iter.Seq2[Audit, error]
	// CountAudits returns how many audits each [Shelf] holds, and reads none of them.
	CountAudits(ctx context.Context) (map[Shelf]int, error)
	// ShelvedAudits yields the audits of a shelf, without their Fates.
	ShelvedAudits(ctx context.Context, shelf Shelf) iter.Seq2[Audit, error]
}

// Level is how much an event matters.
type Level string

// The levels of event.
const (
	Debug   Level = "debug"
	Info    Level = "info"
	Warning Level = "warning"
	Error   Level = "error"
)

// Levels holds the levels, lowest first.
var Levels = []Level{Debug, Info, Warning, Error}

// The types of weir's own events. Agents and users may choose others.
const (
	TypeRun     = "run"
	TypeBatch   = "batch"
	TypeMessage = "message"
	TypeFailure = "failure"
	TypeDebug   = "debug"
	// TypeAlert tells of something that may be losing money.
	TypeAlert = "alert"
	// TypeChange tells what a user has done.
	TypeChange = "change"
)

// Event is something that an operator may want to know.
type Event struct {
	// ID is unique to the event.
	ID      string       `json:"id"`
	Time    time.Time    `json:"time"`
	Type    string       `json:"type"`
	Level   Level        `json:"level"`
	Scope   ledger.Scope `json:"scope"`
	Run     int64        `json:"run"`
	TxnID   int64        `json:"txn,omitempty"`
	Agent   string       `json:"agent,omitempty"`
	User    string       `json:"user,omitempty"`
	Message string       `json:"message"`
	// Place is set by the store, and orders its events.
	Place int64 `json:"-"`
}

// MaxLogLevel keeps all of a run's events.
const MaxLogLevel = 5

// LogLevel returns the lowest at which a run keeps the event.
func (e *Event) LogLevel() int {
	switch {
	case e.Type == TypeAlert || e.Type == TypeChange:
		return 0
	case e.Level == Warning || e.Level == Error:
		return 1
	case e.Type == TypeRun:
		return 2
	case e.Type == TypeBatch:
		return 4
	case e.Type == TypeDebug:
		return MaxLogLevel
	}
	return 3
}

// EventFilter chooses events. A zero field matches all.
type EventFilter struct {
	Place
	Span
	Types []string
	// Level is the lowest that matches.
	Level Level
	Page
}
