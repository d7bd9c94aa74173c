package client

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// Erase asks for an identifier to be replaced by a stand-in, in all that weir keeps.
type Erase struct {
	Value string `json:"value"`
	// Confirmed carries it out. Without that, it only shows what would change.
	Confirmed bool `json:"confirmed,omitempty"`
}

// Erased is what an erasure has done, or would do. It holds the value only where Left names a file that is called by it.
type Erased struct {
	// Found counts what has held the value, by kind: usage, entries, events, trails, audits, runs,
	// files, states, checkpoints and archives.
	Found map[string]int64 `json:"found"`
	// Left says where weir itself still holds the value, and what to do. The erasure is complete only if it is empty.
	Left []string `json:"left"`
	// Unreachable lists the places that are not weir's to change.
	Unreachable []string `json:"unreachable"`
	// Notes says what follows from the erasure.
	Notes []string `json:"notes"`
}

// Erase erases an identifier, or previews that.
func (c *Client) Erase(ctx context.Context, e Erase) (Erased, error) {
	return call[Erased](ctx, c, http.MethodPost, "/erasures", e)
}

// Erasure says that an identifier has been erased, and not which.
type Erasure struct {
	Time time.Time `json:"time"`
	User string    `json:"user"`
	// Interrupted means that it has not ended, and is to be given again.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Erasures yields them, oldest first.
func (c *Client) Erasures(ctx context.Context) iter.Seq2[Erasure, error] {
	return list[Erasure](ctx, c, "/erasures", struct{}{})
}
