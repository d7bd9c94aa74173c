package store

import (
	"context"
	"iter"
	"time"

	"github.com/weir/weir/internal/balance"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Events keeps what happened.
type Events interface {
	// StageEvents keeps events of an attempt. Those of the zero attempt belong to no
	// batch, and are shown at once.
	StageEvents(ctx context.Context, attempt agent.Attempt, events []Event) error
	// SettleEvents is as [ECS.SettleEntries], and adds the batch's audit, if any.
	SettleEvents(ctx context.Context, winner agent.Attempt, audit *Audit) error

	// Events yields the events that are shown, oldest first.
	Events(ctx context.Context, page Page) iter.Seq2[Event, error]
	// Audits yields the audit of each batch of a run, or with run 0 of all, by TxnID.
	Audits(ctx context.Context, run int64, page Page) iter.Seq2[Audit, error]
}

// Level is how much an event matters.
type Level string

// The levels of event.
const (
	Debug   Level = "debug"
	Info    Level = "info"
	Warning Level = "warning"
)

// Event is something that an operator may want to know.
type Event struct {
	// ID is unique to the event.
	ID      string       `json:"id"`
	Time    time.Time    `json:"time"`
	Level   Level        `json:"level"`
	Scope   ledger.Scope `json:"scope"`
	Run     int64        `json:"run"`
	Agent   string       `json:"agent,omitempty"`
	Message string       `json:"message"`
	// Place is set by the store, and orders its events.
	Place int64 `json:"-"`
}

// Audit is the lasting account of one committed batch.
type Audit struct {
	TxnID int64        `json:"txn"`
	Scope ledger.Scope `json:"scope"`
	// Run is the one that published the batch.
	Run       int64     `json:"run"`
	Committed time.Time `json:"committed"`

	Collector string `json:"collector"`
	Source    string `json:"source"`
	// From and To are the offsets in the source between which the batch lies.
	From int64 `json:"from"`
	To   int64 `json:"to"`

	Balance balance.Sheet `json:"balance"`
	// Cancelled is why the batch went to ECS whole, if it did.
	Cancelled string   `json:"cancelled,omitempty"`
	Outputs   []string `json:"outputs,omitempty"`
	// Tables holds the checksum of each lookup table, by name.
	Tables map[string]string `json:"tables,omitempty"`
	// Missing counts the batch's entries that the bus failed to bring to ECS.
	Missing int64 `json:"missing,omitempty"`
}

// Entries returns how many entries the batch has sent to ECS.
func (a *Audit) Entries() int64 {
	if a.Cancelled != "" {
		return 1
	}
	return a.Balance.Total.Errors + a.Balance.Total.Deferred
}
