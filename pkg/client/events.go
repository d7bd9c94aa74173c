package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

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
