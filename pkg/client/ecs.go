package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/weir/weir/pkg/udr"
)

// Entry is a rejected record or a cancelled batch.
type Entry struct {
	ID int64 `json:"id"`
	// Kind is "record", "raw" for a record that could not be decoded, or "batch".
	Kind     string    `json:"kind"`
	Workflow string    `json:"workflow"`
	Run      int64     `json:"run"`
	TxnID    int64     `json:"txn"`
	Time     time.Time `json:"time"`
	// Agent is who rejected it, and ErrorCode is why.
	Agent string `json:"agent"`
	udr.ErrorCode
	// Errors holds all the record's codes. The last is ErrorCode.
	Errors []udr.ErrorCode `json:"errors"`

	Source string `json:"source"`
	Line   int64  `json:"line"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
	// Record is the record as it entered the agent, if the query asks for content.
	Record json.RawMessage `json:"record,omitempty"`
	// Text stands in for a record that JSON cannot spell, or holds the start of a raw one.
	Text string `json:"text,omitempty"`
}

// EntryQuery chooses open entries. A zero field matches all.
type EntryQuery struct {
	Workflow string `query:"workflow"`
	Code     string `query:"code"`
	// Content asks for each entry's Record or Text.
	Content bool `query:"content" doc:"Include each entry's record or text."`
}

func (q EntryQuery) values() url.Values {
	return url.Values{"workflow": {q.Workflow}, "code": {q.Code}, "content": {strconv.FormatBool(q.Content)}}
}

// Entries yields the entries that match, oldest first.
func (c *Client) Entries(ctx context.Context, q EntryQuery) iter.Seq2[Entry, error] {
	return list[Entry](ctx, c, "/ecs/entries", q.values())
}

// CountEntries counts the entries that match, by code.
func (c *Client) CountEntries(ctx context.Context, q EntryQuery) (map[string]int64, error) {
	return call[map[string]int64](ctx, c, http.MethodGet, "/ecs/counts?"+q.values().Encode(), nil)
}

// Replay says which entries to send back, and how.
type Replay struct {
	Code string `json:"code" minLength:"1"`
	// Workflow, if set, leaves out the entries of other workflows.
	Workflow string `json:"workflow,omitempty"`
	// Vars override those of the runs that rejected the entries.
	Vars map[string]Var `json:"vars,omitempty"`
	// Force lets records through that are too old to check for duplicates.
	Force bool `json:"force,omitempty"`
	Debug bool `json:"debug,omitempty"`
}

// Replay starts a run for each workflow and set of variables that has left such entries,
// with the workflow's latest version. It does not wait for them.
func (c *Client) Replay(ctx context.Context, r Replay) ([]Run, error) {
	return call[[]Run](ctx, c, http.MethodPost, "/ecs/replays", r)
}
