package run

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/sqldb"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/table"
	"github.com/weir/weir/internal/workflow"
)

// recentRuns is how many of a workflow's runs are searched for the last use of a file or a query.
const recentRuns = 200

// TableSource names where a run reads a table from. Each version's copy of a file is a source of its own.
func TableSource(record *store.Run, t workflow.Table) string {
	if t.Copied && record.Version != 0 {
		return fmt.Sprint(t.Path, "@", record.Version)
	}
	return cmp.Or(t.Path, "query")
}

// lastUser returns the run whose content of a table is the one to compare with, or nil.
// That is the last to have read the same source, so that a replay by a fuller deck does not
// make the usual deck seem cut. For a new source it is the last ordinary run.
func (c *Cache) lastUser(ctx context.Context, record *store.Run, t workflow.Table) (*store.Run, error) {
	users, err := c.tableUsers(ctx, record, t.Name())
	if err != nil || len(users) == 0 {
		return nil, err
	}
	source := TableSource(record, t)
	i := slices.IndexFunc(users, func(user store.Run) bool {
		if user.TableSources == nil { // it was stored before runs named them
			return user.Dir == record.Dir && user.Version == record.Version && maps.EqualFunc(user.Vars, record.Vars, config.Var.Equal)
		}
		return user.TableSources[t.Name()] == source
	})
	if i < 0 {
		i = slices.IndexFunc(users, func(user store.Run) bool { return user.Replay == nil && user.Rerate == nil })
	}
	return &users[max(i, 0)], nil
}

// tableUsers returns the recent runs in a record's scope that have used a table, with the last to have read it first.
func (c *Cache) tableUsers(ctx context.Context, record *store.Run, name string) ([]store.Run, error) {
	filter := store.RunFilter{Place: store.PlaceOf(record.Scope), Page: store.Page{Newest: true, Limit: recentRuns}}
	users, err := sqldb.Collect(c.Store.ListRuns(ctx, filter))
	if err != nil {
		return nil, err
	}
	// A rule's replays may have crowded out the last ordinary run, or a reset have set it aside.
	wasReset := len(users) == 0
	if wasReset || len(users) == recentRuns {
		latest, err := c.Store.LatestRuns(ctx)
		if err != nil {
			return nil, err
		}
		users = append(users, latest...)
	}
	users = slices.DeleteFunc(users, func(user store.Run) bool {
		setAside := user.Scope.Context() == record.Scope.Context() && strings.HasPrefix(user.Scope.Workflow(), record.Scope.Workflow()+batch.SetAsideMark)
		own := user.Scope == record.Scope || wasReset && setAside
		return !own || user.IsPreview() || user.LatestTables()[name] == ""
	})
	slices.SortStableFunc(users, func(a, b store.Run) int { return tablesRead(&b).Compare(tablesRead(&a)) })
	return users, nil
}

func tablesRead(r *store.Run) time.Time { return cmp.Or(r.TablesRead, r.Started) }

// censusAs returns the census of a table's content as an earlier run's workflow read it,
// whose columns or format may have been others.
func (c *Cache) censusAs(ctx context.Context, user *store.Run, name string, content []byte) (*table.Census, error) {
	w, release, err := c.Load(ctx, *user)
	if err != nil {
		return nil, err
	}
	defer release()
	defer func() { _ = w.Plan.Close() }() // nothing of it has run
	for _, t := range w.Tables {
		if t.Name() == name {
			return t.Census(content)
		}
	}
	return nil, fmt.Errorf("its workflow has no table %s", name)
}
