package client

import (
	"context"
	"net/http"
	"time"
)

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
