package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
)

// opening is what keeps the rows of a scope open, beside their own batches.
type opening struct {
	unread []store.Unread
	// If the rows cannot know which are theirs, entries counts those that are open in ECS,
	// and waiting means that records have yet to reach an aggregate or their file.
	entries     int64
	waiting     bool
	mixedTotals []string
}

func (r *Reports) openingsOf(ctx context.Context, by grouping) (map[batch.Scope]opening, error) {
	all := map[batch.Scope]opening{}
	for _, g := range by.groups {
		for scope := range g.scopes {
			if _, known := all[scope]; known {
				continue
			}
			open, err := r.openingOf(ctx, scope, by.By == byUseDay)
			if err != nil {
				return nil, err
			}
			all[scope] = open
		}
	}
	return all, nil
}

func (r *Reports) openingOf(ctx context.Context, scope batch.Scope, isByUse bool) (open opening, err error) {
	last, err := run.Latest(ctx, r.Store, scope)
	if err != nil {
		return open, err
	}
	open.mixedTotals = last.MixedTotals
	open.unread, err = Unread(ctx, r.Store, scope)
	if err != nil || !isByUse {
		return open, err
	}
	if open.waiting, err = r.hasWaiting(ctx, scope); err != nil {
		return open, err
	}
	counts, err := r.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(scope), Kinds: batch.ErrorKinds})
	if err != nil {
		return open, fmt.Errorf("count the entries of %s: %w", scope, err)
	}
	for _, count := range counts {
		open.entries += count.Entries
	}
	return open, nil
}

// maxChunks is as many as tell that records wait.
const maxChunks = 100

// hasWaiting leaves out aggregates that are not due, since that of the present month is always open.
func (r *Reports) hasWaiting(ctx context.Context, scope batch.Scope) (bool, error) {
	buffered, err := keyed.Buffered(ctx, r.State, scope)
	if err != nil {
		return false, err
	}
	for log := range buffered {
		chunks, err := r.State.Chunks(ctx, scope, log, maxChunks)
		if err != nil {
			return false, fmt.Errorf("list what waits for %s: %w", log, err)
		}
		if slices.ContainsFunc(chunks, func(chunk batch.Chunk) bool { return chunk.Records > chunk.Taken }) {
			return true, nil
		}
		overdue, err := r.State.DueStates(ctx, scope, log, keyed.Due{Open: true, Until: time.Now(), Limit: 1})
		if err != nil {
			return false, fmt.Errorf("list what is due in %s: %w", log, err)
		}
		if len(overdue) > 0 {
			return true, nil
		}
	}
	return false, nil
}

// whyOpen says what keeps a group from being closed, or returns "".
func (by grouping) whyOpen(g *group, openings map[batch.Scope]opening) string {
	entries, unread := g.ecs.Open+g.inCancelled, 0
	waiting := by.By == bySource && g.net().Deferred > 0
	for scope := range g.scopes {
		entries += openings[scope].entries
		waiting = waiting || openings[scope].waiting
		unread += len(slices.DeleteFunc(slices.Clone(openings[scope].unread), func(u store.Unread) bool { return !by.mayHold(g, u) }))
	}
	switch {
	case len(g.faults) > 0:
		return "unaccounted"
	case entries > 0 && by.By == byUseDay:
		return fmt.Sprint(entries, " in ECS, of any day")
	case entries > 0:
		return fmt.Sprint(entries, " in ECS")
	case unread > 0:
		return fmt.Sprint(unread, " unread or missing")
	case waiting:
		return "records wait"
	}
	return ""
}

// mayHold reports whether input that has not been read may belong in a group. Its days of use are not known.
func (by grouping) mayHold(g *group, u store.Unread) bool {
	switch by.By {
	case bySource:
		return g.name == u.Source
	case byDay:
		return g.name >= u.Since.UTC().Format(time.DateOnly)
	}
	return true
}
