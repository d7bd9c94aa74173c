package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/pkg/client"
)

// reset sets a workflow's state aside under another name, and lets its next run take over from any other owner.
func (s *Service) reset(ctx context.Context, r client.Reset) (done client.ResetResult, _ error) {
	if !workflow.IsName(r.Workflow) {
		return done, invalid("%q is not the name of a workflow", r.Workflow)
	}
	scope := batch.ScopeOf(r.Workflow, r.Context)
	command := fmt.Sprintf("weir reset %s --context %s", r.Workflow, scope.Context())
	scopes, err := s.interrupted(ctx, command)
	if err == nil && scopes == nil {
		scopes, err = s.planReset(ctx, scope, r.Force)
	}
	if err == nil {
		err = s.beginMoves(ctx, scopes, command)
	}
	if aside, hasState := scopes[scope]; hasState && err == nil {
		done.SetAsideAs = aside.Workflow()
		err = store.UnreadOf(scope).Change(ctx, s.Store, func(all map[string]store.Unread) error { clear(all); return nil })
		if err == nil {
			err = store.ReceiptsOf(scope).Change(ctx, s.Store, func(all map[string]store.Receipt) error { clear(all); return nil })
		}
		if err == nil {
			err = s.moveScope(ctx, scope, aside, func(all map[string]owner.Owner) { all[string(aside)] = owner.Owner{Scope: aside} })
		}
	}
	book, bookErr := s.Ledger.Identity(ctx)
	if err = errors.Join(err, bookErr); err == nil {
		err = owner.All.Change(ctx, s.Store, func(all map[string]owner.Owner) error {
			all[string(scope)] = owner.Owner{Scope: scope, TakesOver: true, LastTxnID: book.LastTxnID}
			return nil
		})
	}
	if err == nil {
		err = s.endMoves(ctx, scopes, false)
	}
	if err != nil {
		return done, err
	}
	return done, s.changed(ctx, about{scope: scope}, "had %s start over", r.Workflow)
}

func (s *Service) planReset(ctx context.Context, scope batch.Scope, force bool) (map[batch.Scope]batch.Scope, error) {
	all, err := s.Store.Scopes(ctx)
	if err != nil || !slices.Contains(all, scope) {
		return nil, err
	}
	if err := s.requireIdle(ctx, scope); err != nil {
		return nil, err
	}
	open, err := s.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(scope)})
	if len(open) > 0 {
		return nil, conflict("%s has records in ECS, which could no longer be replayed; replay or discard them first", scope.Workflow())
	}
	held, heldErr := keyed.Buffered(ctx, s.State, scope)
	err = errors.Join(err, heldErr)
	if len(held) > 0 && !force {
		return nil, conflict("%s holds records in aggregates, for its files or in its inbox, which would never be delivered; "+
			"run weir aggregates flush %[1]s first or, if their sources will be read again, add --force", scope.Workflow())
	}
	aside := scope.Workflow() + batch.SetAsideMark + time.Now().UTC().Format("20060102-150405")
	for slices.Contains(all, batch.ScopeOf(aside, scope.Context())) {
		aside += "_"
	}
	return map[batch.Scope]batch.Scope{scope: batch.ScopeOf(aside, scope.Context())}, err
}
