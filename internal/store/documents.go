package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/internal/batch"
)

// Documents keeps small things that change as a whole, such as the list of users.
type Documents interface {
	// Document returns nil if there is none of that name.
	Document(ctx context.Context, name string) ([]byte, error)
	// ChangeDocument replaces a document in one step, unless change fails.
	ChangeDocument(ctx context.Context, name string, change func([]byte) ([]byte, error)) error
}

// Catalog names a document that holds things of one type by name.
type Catalog[T any] string

func (Catalog[T]) decode(stored []byte) (map[string]T, error) {
	all := map[string]T{}
	if stored == nil {
		return all, nil
	}
	return all, json.Unmarshal(stored, &all)
}

// Read returns all the things.
func (c Catalog[T]) Read(ctx context.Context, from Documents) (map[string]T, error) {
	stored, err := from.Document(ctx, string(c))
	if err != nil {
		return nil, err
	}
	return c.decode(stored)
}

// Change lets change alter the things in one step, unless it fails.
func (c Catalog[T]) Change(ctx context.Context, in Documents, change func(map[string]T) error) error {
	return in.ChangeDocument(ctx, string(c), func(stored []byte) ([]byte, error) {
		all, err := c.decode(stored)
		if err == nil {
			err = change(all)
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(all)
	})
}

// Receipt is the batch that a sender has delivered last, and where to.
type Receipt struct {
	Place string `json:"place"`
	TxnID int64  `json:"txn"`
}

// ReceiptsOf holds those of a scope, by sender. They do not follow a rename, since a receiver
// remembers each batch under the name that sent it.
func ReceiptsOf(scope batch.Scope) Catalog[Receipt] {
	return Catalog[Receipt]("receipts/" + scope)
}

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
	Stamp string `json:"stamp,omitempty"`
	// Gap means that it has never come. No scan opens or closes it.
	Gap       bool `json:"gap,omitempty"`
	Dismissed bool `json:"dismissed,omitempty"`
}

// UnreadOf holds that of a scope, by collector and ID.
func UnreadOf(scope batch.Scope) Catalog[Unread] { return Catalog[Unread]("unread/" + scope) }

// GapsOf holds the numbers and deadlines that a scope has seen, by agent, as package gaps writes them.
func GapsOf(scope batch.Scope) Catalog[json.RawMessage] {
	return Catalog[json.RawMessage]("gaps/" + scope)
}

// Key returns its name in the catalog.
func (u Unread) Key() string { return u.Collector + "/" + Checksum([]byte(u.ID))[:32] }
