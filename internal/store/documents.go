package store

import (
	"context"
	"encoding/json"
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
