package runs

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
)

// markPersonal notes a workflow's personal fields before it has any record. A field that the
// workflow no longer has stays marked, since earlier records have it.
func (g *StateGuard) markPersonal(ctx context.Context, record *store.Run, w *workflow.Workflow) error {
	all, err := store.PersonalByScope.Read(ctx, g.Store)
	if err != nil {
		return fmt.Errorf("read the personal fields: %w", err)
	}
	was, now := all[string(record.Scope)], w.PersonalFields()
	mayBeOlder := record.Replay != nil || record.Rerate != nil
	for name := range was.Fields {
		if _, exists := now.Fields[name]; !exists || mayBeOlder {
			now.Fields[name] = true
		}
	}
	maps.DeleteFunc(now.Fields, func(_ string, isPersonal bool) bool { return !isPersonal })
	now.IsTraced = now.IsTraced || was.IsTraced && len(now.Fields) > 0
	now.Keys = slices.Compact(slices.Sorted(slices.Values(slices.Concat(was.Keys, now.Keys))))
	if now.IsTraced == was.IsTraced && maps.Equal(now.Fields, was.Fields) && slices.Equal(now.Keys, was.Keys) {
		return nil
	}
	err = store.PersonalByScope.Change(ctx, g.Store, func(all map[string]store.Personal) error {
		all[string(record.Scope)] = now
		return nil
	})
	if err != nil {
		return fmt.Errorf("note the personal fields: %w", err)
	}
	return nil
}

// Personal returns the personal fields of all workflows, between which records move.
func (ws *Workflows) Personal(ctx context.Context) (store.Personal, error) {
	all, err := store.PersonalByScope.Read(ctx, ws.Store)
	if err != nil {
		return store.Personal{}, fmt.Errorf("read the personal fields: %w", err)
	}
	joined := store.Personal{Fields: map[string]bool{}}
	for _, own := range all {
		maps.Copy(joined.Fields, own.Fields)
		joined.IsTraced = joined.IsTraced || own.IsTraced
	}
	return joined, nil
}
