package client

import (
	"context"
	"encoding/json"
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

// Delivered is what has gone to receivers, net of corrections and refusals.
type Delivered struct {
	// Records counts each once, however many outputs have it.
	Records int64 `json:"delivered"`
	// Amounts holds the sums of the workflow's amounts as exact numbers. That of a duration is in seconds.
	Amounts map[string]string `json:"amounts,omitempty"`
	// Unsummed counts the batches that have delivered records, but whose workflow had no amounts then.
	Unsummed int64 `json:"unsummed,omitempty"`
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
	Delivered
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
	Delivered
	// Context is that of its batches.
	Context string `json:"context"`
	// Apart is set if it must not be added to what is billed: it is of another context, or has been set aside by a reset.
	Apart string `json:"apart,omitempty"`
	// MixedTotals names the outputs of aggregates whose use the amounts may count twice in part, or lack in part.
	MixedTotals []string `json:"mixed_totals,omitempty"`
	// Closed means that nothing of it is unaccounted for, in ECS, unread, missing or waiting. Otherwise Open says which.
	Closed bool   `json:"closed"`
	Open   string `json:"open,omitempty"`
	// Verdicts counts the outputs by their verdict, if they were verified.
	Verdicts map[string]int64 `json:"verdicts,omitempty"`
	// Fault is that of the first batch which has one.
	Fault string `json:"fault,omitempty"`
}

// AuditGroupQuery chooses batches, and how to group them.
type AuditGroupQuery struct {
	AuditQuery
	// By is "source", "workflow", "day", which is that of the commit in UTC, or "use_day". With
	// that, the times choose days of use, and a group has only what was delivered.
	By string `query:"by" enum:"source,day,use_day,workflow" required:"true"`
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

// TraceQuery asks after the records with one trace key. The times apply to the commits of batches.
type TraceQuery struct {
	Key string `query:"key" required:"true"`
	Place
}

// End is what an agent did with a record, after which it went no further in that batch.
type End string

// The ends of a record.
const (
	EndDelivered  End = "delivered"
	EndFiltered   End = "filtered"
	EndDuplicate  End = "duplicate"
	EndAggregated End = "aggregated"
	EndRejected   End = "rejected"
	// EndDeferred and EndWaiting, which is for a rolled file, are followed by a later batch.
	EndDeferred End = "deferred"
	EndWaiting  End = "waiting"
	// EndReversed and EndReplaced are the deliveries of a re-rate.
	EndReversed End = "reversed"
	EndReplaced End = "replaced"
)

// Position is where a record was read, and the batch that it was in.
type Position struct {
	Source string `json:"source"`
	// Line is 0 in a format that has no lines.
	Line   int64 `json:"line"`
	Offset int64 `json:"offset"`
	TxnID  int64 `json:"txn"`
}

// Ending is one end of one record. A record has several if it was copied, replayed or corrected.
type Ending struct {
	Position
	Workflow string `json:"workflow"`
	Context  string `json:"context"`
	// Version is 0 for a workflow that was run from its folder.
	Version   int       `json:"version"`
	Run       int64     `json:"run"`
	Committed time.Time `json:"committed"`

	End   End    `json:"end" enum:"delivered,filtered,duplicate,aggregated,rejected,deferred,waiting,reversed,replaced"`
	Agent string `json:"agent"`
	// Outputs holds where the agent put the batch's records.
	Outputs []string `json:"outputs,omitempty"`
	// Fields is an object with those of a record that was delivered, unless its copy is no longer kept.
	Fields json.RawMessage `json:"fields,omitempty"`
	// DuplicateOf is missing if the first record has another trace key, or is outside the query.
	DuplicateOf *Position `json:"duplicate_of,omitempty"`
	// Aggregate is the key of the one that it went into.
	Aggregate string `json:"aggregate,omitempty"`
	// Entry is the record in ECS, as it stands now, unless that has been pruned. Beside a
	// delivery it is a record of the same line that the receiver has refused.
	Entry *Entry `json:"entry,omitempty"`
	// Correction is set if the batch is one.
	Correction *Correction `json:"correction,omitempty"`
}

// Trace returns the ends of the records with a key, by TxnID.
func (c *Client) Trace(ctx context.Context, q TraceQuery) ([]Ending, error) {
	return call[[]Ending](ctx, c, http.MethodGet, "/traces?"+parameters(q).Encode(), nil)
}

// Event is something that an operator may want to know.
type Event struct {
	// ID is higher for each later event.
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	// Type is "run", "batch", "message", "failure", "debug", "alert", "change", or one that
	// an agent or a user has chosen.
	Type string `json:"type"`
	// Level is "debug", "info", "warning" or "error".
	Level    string `json:"level"`
	Workflow string `json:"workflow,omitempty"`
	Context  string `json:"context,omitempty"`
	Run      int64  `json:"run,omitempty"`
	TxnID    int64  `json:"txn,omitempty"`
	Agent    string `json:"agent,omitempty"`
	User     string `json:"user,omitempty"`
	Message  string `json:"message"`
}

// EventQuery chooses events. A zero field matches all.
type EventQuery struct {
	Place
	Types []string `query:"type,explode"`
	// Level is the lowest that matches.
	Level string `query:"level" enum:"debug,info,warning,error"`
	// After is an event's ID. To follow the events, ask again with that of the last.
	After int64 `query:"after" minimum:"0"`
}

// Events yields the events that match, oldest first.
func (c *Client) Events(ctx context.Context, q EventQuery) iter.Seq2[Event, error] {
	return list[Event](ctx, c, "/events", q)
}

// OwnEvent is an event that a user or a program defines.
type OwnEvent struct {
	Type string `json:"type" minLength:"1" maxLength:"100"`
	// Level is "info" unless set.
	Level    string `json:"level,omitempty" enum:"debug,info,warning,error"`
	Workflow string `json:"workflow,omitempty" pattern:"^[\\pL\\pN_-]*$"`
	Message  string `json:"message" minLength:"1" maxLength:"4096"`
}

// SendEvent records an event, to which the rules for notifications apply.
func (c *Client) SendEvent(ctx context.Context, e OwnEvent) error {
	return c.do(ctx, http.MethodPost, "/events", e)
}

// SetDebug switches the debug events of a workflow on or off, from its next batch on.
func (c *Client) SetDebug(ctx context.Context, workflow string, on bool) error {
	return c.do(ctx, http.MethodPut, "/debug/"+url.PathEscape(workflow), on)
}
