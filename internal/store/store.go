// Package store is the seam that keeps what people look up: runs, the contents of
// ECS, events and the audit. It decides nothing; the ledger does.
//
// What an attempt stages is kept but not shown until that attempt is settled as the
// one that committed. Staging or settling the same thing again changes nothing,
// since the bus may deliver a message twice.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/ledger"
)

// ErrNotFound means that the store has no such thing.
var ErrNotFound = errors.New("not found in the store")

// Store is all that a driver provides. Each service uses one part.
type Store interface {
	Runs
	ECS
	Events
}

// Runs keeps what was run, and against which ledger.
type Runs interface {
	// Witness returns the ledger that the store belongs to, with the highest TxnID
	// in the audit. It is zero in a new store.
	Witness(ctx context.Context) (ledger.Identity, error)
	// BindLedger records the ID of that ledger.
	BindLedger(ctx context.Context, id string) error

	// StartRun records a run and returns its ID.
	StartRun(ctx context.Context, run Run) (int64, error)
	// EndRun records how a run ended.
	EndRun(ctx context.Context, id int64, state, message string) error
	// Run returns one run, or ErrNotFound.
	Run(ctx context.Context, id int64) (Run, error)

	// KeepTable stores the file of a lookup table under its checksum.
	KeepTable(ctx context.Context, checksum string, content []byte) error
}

// Run is one execution of a workflow.
type Run struct {
	Scope ledger.Scope `json:"scope"`
	// Dir is the workflow's folder, as an absolute path.
	Dir     string         `json:"dir"`
	Vars    map[string]Var `json:"vars"`
	Started time.Time      `json:"started"`
	// State and Message are empty until the run ends.
	State   string `json:"-"`
	Message string `json:"-"`
}

// Var is the value of a variable.
type Var struct {
	Value string `json:"value"`
	// Base is the folder that a relative path starts from. If it is empty, that is
	// the workflow's.
	Base string `json:"base,omitempty"`
	// Inherited means that it comes from an earlier run, so the workflow may have dropped it.
	Inherited bool `json:"-"`
}
