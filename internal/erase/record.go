package erase

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/record/standin"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// begin chooses the stand-in: that of an erasure of the same identifier which was interrupted, or else a new one.
func (e *erasure) begin(ctx context.Context, identifier string) error {
	if e.dry {
		e.replacer = standin.New(identifier, []byte(rand.Text()))
		return nil
	}
	return store.Erasures.Change(ctx, e.Store, func(all map[string]store.Erasure) error {
		for standIn, earlier := range all {
			if e.replacer = standin.New(identifier, earlier.Salt); earlier.Salt != nil && e.replacer.StandIn == standIn {
				return nil
			}
		}
		for {
			salt := []byte(rand.Text())
			e.replacer = standin.New(identifier, salt)
			if _, isTaken := all[e.replacer.StandIn]; !isTaken {
				all[e.replacer.StandIn] = store.Erasure{Time: time.Now().UTC(), User: journal.User(ctx), Salt: salt}
				return nil
			}
		}
	})
}

func (e *erasure) change(ctx context.Context, change func(*store.Erasure)) error {
	return store.Erasures.Change(ctx, e.Store, func(all map[string]store.Erasure) error {
		own := all[e.replacer.StandIn]
		change(&own)
		all[e.replacer.StandIn] = own
		return nil
	})
}

// noteScope comes before a change to keyed state, so that a re-rate knows of that even after a crash.
func (e *erasure) noteScope(ctx context.Context, scope batch.Scope) error {
	return e.change(ctx, func(own *store.Erasure) {
		own.Time = time.Now().UTC()
		if !slices.Contains(own.Scopes, scope) {
			own.Scopes = append(own.Scopes, scope)
		}
	})
}

// noteBatches comes before a change to what they have left, for the same reason.
func (e *erasure) noteBatches(ctx context.Context, txnIDs ...int64) error {
	for _, txnID := range txnIDs {
		err := e.Store.ChangeAudit(ctx, txnID, func(a *batch.Audit) error {
			a.Erased = true
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// end drops the salt, after which nothing leads from the stand-in to the identifier.
func (e *erasure) end(ctx context.Context) error {
	if err := e.change(ctx, func(own *store.Erasure) { own.Salt = nil }); err != nil {
		return err
	}
	var things int64
	for _, found := range e.found {
		things += found
	}
	if len(e.left) > 0 {
		return journal.Change(ctx, e.Store, journal.About{}, "erased a value from %d things, but not from all", things)
	}
	return journal.Change(ctx, e.Store, journal.About{}, "erased a value from %d things", things)
}

// List returns the erasures that have been made, oldest first.
func (er *Eraser) List(ctx context.Context) ([]client.Erasure, error) {
	all, err := store.Erasures.Read(ctx, er.Store)
	if err != nil {
		return nil, fmt.Errorf("read the erasures: %w", err)
	}
	var listed []client.Erasure
	for _, e := range all {
		listed = append(listed, client.Erasure{Time: e.Time, User: e.User, Interrupted: e.Salt != nil})
	}
	slices.SortFunc(listed, func(a, b client.Erasure) int { return a.Time.Compare(b.Time) })
	return listed, nil
}
