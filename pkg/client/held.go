package client

import (
	"context"
	"iter"
	"net/http"
	"time"
)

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
