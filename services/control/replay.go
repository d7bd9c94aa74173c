package control

import (
	"context"
	"maps"
	"slices"

	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// Replay starts the runs of [Service.PlanReplay].
func (s *Service) Replay(ctx context.Context, request client.Replay) ([]client.Run, error) {
	plans, err := s.PlanReplay(ctx, request)
	started := make([]client.Run, len(plans))
	for i, plan := range plans {
		if started[i], err = s.serve(ctx, plan, false); err != nil {
			return nil, err
		}
	}
	return started, err
}

// PlanReplay returns a run for each workflow and set of variables that has left such entries.
func (s *Service) PlanReplay(ctx context.Context, request client.Replay) (plans []store.Run, err error) {
	counts, err := s.Store.CountEntries(ctx, filterOf(client.EntryQuery{Workflow: request.Workflow, Code: request.Code}))
	if err != nil {
		return nil, err
	}
	for _, count := range slices.CompactFunc(counts, func(a, b store.Count) bool { return a.Run == b.Run }) {
		plan, err := s.planAfter(ctx, count.Run, request)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(plans, func(p store.Run) bool {
			return p.Scope == plan.Scope && p.Dir == plan.Dir && p.Version == plan.Version && maps.Equal(p.Vars, plan.Vars)
		})
		if i < 0 {
			i, plans = len(plans), append(plans, plan)
		}
		plans[i].Replay.Runs = append(plans[i].Replay.Runs, count.Run)
	}
	return plans, nil
}

// planAfter returns a run like one that rejected entries, of the workflow as it is now.
func (s *Service) planAfter(ctx context.Context, rejecter int64, request client.Replay) (store.Run, error) {
	earlier, err := s.Store.Run(ctx, rejecter)
	plan := store.Run{
		Scope: earlier.Scope, Dir: earlier.Dir, Vars: map[string]store.Var{}, Debug: request.Debug,
		Replay: &store.Replay{Code: request.Code, Force: request.Force},
	}
	for name, v := range earlier.Vars {
		v.Inherited = true
		plan.Vars[name] = v
	}
	maps.Copy(plan.Vars, Vars(request.Vars))
	if err != nil || earlier.Version == 0 {
		return plan, err
	}
	latest, err := s.Store.Version(ctx, earlier.Scope.Workflow(), 0)
	plan.Version, plan.Dir = latest.Number, latest.Dir
	return plan, err
}
