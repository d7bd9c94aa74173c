package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
)

// Deferred returns how many records of a scope wait for a follow-up batch, by the run that deferred them.
func (c *Cache) Deferred(ctx context.Context, scope batch.Scope) (map[int64]int64, error) {
	byRun, err := keyed.Deferred(ctx, c.State, scope)
	if err != nil {
		return nil, err
	}
	// Storage version 1 kept them in ECS.
	counts, err := c.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(scope), Kinds: []batch.EntryKind{batch.DeferredEntry}})
	if err != nil {
		return nil, fmt.Errorf("count the deferred records of %s: %w", scope, err)
	}
	for _, count := range counts {
		byRun[count.Run] += count.Entries
	}
	return byRun, nil
}

// Resumes reports whether r is to follow up the records that a run has deferred. With other
// variables it could price them by another table, or deliver them to another place.
func (r *Run) Resumes(ctx context.Context, id int64) (bool, error) {
	inherited, err := r.Inherits(ctx, id)
	if !inherited || id == r.ID {
		return inherited, err
	}
	other, err := r.cache.Store.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	} else if err != nil {
		return false, fmt.Errorf("find run %d: %w", id, err)
	}
	for name, now := range r.Workflow.Vars {
		was, given := other.Vars[name]
		if given && !meanTheSame(was, now, r.Dir) || !given && slices.Contains(r.Workflow.Overridden, name) {
			return false, nil
		}
	}
	return r.Version >= other.Version || r.Replay == nil && r.Rerate == nil, nil
}

// meanTheSame compares two values of a variable, which may be paths from different folders.
func meanTheSame(a, b config.Var, dir string) bool {
	pathOf := func(v config.Var) string {
		if filepath.IsAbs(v.Value) {
			return filepath.Clean(v.Value)
		}
		return filepath.Join(cmp.Or(v.Base, dir), v.Value)
	}
	if pathOf(a) == pathOf(b) {
		return true
	}
	// What names no file is no path, so its folder does not matter.
	_, aMissing := os.Stat(pathOf(a))
	_, bMissing := os.Stat(pathOf(b))
	return a.Value == b.Value && aMissing != nil && bMissing != nil
}

// FollowUps is what has become of a workflow's deferred records.
type FollowUps struct {
	// Pending means that some are yet to be decided on.
	Pending bool
	// Mixed holds the audits of the follow-ups that were not all duplicates, which are few.
	Mixed []batch.Audit
}

// FollowUps reads them once in a run.
func (r *Run) FollowUps(ctx context.Context) (*FollowUps, error) {
	if known := r.followUps.Load(); known != nil {
		return known, nil
	}
	// A record moves through these three places in this order, so it is seen in at least one.
	waiting, err := r.cache.Deferred(ctx, r.Scope)
	if err != nil {
		return nil, err
	}
	txns, err := r.cache.Ledger.Txns(ctx, r.Scope)
	if err != nil {
		return nil, fmt.Errorf("list the batches of %s: %w", r.Scope, err)
	}
	all := &FollowUps{Pending: len(waiting) > 0 || slices.ContainsFunc(txns, func(t ledger.Txn) bool { return t.Kind == batch.KindDeferred })}
	for a, err := range r.cache.Store.Audits(ctx, store.AuditFilter{Place: store.PlaceOf(r.Scope)}) {
		if err != nil {
			return nil, fmt.Errorf("read the audit of %s: %w", r.Scope, err)
		}
		if total := a.Balance.Total; a.Kind == batch.KindDeferred && (total.Created > 0 || total.Duplicates < total.Resumed) {
			all.Mixed = append(all.Mixed, a)
		}
	}
	r.followUps.Store(all)
	return all, nil
}
