package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// rename moves a workflow's state, history, versions and schedules to another name, in all contexts.
func (s *Service) rename(ctx context.Context, r client.Rename) error {
	if !workflow.IsName(r.To) || r.To == r.From {
		return invalid("the new name must be another, of letters, digits, - and _")
	}
	command := fmt.Sprintf("weir rename %s %s", r.From, r.To)
	scopes, err := s.interrupted(ctx, command)
	if err == nil && scopes == nil {
		scopes, err = s.planRename(ctx, r)
	}
	if err == nil {
		err = s.beginMoves(ctx, scopes, command)
	}
	if err == nil {
		err = errors.Join(s.Store.MoveVersions(ctx, r.From, r.To), s.renameSchedules(ctx, r), s.renameDebugged(ctx, r))
	}
	for from, to := range scopes {
		if err == nil {
			err = s.moveScope(ctx, from, to, func(all map[string]owner.Owner) {
				if o, owns := all[string(from)]; owns {
					o.Scope = to
					all[string(to)] = o
					delete(all, string(from))
				}
			})
		}
	}
	if err == nil {
		err = s.endMoves(ctx, scopes, true)
	}
	if err != nil {
		return err
	}
	return s.changed(ctx, about{scope: batch.ScopeOf(r.To, "")}, "renamed %s to %s", r.From, r.To)
}

// planRename returns the new scope of each that is to move.
func (s *Service) planRename(ctx context.Context, r client.Rename) (map[batch.Scope]batch.Scope, error) {
	all, err := s.Store.Scopes(ctx)
	scopes := map[batch.Scope]batch.Scope{}
	for _, scope := range all {
		switch scope.Workflow() {
		case r.To:
			return nil, conflict("%s has run already, and two states cannot be joined; choose another name, or first set that one aside with weir reset %[1]s", r.To)
		case r.From:
			scopes[scope] = batch.ScopeOf(r.To, scope.Context())
			err = errors.Join(err, s.requireIdle(ctx, scope))
		}
	}
	if err == nil && len(scopes) == 0 {
		return nil, missing("no workflow %q has run here; if it has another data folder, name that with --data", r.From)
	}
	return scopes, err
}

func (s *Service) renameSchedules(ctx context.Context, r client.Rename) error {
	return schedules.Change(ctx, s.Store, func(all map[string]client.Schedule) error {
		for _, schedule := range all {
			if start := schedule.Start; start != nil && start.Workflow == r.From {
				start.Workflow = r.To
			} else if replay := schedule.Replay; replay != nil && replay.Select.Workflow == r.From {
				replay.Select.Workflow = r.To
			}
		}
		return nil
	})
}

func (s *Service) renameDebugged(ctx context.Context, r client.Rename) error {
	return run.Debugged.Change(ctx, s.Store, func(all map[string]bool) error {
		if all[r.From] {
			all[r.To] = true
			delete(all, r.From)
		}
		return nil
	})
}
