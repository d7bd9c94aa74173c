package store

import (
	"time"

	"github.com/weir/weir/internal/batch"
)

// Unread is input that is known not to have been collected. It keeps the audit open until it is dismissed.
type Unread struct {
	Collector string    `json:"collector"`
	ID        string    `json:"id"`
	Source    string    `json:"source"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since"`
	// Lasting means that no later scan can know of it.
	Lasting bool `json:"lasting,omitempty"`
	// Stamp, if set, is that of a source which closes it by being found again.
	Stamp     string `json:"stamp,omitempty"`
	Dismissed bool   `json:"dismissed,omitempty"`
}

// UnreadOf holds that of a scope, by collector and ID.
func UnreadOf(scope batch.Scope) Catalog[Unread] { return Catalog[Unread]("unread/" + scope) }

// Key returns its name in the catalog.
func (u Unread) Key() string { return u.Collector + "/" + Checksum([]byte(u.ID))[:32] }
