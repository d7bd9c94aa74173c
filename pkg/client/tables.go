package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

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
