package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"time"
)

// UsageQuery chooses delivered records and, with By or Sum, how to add them up.
type UsageQuery struct {
	Workflow string `query:"workflow"`
	Context  string `query:"context"`
	// Output is the agent at which the records were encoded or delivered.
	Output string `query:"output"`
	// From and To apply to a record's own time. From is included, and To is not.
	From time.Time `query:"from" required:"false"`
	To   time.Time `query:"to" required:"false"`
	// Where holds conditions of the form FIELD=VALUE, all of which must hold.
	Where []string `query:"where,explode"`
	// By may also name day, month, source, output and workflow.
	By  []string `query:"by,explode"`
	Sum []string `query:"sum,explode"`
	// Timezone is that of day and month, and of a time in Where. It is UTC unless set.
	Timezone string `query:"timezone"`

	After string `query:"after" doc:"The next of the page before."`
	Limit int    `query:"limit" minimum:"1" maximum:"10000" default:"1000"`
}

// UsagePage is some of the records that a query chooses, or all of its groups.
type UsagePage struct {
	// Fields names those that the items of any page may have, in order.
	Fields []string `json:"fields"`
	// Amounts names those that are the workflow's amounts, in a list of records.
	Amounts []string `json:"amounts,omitempty"`
	// Items holds an object for each. That of a record also has its [Provenance], under [ProvenanceKey].
	Items []json.RawMessage `json:"items"`
	// Incomplete names each workflow in the search that has run with its usage off, or has lost some of it.
	Incomplete []string `json:"incomplete,omitempty"`
	// Next is the value of the parameter "after" for the following page, or empty at the end.
	Next string `json:"next,omitempty"`
}

// ProvenanceKey is the member of a record's object that is not one of its fields.
const ProvenanceKey = "weir"

// Provenance is where a delivered record came from, and where it went.
type Provenance struct {
	Position
	Workflow string `json:"workflow"`
	Context  string `json:"context"`
	Output   string `json:"output"`
	// To holds the files or the receivers that have got it.
	To []string `json:"to,omitempty"`
	// Correction is "reversal", "replacement", "adjustment" or "refused", if the record is one.
	Correction string `json:"correction,omitempty"`
}

// Usage yields the pages of what was delivered. There is at least one.
func (c *Client) Usage(ctx context.Context, q UsageQuery) iter.Seq2[UsagePage, error] {
	return func(yield func(UsagePage, error) bool) {
		for {
			page, err := call[UsagePage](ctx, c, http.MethodGet, "/usage?"+parameters(q).Encode(), nil)
			if !yield(page, err) || err != nil || page.Next == "" {
				return
			}
			q.After = page.Next
		}
	}
}
