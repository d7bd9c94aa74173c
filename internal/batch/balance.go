package batch

import (
	"fmt"

	"github.com/weir/weir/pkg/udr"
)

// Balance counts what came in and what became of it.
type Balance struct {
	In      int64 `json:"in"`
	Created int64 `json:"created"`
	// Resumed records were deferred by an earlier batch.
	Resumed int64 `json:"resumed"`

	Out        int64 `json:"out"`
	Filtered   int64 `json:"filtered"`
	Duplicates int64 `json:"duplicates"`
	Errors     int64 `json:"errors"`
	// Aggregated records are in the state of an aggregator.
	Aggregated int64 `json:"aggregated,omitempty"`
	// Deferred records are carried to a later batch.
	Deferred int64 `json:"deferred"`
}

// Add adds other to b.
func (b *Balance) Add(other Balance) {
	b.In += other.In
	b.Created += other.Created
	b.Resumed += other.Resumed
	b.Out += other.Out
	b.Filtered += other.Filtered
	b.Duplicates += other.Duplicates
	b.Errors += other.Errors
	b.Aggregated += other.Aggregated
	b.Deferred += other.Deferred
}

// Less returns b without other.
func (b Balance) Less(other Balance) Balance {
	return Balance{
		In: b.In - other.In, Created: b.Created - other.Created, Resumed: b.Resumed - other.Resumed,
		Out: b.Out - other.Out, Filtered: b.Filtered - other.Filtered, Duplicates: b.Duplicates - other.Duplicates,
		Errors: b.Errors - other.Errors, Aggregated: b.Aggregated - other.Aggregated, Deferred: b.Deferred - other.Deferred,
	}
}

// Unaccounted returns how many more records came in than went anywhere.
func (b Balance) Unaccounted() int64 {
	return b.In + b.Created + b.Resumed - (b.Out + b.Filtered + b.Duplicates + b.Errors + b.Aggregated + b.Deferred)
}

// Sheet is the balance of one batch, and of each agent in it.
type Sheet struct {
	Total  Balance        `json:"total"`
	Agents []AgentBalance `json:"agents,omitempty"`
	// Buffered is how many of the deferred wait in keyed state. The others, of storage version 1, wait in ECS.
	Buffered int64 `json:"rolled,omitempty"`
	// Totals holds the control totals, as AGENT.FIELD.
	Totals map[string]udr.Decimal `json:"totals,omitempty"`
	// Amounts holds the sums of what it has delivered, net of reversals and refusals.
	Amounts []Amounts `json:"amounts,omitempty"`
	// Summed means that the workflow had amounts to add up.
	Summed bool `json:"summed,omitempty"`
	// Shares is in the order of their sources.
	Shares []Share `json:"shares,omitempty"`
}

// AgentBalance is the balance of one agent.
type AgentBalance struct {
	Agent string `json:"agent"`
	Balance
}

// Check reports the first part of the sheet that does not add up.
func (s Sheet) Check() error {
	for _, line := range s.Agents {
		if line.Unaccounted() != 0 {
			return fmt.Errorf("the balance of agent %s does not add up: %+v", line.Agent, line.Balance)
		}
	}
	if s.Total.Unaccounted() != 0 {
		return fmt.Errorf("the balance of the batch does not add up: %+v", s.Total)
	}
	return nil
}
