package control

import (
	"context"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/store"
)

// move is state that has been given to another scope. The ledger and the store cannot change in one
// step, so no run starts until the same command has finished what a crash has left.
type move struct {
	To batch.Scope `json:"to"`
	// Command finishes it, and is empty once it is finished.
	Command string `json:"command,omitempty"`
}

// moves is by the scope that each is from.
const moves = store.Catalog[move]("moves")

// checkRenames refuses a run whose state is being moved, or that sends to a name which is no longer in use.
func (s *Service) checkRenames(ctx context.Context, record store.Run) error {
	all, err := moves.Read(ctx, s.Store)
	if err != nil || len(all) == 0 {
		return err
	}
	scopes, err := s.Store.Scopes(ctx)
	for name, m := range all {
		from := batch.Scope(name)
		sendsThere := from.Context() == record.Scope.Context() && slices.Contains(record.Targets, from.Workflow())
		switch {
		case m.Command != "" && (record.Scope == from || record.Scope == m.To || sendsThere):
			return conflict("%s was interrupted; run it again", m.Command)
		case sendsThere && !slices.Contains(scopes, from):
			return conflict("the workflow sends to %s, which has been renamed to %s; change its send agent", from.Workflow(), m.To.Workflow())
		}
	}
	return err
}

// requireIdle refuses while anything is under way in a scope, or into its inbox.
func (s *Service) requireIdle(ctx context.Context, scope batch.Scope) error {
	for record, err := range s.Store.ListRuns(ctx, store.RunFilter{States: []store.RunState{store.Waiting, store.Queued, store.Running}}) {
		if err != nil {
			return err
		}
		concerned := record.Scope == scope || record.Scope.Context() == scope.Context() && slices.Contains(record.Targets, scope.Workflow())
		if concerned && (record.Served || s.OnlyReplays) { // the command of any other has died
			return conflict("run %d of %s is under way; end it first with weir stop %[1]d", record.ID, record.Scope.Workflow())
		}
	}
	txns, err := s.Ledger.Txns(ctx, scope)
	if len(txns) > 0 {
		return conflict("a run of %s has left batch %d unfinished; run it once more under that name", scope.Workflow(), txns[0].Attempt.TxnID)
	}
	return err
}

// interrupted returns the moves that a command has begun and not finished, or nil.
func (s *Service) interrupted(ctx context.Context, command string) (scopes map[batch.Scope]batch.Scope, _ error) {
	all, err := moves.Read(ctx, s.Store)
	for from, m := range all {
		if m.Command == command {
			if scopes == nil {
				scopes = map[batch.Scope]batch.Scope{}
			}
			scopes[batch.Scope(from)] = m.To
		}
	}
	return scopes, err
}

func (s *Service) beginMoves(ctx context.Context, scopes map[batch.Scope]batch.Scope, command string) error {
	return moves.Change(ctx, s.Store, func(all map[string]move) error {
		for from, to := range scopes {
			if other := all[string(from)].Command; other != "" && other != command {
				return conflict("%s was interrupted; run it again first", other)
			}
			all[string(from)] = move{to, command}
		}
		return nil
	})
}

func (s *Service) endMoves(ctx context.Context, scopes map[batch.Scope]batch.Scope, remember bool) error {
	return moves.Change(ctx, s.Store, func(all map[string]move) error {
		for from, to := range scopes {
			all[string(from)] = (move{To: to})
			if !remember {
				delete(all, string(from))
			}
		}
		return nil
	})
}

// moveScope may be done twice.
func (s *Service) moveScope(ctx context.Context, from, to batch.Scope, changeOwners func(map[string]owner.Owner)) error {
	if err := s.Ledger.MoveScope(ctx, from, to); err != nil {
		return err
	}
	if err := s.Store.MoveScope(ctx, from, to); err != nil {
		return err
	}
	return owner.All.Change(ctx, s.Store, func(all map[string]owner.Owner) error {
		changeOwners(all)
		return nil
	})
}
