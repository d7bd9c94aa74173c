package control

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
)

func (s *Service) events(ctx context.Context, q client.EventQuery, page store.Page) iter.Seq2[client.Event, error] {
	filter := store.EventFilter{Types: q.Types, Level: batch.Level(q.Level), Page: page}
	filter.Place, filter.Span = placeOf(q.Place)
	return describeEach(s.Store.Events(ctx, filter), wire.Event)
}

func (s *Service) sendEvent(ctx context.Context, e client.OwnEvent) error {
	if batch.IsReservedType(e.Type) {
		return invalid("the event type %q is weir's own; choose another", e.Type)
	}
	event := batch.Event{Type: e.Type, Level: cmp.Or(batch.Level(e.Level), batch.Info), User: callerOf(ctx).name, Message: e.Message}
	if e.Workflow != "" {
		event.Scope = batch.ScopeOf(e.Workflow, "")
	}
	return s.tell(ctx, event)
}

func (s *Service) setDebug(ctx context.Context, workflow string, on bool) error {
	scopes, err := s.Store.Scopes(ctx)
	if err == nil && !slices.ContainsFunc(scopes, func(scope batch.Scope) bool { return scope.Workflow() == workflow }) {
		_, err = s.findVersion(ctx, workflow, 0)
	}
	if err == nil {
		err = run.Debugged.Change(ctx, s.Store, func(all map[string]bool) error { all[workflow] = on; return nil })
	}
	if err != nil {
		return err
	}
	state := "off"
	if on {
		state = "on"
	}
	return s.changed(ctx, about{scope: batch.ScopeOf(workflow, "")}, "switched debug %s", state)
}
