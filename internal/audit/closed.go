package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

// opening is what keeps the rows of a scope open, beside their own batches.
type opening struct {
	unread []store.Unread
	// entries counts those that are open in ECS, if the rows cannot know which are theirs.
	entries int64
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

func (r *Reports) openingOf(ctx context.Context, scope batch.Scope, withEntries bool) (open opening, err error) {
	open.unread, err = Unread(ctx, r.Store, scope)
	if err != nil || !withEntries {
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

// whyOpen says what keeps a group from being closed, or returns "".
func (by grouping) whyOpen(g *group, openings map[batch.Scope]opening) string {
	entries, unread := g.ecs.Open, 0
	for scope := range g.scopes {
		entries += openings[scope].entries
		unread += len(slices.DeleteFunc(slices.Clone(openings[scope].unread), func(u store.Unread) bool { return !by.mayHold(g, u) }))
	}
	switch {
	case len(g.faults) > 0:
		return "unaccounted"
	case entries > 0:
		return fmt.Sprint(entries, " in ECS")
	case unread > 0:
		return fmt.Sprint(unread, " unread or missing")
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
