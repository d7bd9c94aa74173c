package client

import (
	"context"
	"iter"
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
	// Aggregated records have gone into aggregates, whose results count as created.
	Aggregated int64 `json:"aggregated"`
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

// Fates counts what has become of the entries that went to ECS.
type Fates struct {
	Open      int64 `json:"open"`
	Replayed  int64 `json:"replayed"`
	Discarded int64 `json:"discarded"`
}

// Output is one thing that a batch has delivered.
type Output struct {
	Location string `json:"location"`
	SHA256   string `json:"sha256,omitempty"`
	// Verdict is "same", "changed" or "gone", if the query asks to verify and it has a checksum.
	Verdict string `json:"verdict,omitempty"`
}

// Audit is the account of one batch.
type Audit struct {
	TxnID     int64     `json:"txn"`
	Workflow  string    `json:"workflow"`
	Context   string    `json:"context"`
	Version   int       `json:"version,omitempty"`
	Run       int64     `json:"run"`
	Committed time.Time `json:"committed"`

	Collector string `json:"collector"`
	Source    string `json:"source"`
	// From and To are the offsets between which the batch lies in the source, after
	// decompression. XXH64 is the checksum of all of it up to To.
	From  int64  `json:"from"`
	To    int64  `json:"to"`
	XXH64 string `json:"xxh64"`

	Balance Sheet `json:"balance"`
	// Totals holds the control totals as exact numbers, by AGENT.FIELD.
	Totals map[string]string `json:"totals,omitempty"`
	ECS    Fates             `json:"ecs"`
	// Cancelled is why the batch went to ECS whole, if it did.
	Cancelled string   `json:"cancelled,omitempty"`
	Outputs   []Output `json:"outputs,omitempty"`
	// Tables holds the SHA-256 of each lookup table, by name.
	Tables map[string]string `json:"tables,omitempty"`
	// Correction is set if it corrects another batch.
	Correction *Correction `json:"correction,omitempty"`
	// Fault says what of the batch is unaccounted for, or has been changed, if anything.
	Fault string `json:"fault,omitempty"`
}

// AuditQuery chooses batches. The times apply to their commits.
type AuditQuery struct {
	Place
	// Verify has the control service read each output again.
	Verify bool `query:"verify"`
}

// Audits yields the audit of each batch that has been published, by TxnID.
func (c *Client) Audits(ctx context.Context, q AuditQuery) iter.Seq2[Audit, error] {
	return list[Audit](ctx, c, "/audits", q)
}

// AuditGroup adds up the batches that have a source, a day or a workflow in common.
type AuditGroup struct {
	Key       string            `json:"key"`
	Batches   int64             `json:"batches"`
	Cancelled int64             `json:"cancelled"`
	Balance   Balance           `json:"balance"`
	Totals    map[string]string `json:"totals,omitempty"`
	ECS       Fates             `json:"ecs"`
	// Verdicts counts the outputs by their verdict, if they were verified.
	Verdicts map[string]int64 `json:"verdicts,omitempty"`
	// Fault is that of the first batch which has one.
	Fault string `json:"fault,omitempty"`
}

// AuditGroupQuery chooses batches, and how to group them.
type AuditGroupQuery struct {
	AuditQuery
	// By is "source", "workflow" or "day", which is that of the commit in UTC.
	By string `query:"by" enum:"source,day,workflow" required:"true"`
}

// AuditGroups yields the groups, by key.
func (c *Client) AuditGroups(ctx context.Context, q AuditGroupQuery) iter.Seq2[AuditGroup, error] {
	return list[AuditGroup](ctx, c, "/audits/groups", q)
}

// Unsettled yields a sentence on each thing that has committed but not reached its end.
// The times of the place do not apply.
func (c *Client) Unsettled(ctx context.Context, p Place) iter.Seq2[string, error] {
	return list[string](ctx, c, "/audits/unsettled", p)
}
