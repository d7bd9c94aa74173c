package client

import (
	"context"
	"net/http"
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
