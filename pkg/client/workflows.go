package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Rename names a workflow as it was and as it is to be.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Rename moves a workflow's state, history, versions and schedules to a new name, in all contexts.
func (c *Client) Rename(ctx context.Context, r Rename) error {
	return c.do(ctx, http.MethodPost, "/renames", r)
}

// Reset names a workflow in a context.
type Reset struct {
	Workflow string `json:"workflow"`
	Context  string `json:"context,omitempty"`
	// Force gives up the records that it holds in aggregates, for its files or in its inbox.
	Force bool `json:"force,omitempty"`
}

// ResetResult says what a reset has done.
type ResetResult struct {
	// SetAsideAs is the name under which the state and the history are kept, if there were any.
	SetAsideAs string `json:"set_aside_as,omitempty"`
}

// Reset has a workflow's next run read and deliver everything again, even if another name or data folder has done so.
func (c *Client) Reset(ctx context.Context, r Reset) (ResetResult, error) {
	return call[ResetResult](ctx, c, http.MethodPost, "/resets", r)
}

// Holder is an agent whose records wait in the ledger, or a workflow's "(inbox)".
type Holder struct {
	Workflow string `json:"workflow" query:"workflow" required:"true"`
	Context  string `json:"context" query:"context"`
	Agent    string `json:"agent" query:"agent" required:"true"`
}

// Holding counts the records that wait with one holder.
type Holding struct {
	Holder
	Records int64 `json:"records"`
}

// Holdings yields those that have records. Only the workflow and the context of the place apply.
func (c *Client) Holdings(ctx context.Context, p Place) iter.Seq2[Holding, error] {
	return list[Holding](ctx, c, "/holdings", p)
}

// Aggregate is what is open under one key.
type Aggregate struct {
	Holder
	Key     string `json:"key"`
	Records int64  `json:"records"`
	// Due is when it closes, once all input up to then has been read.
	Due time.Time `json:"due"`
	// Values is an object with the key's fields, the window, and the totals so far. As a pointer, it leaves the struct comparable.
	Values *json.RawMessage `json:"values,omitempty"`
	// Unknown says why those cannot be worked out, if so.
	Unknown string `json:"unknown,omitempty"`
}

// AggregateQuery chooses open aggregates and allowances. A field that is empty matches all.
type AggregateQuery struct {
	Workflow string `json:"workflow" query:"workflow"`
	// Context is the default one if it is empty and Agent is not.
	Context string `json:"context" query:"context"`
	Agent   string `json:"agent" query:"agent"`
	// Key is the value of any one of the key's fields. With it, the values include all that has committed.
	Key string `json:"key" query:"key"`
}

// FindAggregates yields those that a query chooses.
func (c *Client) FindAggregates(ctx context.Context, q AggregateQuery) iter.Seq2[Aggregate, error] {
	return list[Aggregate](ctx, c, "/aggregates", q)
}

// Aggregates yields an agent's open aggregates, soonest due first.
func (c *Client) Aggregates(ctx context.Context, of Holder) iter.Seq2[Aggregate, error] {
	return list[Aggregate](ctx, c, "/aggregates", of)
}

// Flush names a workflow in a context.
type Flush struct {
	Workflow string `json:"workflow"`
	Context  string `json:"context,omitempty"`
}

// Flush starts a run that closes all of a workflow's aggregates and files, due or not. It has
// the version and the variables of the workflow's latest run.
func (c *Client) Flush(ctx context.Context, f Flush) (Run, error) {
	return call[Run](ctx, c, http.MethodPost, "/flushes", f)
}

// RefusedTable is content of a lookup table that seems to have been cut short. No run uses it until it is accepted.
type RefusedTable struct {
	ID       string `json:"id"`
	Workflow string `json:"workflow"`
	Context  string `json:"context"`
	Table    string `json:"table"`
	// Reason says what it has lost.
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// RefusedTables yields those that wait to be accepted or made whole, oldest first.
func (c *Client) RefusedTables(ctx context.Context) iter.Seq2[RefusedTable, error] {
	return list[RefusedTable](ctx, c, "/tables/refused", struct{}{})
}

// AcceptTable lets runs use the very content that was refused, and no other.
func (c *Client) AcceptTable(ctx context.Context, id string) (RefusedTable, error) {
	return call[RefusedTable](ctx, c, http.MethodPost, "/tables/refused/"+url.PathEscape(id)+"/accept", nil)
}
