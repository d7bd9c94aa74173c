package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Rerate asks for batches to be rated again, and for what differs to be corrected.
type Rerate struct {
	Workflow string `json:"workflow"`
	Context  string `json:"context,omitempty"`
	// Version is the latest if it is 0 or -1.
	Version int `json:"version,omitempty" minimum:"-1" doc:"The latest if it is 0 or -1."`
	// Files, if it is set, holds the SHA-256 that each file of that version must have, by its path.
	Files map[string]string `json:"files,omitempty" doc:"If set, the SHA-256 that each file of the version must have."`
	// Vars come before those that were given when each batch was last rated.
	Vars map[string]Var `json:"vars,omitempty"`

	// From and To apply to the commits of the batches. A field that is not set matches all.
	From    time.Time `json:"from,omitzero" required:"false"`
	To      time.Time `json:"to,omitzero" required:"false"`
	Sources []string  `json:"sources,omitempty" maxItems:"10000" doc:"Whole names, or what follows their last slash."`
	TxnIDs  []int64   `json:"txns,omitempty" maxItems:"10000"`

	// Reason is kept in the audit of each correction.
	Reason string `json:"reason,omitempty" maxLength:"1000"`
	// Force corrects what can be, where something else would stay wrong. That then gets a warning.
	Force bool `json:"force,omitempty" doc:"Correct what can be, though something else would stay wrong."`
	// Preview corrects nothing, and leaves a report whose totals are grouped by the field By.
	Preview bool   `json:"preview,omitempty"`
	By      string `json:"by,omitempty"`
	// Previewed holds the runs of a preview. The batches that have committed since are then left
	// alone, and the request is refused if it would rate other batches, or rate them otherwise.
	Previewed []int64 `json:"previewed,omitempty" maxItems:"1000" doc:"The runs of a preview, to which the re-rate is held."`
}

// Correction says which batch another corrects, for whom and why.
type Correction struct {
	Of     int64  `json:"of"`
	User   string `json:"user"`
	Reason string `json:"reason,omitempty"`
}

// Rerate starts a run for each set of variables that the batches had, and does not wait for them.
func (c *Client) Rerate(ctx context.Context, r Rerate) ([]Run, error) {
	return call[[]Run](ctx, c, http.MethodPost, "/rerates", r)
}

// Preview returns the report of a preview that is done, in the JSON of weir diff.
func (c *Client) Preview(ctx context.Context, run int64) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, http.MethodGet, fmt.Sprint("/rerates/", run, "/preview"), nil)
}
