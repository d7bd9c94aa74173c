package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

func (s *Service) addTableRoutes(api huma.API) {
	route(api, op(viewer, "GET /tables/refused", "List the lookup tables that seem cut short"),
		func(ctx context.Context, in *Paging) (client.Page[client.RefusedTable], error) {
			return cut(s.refusedTables(ctx))(*in)
		})
	route(api, op(operator, "POST /tables/refused/{id}/accept", "Let runs use a lookup table that was refused"),
		func(ctx context.Context, in *struct {
			ID string `path:"id"`
		}) (client.RefusedTable, error) {
			return s.acceptTable(ctx, in.ID)
		})
}

// loadTables fills a workflow's tables as they are now, and notes in the record what they hold.
func (s *Service) loadTables(ctx context.Context, record *store.Run, w *workflow.Workflow) (err error) {
	record.TableSources = map[string]string{}
	for _, t := range w.Tables {
		record.TableSources[t.Name()] = run.TableSource(record, t)
		err = errors.Join(err, s.loadTable(ctx, record, t))
	}
	record.TablesRead = time.Now().UTC()
	return err
}

func (s *Service) loadTable(ctx context.Context, record *store.Run, t workflow.Table) error {
	content, err := s.Cache.ReadTable(ctx, record, t)
	if err != nil {
		return err
	}
	if record.Tables[t.Name()], err = s.Store.KeepFile(ctx, content); err != nil {
		return fmt.Errorf("table %s: %w", t.Name(), err)
	}
	return t.Load(content)
}

func describeRefusal(r run.RefusedTable) client.RefusedTable {
	return client.RefusedTable{ID: r.ID, Workflow: r.Scope.Workflow(), Context: r.Scope.Context(), Table: r.Table, Reason: r.Reason, Time: r.Time}
}

func (s *Service) refusedTables(ctx context.Context) (pending []client.RefusedTable, err error) {
	all, err := run.RefusedTables.Read(ctx, s.Store)
	for _, refusal := range all {
		if refusal.IsPending() {
			pending = append(pending, describeRefusal(refusal))
		}
	}
	slices.SortFunc(pending, func(a, b client.RefusedTable) int { return a.Time.Compare(b.Time) })
	return pending, err
}

func (s *Service) acceptTable(ctx context.Context, id string) (client.RefusedTable, error) {
	var accepted run.RefusedTable
	err := run.RefusedTables.Change(ctx, s.Store, func(all map[string]run.RefusedTable) error {
		for key, refusal := range all {
			if refusal.ID == id {
				accepted = refusal
				accepted.Accepted = true
				accepted.Time = time.Now().UTC()
				all[key] = accepted
				return nil
			}
		}
		return missing("no table is refused under the ID %q; it may have changed again, so see weir tables refused", id)
	})
	if err != nil {
		return client.RefusedTable{}, err
	}
	return describeRefusal(accepted), s.changed(ctx, about{scope: accepted.Scope}, "accepted that, %s", accepted.Reason)
}
