package console

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// maxRunsRead bounds the search for failures, and for what has followed each.
const maxRunsRead = 300

// acknowledged holds, by its ID, the restarts that a failed run had when an operator gave it up.
const acknowledged = store.Catalog[int]("acknowledged")

// Failures returns the failed runs that no later one has made good, newest first. Of those that did the same job, it has the last.
func (o *Overview) Failures(ctx context.Context) (all []client.Run, _ error) {
	givenUp, err := acknowledged.Read(ctx, o.Store)
	if err != nil {
		return nil, fmt.Errorf("read the acknowledged runs: %w", err)
	}
	failed, err := sqldb.Collect(o.Store.ListRuns(ctx, store.RunFilter{States: []store.RunState{store.Failed}, Page: store.Page{Newest: true, Limit: maxRunsRead}}))
	if err != nil {
		return nil, fmt.Errorf("list the failed runs: %w", err)
	}
	for i, failure := range failed {
		restarts, isGivenUp := givenUp[strconv.FormatInt(failure.ID, 10)]
		isRepeated := slices.ContainsFunc(failed[:i], func(later store.Run) bool { return doSameJob(later, failure) })
		if isGivenUp && restarts == failure.Restarts || isRepeated || failure.IsPreview() {
			continue
		}
		isMended, err := o.isMended(ctx, failure)
		if err != nil {
			return nil, err
		}
		if !isMended {
			all = append(all, run.Describe(failure))
		}
	}
	return all, nil
}

func doSameJob(a, b store.Run) bool {
	isSameKind := (a.Replay == nil) == (b.Replay == nil) && (a.Rerate == nil) == (b.Rerate == nil) && a.IsPreview() == b.IsPreview()
	return a.Scope == b.Scope && isSameKind && maps.EqualFunc(a.Given(), b.Given(), config.Var.Equal)
}

func (o *Overview) isMended(ctx context.Context, failure store.Run) (bool, error) {
	filter := store.RunFilter{
		Place: store.PlaceOf(failure.Scope), States: []store.RunState{store.Running, store.Done, store.DoneWithWarnings, store.Stopped},
		Page: store.Page{After: failure.ID, Limit: maxRunsRead},
	}
	for later, err := range o.Store.ListRuns(ctx, filter) {
		if err != nil {
			return false, fmt.Errorf("list the runs of %s: %w", failure.Scope, err)
		}
		hasWorked := later.Summary.Batches > 0 || later.State == store.Done || later.State == store.DoneWithWarnings
		if doSameJob(later, failure) && hasWorked && later.Message == "" {
			return true, nil
		}
	}
	return false, nil
}

// Acknowledge takes a failed run off the list of failures.
func (o *Overview) Acknowledge(ctx context.Context, id int64) error {
	failure, err := run.Lookup(ctx, o.Store, id)
	if err != nil {
		return err
	}
	if failure.State != store.Failed {
		return refusal.Conflict("run %d is %s, not in error", id, failure.State)
	}
	err = acknowledged.Change(ctx, o.Store, func(all map[string]int) error {
		all[strconv.FormatInt(id, 10)] = failure.Restarts
		return nil
	})
	if err != nil {
		return fmt.Errorf("acknowledge run %d: %w", id, err)
	}
	return journal.Change(ctx, o.Store, journal.About{Scope: failure.Scope, Run: id}, "acknowledged the failure of run %d", id)
}
