package runs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/pkg/client"
)

// Workflows shows and changes what outlasts a workflow's runs: its buffered state, its debug
// switch, the tables that are refused for it, and its events.
type Workflows struct {
	Store Store
	State keyed.Reader
}

// Buffered counts the records that wait in aggregates, for their file or in an inbox.
func (ws *Workflows) Buffered(ctx context.Context, p client.Place) (all []client.Holding, err error) {
	scopes, err := run.ScopesIn(ctx, ws.Store, p)
	for _, scope := range scopes {
		buffered, err := keyed.Buffered(ctx, ws.State, scope)
		if err != nil {
			return nil, fmt.Errorf("count the buffered records: %w", err)
		}
		for _, name := range slices.Sorted(maps.Keys(buffered)) {
			all = append(all, client.Holding{Holder: client.Holder{Workflow: scope.Workflow(), Context: scope.Context(), Agent: name}, Records: buffered[name]})
		}
	}
	return all, err
}

// SetDebug switches a workflow's debug events on or off.
func (ws *Workflows) SetDebug(ctx context.Context, workflow string, on bool) error {
	scopes, err := ws.Store.Scopes(ctx)
	if err != nil {
		return fmt.Errorf("list the workflows: %w", err)
	}
	if !slices.ContainsFunc(scopes, func(scope batch.Scope) bool { return scope.Workflow() == workflow }) {
		if _, err := run.LookupVersion(ctx, ws.Store, workflow, 0); err != nil {
			return err
		}
	}
	if err := run.Debugged.Change(ctx, ws.Store, func(all map[string]bool) error { all[workflow] = on; return nil }); err != nil {
		return fmt.Errorf("switch debug: %w", err)
	}
	state := "off"
	if on {
		state = "on"
	}
	return journal.Change(ctx, ws.Store, journal.About{Scope: batch.ScopeOf(workflow, "")}, "switched debug %s", state)
}

// SendEvent records an event of a user's own.
func (ws *Workflows) SendEvent(ctx context.Context, e client.OwnEvent) error {
	if batch.IsReservedType(e.Type) {
		return refusal.Invalid("the event type %q is weir's own; choose another", e.Type)
	}
	event := batch.Event{Type: e.Type, Level: cmp.Or(batch.Level(e.Level), batch.Info), User: journal.User(ctx), Message: e.Message}
	if e.Workflow != "" {
		event.Scope = batch.ScopeOf(e.Workflow, "")
	}
	return journal.Record(ctx, ws.Store, event)
}

func describeRefusal(r run.RefusedTable) client.RefusedTable {
	return client.RefusedTable{ID: r.ID, Workflow: r.Scope.Workflow(), Context: r.Scope.Context(), Table: r.Table, Reason: r.Reason, Time: r.Time}
}

// RefusedTables returns the tables that seem cut short, oldest first.
func (ws *Workflows) RefusedTables(ctx context.Context) (pending []client.RefusedTable, err error) {
	all, err := run.RefusedTables.Read(ctx, ws.Store)
	if err != nil {
		return nil, fmt.Errorf("list the refused tables: %w", err)
	}
	for _, table := range all {
		if table.IsPending() {
			pending = append(pending, describeRefusal(table))
		}
	}
	slices.SortFunc(pending, func(a, b client.RefusedTable) int { return a.Time.Compare(b.Time) })
	return pending, nil
}

// AcceptTable lets runs use a table as it was refused.
func (ws *Workflows) AcceptTable(ctx context.Context, id string) (client.RefusedTable, error) {
	var accepted run.RefusedTable
	err := run.RefusedTables.Change(ctx, ws.Store, func(all map[string]run.RefusedTable) error {
		for key, table := range all {
			if table.ID == id {
				accepted = table
				accepted.Accepted = true
				accepted.Time = time.Now().UTC()
				all[key] = accepted
				return nil
			}
		}
		return refusal.NotFound("no table is refused under the ID %q; it may have changed again, so see weir tables refused", id)
	})
	if err != nil {
		return client.RefusedTable{}, err
	}
	return describeRefusal(accepted), journal.Change(ctx, ws.Store, journal.About{Scope: accepted.Scope}, "accepted that, %s", accepted.Reason)
}
