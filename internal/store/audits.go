package store

import (
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Audit is the lasting account of one committed batch.
type Audit struct {
	TxnID int64 `json:"txn"`
	// Attempt is the number of the one that committed.
	Attempt int          `json:"attempt"`
	Scope   ledger.Scope `json:"scope"`
	// Run is the one that published the batch.
	Run       int64     `json:"run"`
	Version   int       `json:"version,omitempty"`
	Committed time.Time `json:"committed"`

	Collector string `json:"collector"`
	Source    string `json:"source"`
	// From and To are the offsets in the source between which the batch lies.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Checksum is the XXH64 of the source up to To.
	Checksum uint64 `json:"checksum,string"`

	Balance batch.Sheet `json:"balance"`
	// Cancelled is why the batch went to ECS whole, if it did.
	Cancelled string   `json:"cancelled,omitempty"`
	Outputs   []Output `json:"outputs,omitempty"`
	// Tables holds the checksum of each lookup table, by name.
	Tables map[string]string `json:"tables,omitempty"`
	// Warned means that an agent has logged a failure.
	Warned bool `json:"warned,omitempty"`
	// Refused counts the errors that are records which a receiver did not take.
	Refused int64 `json:"refused,omitempty"`
	// Missing counts the batch's entries that the bus failed to bring to ECS.
	Missing int64 `json:"missing,omitempty"`
	// Trail is nil if it keeps none, and Basis if it can never be rated again.
	Trail *ledger.Trail `json:"trail,omitempty"`
	Basis *Basis        `json:"basis,omitempty"`
	// Correction is set if it corrects another.
	Correction *Correction `json:"correction,omitempty"`

	// Fates is set by the store.
	Fates Fates `json:"-"`
}

// Output is a thing that a batch has delivered.
type Output struct {
	agent.Delivery
	Agent string `json:"agent"`
	// Copy means that it holds the batch's own bytes.
	Copy bool `json:"copy,omitempty"`
}

// Fates counts what has become of a batch's errors so far.
type Fates struct {
	Open, Replayed, Discarded int64
}

// Errors returns how many entries the batch has left for a person.
func (a *Audit) Errors() int64 {
	if a.Cancelled != "" {
		return 1
	}
	return a.Balance.Total.Errors
}

// Entries returns how many entries the batch has sent to ECS.
func (a *Audit) Entries() int64 { return a.Errors() + a.Balance.Total.Deferred - a.Balance.Rolled }

// Shelf stands for the TxnIDs that give it when divided by ShelfSize. An audit never changes,
// so sums over a shelf hold for as long as its count does.
type Shelf int64

// ShelfSize is the most audits on a [Shelf].
const ShelfSize = 512

// AuditFilter chooses audits. A zero field matches all.
type AuditFilter struct {
	Place
	Span
	TxnIDs []int64
	// Corrects chooses the corrections of a batch.
	Corrects int64
	// Bare leaves out all but each audit's TxnID, Scope, Committed and Fates, which is far quicker.
	Bare bool
	Page
}
