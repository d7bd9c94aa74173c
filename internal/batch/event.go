package batch

import (
	"slices"
	"time"
)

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
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Level   Level     `json:"level"`
	Scope   Scope     `json:"scope"`
	Run     int64     `json:"run"`
	TxnID   int64     `json:"txn,omitempty"`
	Agent   string    `json:"agent,omitempty"`
	User    string    `json:"user,omitempty"`
	Message string    `json:"message"`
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

// IsReservedType reports whether only weir itself may send events of a type.
func IsReservedType(name string) bool {
	return slices.Contains([]string{TypeRun, TypeBatch, TypeFailure, TypeDebug, TypeAlert, TypeChange}, name)
}
