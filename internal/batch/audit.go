package batch

import (
	"encoding/json"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// Audit is the lasting account of one committed batch.
type Audit struct {
	TxnID int64 `json:"txn"`
	Kind  Kind  `json:"kind"`
	// Attempt is the number of the one that committed.
	Attempt int   `json:"attempt"`
	Scope   Scope `json:"scope"`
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

	Balance Sheet `json:"balance"`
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
	// Numbers holds what each agent has noted of the records' numbers.
	Numbers map[string]json.RawMessage `json:"numbers,omitempty"`
	// Trail is nil if it keeps none, and Basis if it can never be rated again.
	Trail *Trail `json:"trail,omitempty"`
	Basis *Basis `json:"basis,omitempty"`
	// Correction is set if it corrects another.
	Correction *Correction `json:"correction,omitempty"`

	// Erased means that an identifier has since been erased from what weir kept of it.
	Erased bool `json:"erased,omitempty"`

	// Outcomes is set by the store.
	Outcomes Outcomes `json:"-"`
}

// UnmarshalJSON gives an audit of storage version 1 its kind.
func (a *Audit) UnmarshalJSON(stored []byte) error {
	type plain Audit
	if err := json.Unmarshal(stored, (*plain)(a)); err != nil || a.Kind != "" {
		return err
	}
	a.Kind = kindOf(a.Collector, a.Source)
	return nil
}

// Output is a thing that a batch has delivered.
type Output struct {
	agent.Delivery
	Agent string `json:"agent"`
	// Copy means that it holds the batch's own bytes.
	Copy bool `json:"copy,omitempty"`
}

// Outcomes counts what has become of a batch's errors so far.
type Outcomes struct {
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
func (a *Audit) Entries() int64 {
	return a.Errors() + a.Balance.Total.Deferred - a.Balance.Buffered
}

// Generation is a run between two restarts.
type Generation struct {
	Run      int64 `json:"run"`
	Restarts int   `json:"restarts,omitempty"`
}

// Basis is what it takes, beside its audit, to rate a batch again.
type Basis struct {
	// Generation rated it, at the time At.
	Generation
	At time.Time `json:"at"`
	// Key is that of its source. Bytes is the collector whose bytes that held, or empty for entries of ECS.
	Key   string `json:"key"`
	Bytes string `json:"bytes,omitempty"`
	// From is where it began. Growing means that its end was not known to be the source's.
	From    agent.Position `json:"from,omitzero"`
	Growing bool           `json:"growing,omitempty"`
}

// Correction says which batch another corrects, for whom and why.
type Correction struct {
	Of     int64  `json:"of"`
	User   string `json:"user"`
	Reason string `json:"reason,omitempty"`
}
