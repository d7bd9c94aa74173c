package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Balance counts what came in and what became of it. The first three counts have the
// same sum as the rest.
type Balance struct {
	In      int64 `json:"in"`
	Created int64 `json:"created"`
	// Resumed records were deferred by an earlier batch.
	Resumed int64 `json:"resumed"`

	Out        int64 `json:"out"`
	Filtered   int64 `json:"filtered"`
	Duplicates int64 `json:"duplicates"`
	Errors     int64 `json:"errors"`
	// Deferred records are carried to a later batch.
	Deferred int64 `json:"deferred"`
}

// Sheet is the balance of a batch, and of each agent in it.
type Sheet struct {
	Total  Balance        `json:"total"`
	Agents []AgentBalance `json:"agents,omitempty"`
}

// AgentBalance is the balance of one agent.
type AgentBalance struct {
	Agent string `json:"agent"`
	Balance
}

// Audit is the account of one batch.
type Audit struct {
	TxnID     int64     `json:"txn"`
	Workflow  string    `json:"workflow"`
	Run       int64     `json:"run"`
	Committed time.Time `json:"committed"`

	Collector string `json:"collector"`
	Source    string `json:"source"`
	// From and To are the offsets in the source between which the batch lies.
	From int64 `json:"from"`
	To   int64 `json:"to"`

	Balance Sheet `json:"balance"`
	// Cancelled is why the batch went to ECS whole, if it did.
	Cancelled string   `json:"cancelled,omitempty"`
	Outputs   []string `json:"outputs,omitempty"`
	// Tables holds the SHA-256 of each lookup table, by name.
	Tables map[string]string `json:"tables,omitempty"`
	// Fault says what of the batch is unaccounted for, if anything.
	Fault string `json:"fault,omitempty"`
}

// Audits yields the audit of each batch that has been published, by TxnID.
func (c *Client) Audits(ctx context.Context) iter.Seq2[Audit, error] {
	return list[Audit](ctx, c, "/audits", url.Values{})
}

// Batch is one that is under way, or that a failure has left.
type Batch struct {
	TxnID    int64  `json:"txn"`
	Workflow string `json:"workflow"`
	Run      int64  `json:"run"`
	Source   string `json:"source"`
	// Step is "open", "committed" or "published".
	Step    string `json:"step"`
	Attempt int    `json:"attempt"`
}

// Batches returns the batches whose sources have not been disposed of.
func (c *Client) Batches(ctx context.Context) ([]Batch, error) {
	return call[[]Batch](ctx, c, http.MethodGet, "/batches", nil)
}

// Event is something that an operator may want to know.
type Event struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	// Level is "debug", "info" or "warning".
	Level    string `json:"level"`
	Workflow string `json:"workflow,omitempty"`
	Run      int64  `json:"run,omitempty"`
	Agent    string `json:"agent,omitempty"`
	Message  string `json:"message"`
}

// Events yields the events, oldest first.
func (c *Client) Events(ctx context.Context) iter.Seq2[Event, error] {
	return list[Event](ctx, c, "/events", url.Values{})
}
