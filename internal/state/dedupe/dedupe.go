// Package dedupe is the seam for duplicate keys. A key is written under the attempt that
// claims it, and counts for others only once the ledger has that attempt as the one that committed.
package dedupe

import (
	"context"
	"time"

	"github.com/weir/weir/pkg/agent"
)

// Store is what a driver provides.
type Store interface {
	// ClaimKeys sets each claim's verdict, or returns [batch.ErrFenced]. The attempt holds its new
	// keys until it ends, and one whose lease has run out ends when another wants its keys.
	ClaimKeys(ctx context.Context, attempt agent.Attempt, set Set, claims []agent.KeyClaim) error
}

// Set names the duplicate keys of one agent.
type Set struct {
	Agent string
	// Window is how long a key is kept after the later of its commit and its record's time.
	Window time.Duration
	// Force takes a key as new even if it is too old to tell.
	Force bool
}
