package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// scopesOf returns those that a place chooses, of all that have had a run or been sent to.
func (s *Service) scopesOf(ctx context.Context, p client.Place) ([]batch.Scope, error) {
	scopes, err := s.Store.Scopes(ctx)
	latest, runsErr := s.Store.LatestRuns(ctx)
	for _, record := range latest {
		for _, target := range record.Targets {
			scopes = append(scopes, batch.ScopeOf(target, record.Scope.Context()))
		}
	}
	slices.Sort(scopes)
	return slices.DeleteFunc(slices.Compact(scopes), func(scope batch.Scope) bool {
		return cmp.Or(p.Workflow, scope.Workflow()) != scope.Workflow() || cmp.Or(p.Context, scope.Context()) != scope.Context()
	}), cmp.Or(err, runsErr)
}

func (s *Service) holders(ctx context.Context, p client.Place) (all []client.Holding, err error) {
	scopes, err := s.scopesOf(ctx, p)
	for _, scope := range scopes {
		held, err := keyed.Buffered(ctx, s.State, scope)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(held)) {
			all = append(all, client.Holding{Holder: client.Holder{Workflow: scope.Workflow(), Context: scope.Context(), Agent: name}, Records: held[name]})
		}
	}
	return all, err
}

func (s *Service) aggregates(ctx context.Context, of client.Holder, p Paging) (client.Page[client.Aggregate], error) {
	states, err := s.State.DueStates(ctx, batch.ScopeOf(of.Workflow, of.Context), of.Agent,
		keyed.Due{Open: true, Until: time.Now().AddDate(1000, 0, 0), Skip: int(p.After), Limit: p.Limit})
	page := client.Page[client.Aggregate]{Items: make([]client.Aggregate, len(states))}
	for i, state := range states {
		page.Items[i] = client.Aggregate{Holder: of, Key: state.Key, Records: state.Records, Due: state.Due}
	}
	if len(states) == p.Limit {
		page.Next = p.After + int64(p.Limit)
	}
	return page, err
}

// PlanFlush returns a run like a workflow's latest, which only closes all that it holds.
func (s *Service) PlanFlush(ctx context.Context, request client.Flush) (store.Run, error) {
	latest, err := s.Store.LatestRuns(ctx)
	i := slices.IndexFunc(latest, func(r store.Run) bool { return r.Scope == batch.ScopeOf(request.Workflow, request.Context) })
	if i < 0 {
		return store.Run{}, cmp.Or(err, missing("the workflow %s has had no run in that context", request.Workflow))
	}
	plan, err := s.planAfter(ctx, latest[i].ID, client.Replay{SameVersion: latest[i].Version > 0})
	plan.Name, plan.Replay = "flush", &store.Replay{Flush: true}
	return plan, err
}

func (s *Service) flush(ctx context.Context, request client.Flush) (client.Run, error) {
	plan, err := s.PlanFlush(ctx, request)
	if err != nil {
		return client.Run{}, err
	}
	return s.serve(ctx, plan, false)
}
