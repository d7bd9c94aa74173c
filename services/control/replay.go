package control

import (
	"context"
	"maps"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

func (s *Service) replay(ctx context.Context, request client.Replay) (started []client.Run, err error) {
	err = s.AsPreviewed(ctx, client.ActionReplay, request.Select, func(chosen client.Selection) error {
		request.Select = chosen
		plans, err := s.PlanReplay(ctx, request)
		if err != nil {
			return err
		}
		started, err = s.serveAll(ctx, plans)
		return err
	})
	return started, err
}

// pin returns a filter by which the store alone finds the open entries that are chosen.
func (s *Service) pin(ctx context.Context, choice client.Selection) (store.Filter, error) {
	chosen := selectionOf(choice)
	if err := RequireChoice(choice); err != nil || len(chosen.where) == 0 {
		return chosen.Filter, err
	}
	return s.tagSelected(ctx, chosen)
}

// PlanReplay returns a run for each workflow and set of variables that has left such entries.
func (s *Service) PlanReplay(ctx context.Context, request client.Replay) (plans []store.Run, err error) {
	filter, err := s.pin(ctx, request.Select)
	if err != nil {
		return nil, err
	}
	filter.TriesBelow = request.MaxTries
	if err := s.free(ctx, filter, toReplay); err != nil {
		return nil, err
	}
	counts, err := s.Store.CountEntries(ctx, filter)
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
			filter.Place = store.PlaceOf(plan.Scope)
			plan.Replay = &store.Replay{Filter: filter, Force: request.Force}
			i, plans = len(plans), append(plans, plan)
		}
		plans[i].Replay.Runs = append(plans[i].Replay.Runs, count.Run)
	}
	return plans, nil
}

// planAfter returns a run like one that rejected entries, of the version that is asked for.
func (s *Service) planAfter(ctx context.Context, rejecter int64, request client.Replay) (store.Run, error) {
	earlier, err := s.Store.Run(ctx, rejecter)
	plan := store.Run{
		Scope: earlier.Scope, Name: "replay", LogLevel: batch.MaxLogLevel, Debug: request.Debug,
		Dir: earlier.Dir, Recipe: store.Recipe{Vars: inherit(earlier.Vars, request.Vars)},
	}
	number := request.Version
	switch {
	case err != nil:
		return plan, err
	case request.SameVersion && earlier.Version == 0:
		return plan, conflict("run %d was made from a folder, which has no versions", rejecter)
	case request.SameVersion:
		number = earlier.Version
	case number == 0 && earlier.Version == 0:
		return plan, nil
	case number != 0 && number < earlier.Version:
		return plan, conflict("version %d is older than version %d, which rejected the entries of run %d", number, earlier.Version, rejecter)
	}
	version, err := s.findVersion(ctx, earlier.Scope.Workflow(), number)
	plan.Version, plan.Dir = version.Number, version.Dir
	return plan, err
}
