package run

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/infra/writers"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// RefusedTables holds the last content that was refused of each table and file.
const RefusedTables = store.Catalog[RefusedTable]("refused tables")

// refusalLife is how long a refusal is kept, accepted or not. One that still applies is then made anew.
const refusalLife = 7 * 24 * time.Hour

// RefusedTable is content of a table that seems to have been cut short.
type RefusedTable struct {
	// ID stands for this content in place of that one, so accepting it lets no other through.
	ID       string      `json:"id"`
	Scope    batch.Scope `json:"scope"`
	Table    string      `json:"table"`
	Reason   string      `json:"reason"`
	Time     time.Time   `json:"time"`
	Accepted bool        `json:"accepted,omitempty"`
}

// IsPending reports whether it waits for someone to accept it.
func (r RefusedTable) IsPending() bool { return !r.Accepted && !r.isExpired() }

func (r RefusedTable) isExpired() bool { return time.Since(r.Time) > refusalLife }

func (r RefusedTable) Error() string {
	return fmt.Sprintf("%s; make it whole or, if it is right, accept it with weir tables accept %s (and your --data or --server)", r.Reason, r.ID)
}

// ReadTable returns the content that a table is to have in a run that is about to start. It
// refuses content that seems cut short beside what the workflow last used, unless that has been accepted.
func (c *Cache) ReadTable(ctx context.Context, record *store.Run, t workflow.Table) ([]byte, error) {
	user, err := c.lastUser(ctx, record, t)
	if err != nil {
		return nil, fmt.Errorf("find the last use of the table %s: %w", t.Name(), err)
	}
	g := tableGuard{cache: c, scope: record.Scope, table: t, user: user}
	if user != nil {
		g.used = user.LatestTables()[t.Name()]
	}
	return g.read(ctx)
}

// ReadTableAgain is [Cache.ReadTable] for a run that is under way.
func (c *Cache) ReadTableAgain(ctx context.Context, r *Run, t workflow.Table) ([]byte, error) {
	g := tableGuard{cache: c, scope: r.Scope, table: t, user: &r.Run, used: r.CurrentTables()[t.Name()]}
	return g.read(ctx)
}

// tableGuard reads one table, and compares it with the content that a run has used.
type tableGuard struct {
	cache *Cache
	scope batch.Scope
	table workflow.Table
	// used is the checksum of that content, or empty if the table is new.
	user *store.Run
	used string
}

func (g *tableGuard) read(ctx context.Context) ([]byte, error) {
	content, err := g.readSource(ctx)
	if err != nil {
		return nil, err
	}
	lostAny, doubt, err := g.compare(ctx, content)
	if err != nil {
		return nil, err
	}
	if lostAny && !g.table.Queried && !g.table.Copied {
		// Its writer may have closed it only between two pieces.
		if err := g.table.Await(ctx, writers.AwaitSettled); err != nil {
			return nil, fmt.Errorf("table %s: %w", g.table.Name(), err)
		}
		early := content
		if content, err = g.readSource(ctx); err != nil {
			return nil, err
		}
		if !bytes.Equal(content, early) {
			_, doubt, err = g.compare(ctx, content)
		}
		if err != nil {
			return nil, err
		}
	}
	if doubt == "" {
		return content, g.withdrawRefusal(ctx)
	}
	return content, g.refuse(ctx, content, doubt)
}

func (g *tableGuard) readSource(ctx context.Context) ([]byte, error) {
	content, err := g.table.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", g.table.Name(), err)
	}
	return content, nil
}

// compare reports whether content has lost anything, and why it is not to be trusted.
func (g *tableGuard) compare(ctx context.Context, content []byte) (lostAny bool, doubt string, _ error) {
	if g.used == "" || g.used == store.Checksum(content) {
		return false, "", nil
	}
	now, err := g.table.Census(content)
	if err != nil {
		return false, "", err
	}
	used, err := g.cache.Store.File(ctx, g.used)
	if err != nil {
		return false, "", fmt.Errorf("read the table %s of run %d: %w", g.table.Name(), g.user.ID, err)
	}
	before, err := g.table.Census(used)
	if err != nil {
		before, err = g.cache.censusAs(ctx, g.user, g.table.Name(), used)
	}
	if retry.IsTransient(err) {
		return false, "", err
	}
	if err != nil {
		return false, fmt.Sprintf("may have lost rows, which nobody can tell, since its earlier content can no longer be read (%v)", err), nil
	}
	shrinkage := now.Since(before)
	return shrinkage.Any, shrinkage.Doubt, nil
}

func (g *tableGuard) refusalKey() string {
	return fmt.Sprint(g.scope, " ", g.table.Name(), " ", g.table.Path)
}

// place tells a deployed copy from its file, which may be whole.
func (g *tableGuard) place() string {
	if g.table.Copied {
		return "the deployed copy of " + g.table.Path
	}
	return cmp.Or(g.table.Path, "its database")
}

// refuse returns a [RefusedTable], unless someone has accepted that.
func (g *tableGuard) refuse(ctx context.Context, content []byte, doubt string) error {
	change := fmt.Sprint(g.refusalKey(), " ", g.used, " ", store.Checksum(content))
	refusal := RefusedTable{
		ID:     store.Checksum([]byte(change))[:12],
		Scope:  g.scope,
		Table:  g.table.Name(),
		Reason: fmt.Sprintf("compared with what run %d used, the table %s in %s %s", g.user.ID, g.table.Name(), g.place(), doubt),
		Time:   time.Now().UTC(),
	}
	err := RefusedTables.Change(ctx, g.cache.Store, func(all map[string]RefusedTable) error {
		maps.DeleteFunc(all, func(_ string, r RefusedTable) bool { return r.isExpired() })
		if known := all[g.refusalKey()]; known.ID == refusal.ID {
			refusal = known
		}
		all[g.refusalKey()] = refusal
		return nil
	})
	if err != nil {
		return fmt.Errorf("note that the table %s is refused: %w", g.table.Name(), err)
	}
	if refusal.Accepted {
		return nil
	}
	return refusal
}

// withdrawRefusal forgets one that no longer applies, so that the same cut would be refused again.
func (g *tableGuard) withdrawRefusal(ctx context.Context) error {
	all, err := RefusedTables.Read(ctx, g.cache.Store)
	if _, found := all[g.refusalKey()]; !found {
		return err
	}
	return RefusedTables.Change(ctx, g.cache.Store, func(all map[string]RefusedTable) error {
		delete(all, g.refusalKey())
		return nil
	})
}
