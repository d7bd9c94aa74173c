package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/usage"
	"github.com/weir/weir/pkg/client"
)

// Mover gives a workflow's state to another name.
type Mover struct {
	Store interface {
		Store
		CountEntries(ctx context.Context, filter store.Filter) ([]store.Count, error)
	}
	Ledger Ledger
	State  keyed.Reader
	// RenameSchedules has the schedules of a workflow follow it.
	RenameSchedules func(context.Context, client.Rename) error
	// InCommand means that this process is a weir run, so a run that is not served is alive too.
	InCommand bool
}

// move is state that has been given to another scope. The ledger and the store cannot change in one
// step, so no run starts until the same command has finished what a crash has left.
type move struct {
	To batch.Scope `json:"to"`
	// Command finishes it, and is empty once it is finished.
	Command string `json:"command,omitempty"`
}

// moves is by the scope that each is from.
const moves = store.Catalog[move]("moves")

// Rename moves a workflow's state, history, versions and schedules to another name, in all contexts.
func (mv *Mover) Rename(ctx context.Context, r client.Rename) error {
	if !config.IsName(r.To) || r.To == r.From {
		return refusal.Invalid("the new name must be another, of letters, digits, - and _")
	}
	command := fmt.Sprintf("weir rename %s %s", r.From, r.To)
	scopes, err := mv.begin(ctx, command, func() (destinations, error) { return mv.planRename(ctx, r) })
	if err != nil {
		return err
	}
	if err := errors.Join(mv.Store.MoveVersions(ctx, r.From, r.To), mv.RenameSchedules(ctx, r), mv.renameDebugged(ctx, r)); err != nil {
		return fmt.Errorf("rename %s: %w", r.From, err)
	}
	for from, to := range scopes {
		err := mv.moveScope(ctx, from, to, func(all map[string]owner.Owner) {
			if o, owns := all[string(from)]; owns {
				o.Scope = to
				all[string(to)] = o
				delete(all, string(from))
			}
		})
		if err != nil {
			return err
		}
	}
	if err := mv.end(ctx, scopes, true); err != nil {
		return err
	}
	return journal.Change(ctx, mv.Store, journal.About{Scope: batch.ScopeOf(r.To, "")}, "renamed %s to %s", r.From, r.To)
}

// planRename returns the new scope of each that is to move.
func (mv *Mover) planRename(ctx context.Context, r client.Rename) (destinations, error) {
	all, err := mv.Store.Scopes(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the workflows: %w", err)
	}
	scopes := destinations{}
	for _, scope := range all {
		switch scope.Workflow() {
		case r.To:
			return nil, refusal.Conflict("%s has run already, and two states cannot be joined; choose another name, or first set that one aside with weir reset %[1]s", r.To)
		case r.From:
			scopes[scope] = batch.ScopeOf(r.To, scope.Context())
			err = errors.Join(err, mv.requireIdle(ctx, scope))
		}
	}
	if len(scopes) == 0 {
		return nil, refusal.NotFound("no workflow %q has run here; if it has another data folder, name that with --data", r.From)
	}
	return scopes, err
}

func (mv *Mover) renameDebugged(ctx context.Context, r client.Rename) error {
	return run.Debugged.Change(ctx, mv.Store, func(all map[string]bool) error {
		if all[r.From] {
			all[r.To] = true
			delete(all, r.From)
		}
		return nil
	})
}

// Reset sets a workflow's state aside under another name, and lets its next run take over from any other owner.
func (mv *Mover) Reset(ctx context.Context, r client.Reset) (done client.ResetResult, _ error) {
	if !config.IsName(r.Workflow) {
		return done, refusal.Invalid("%q is not the name of a workflow", r.Workflow)
	}
	scope := batch.ScopeOf(r.Workflow, r.Context)
	command := fmt.Sprintf("weir reset %s --context %s", r.Workflow, scope.Context())
	scopes, err := mv.begin(ctx, command, func() (destinations, error) { return mv.planReset(ctx, scope, r.Force) })
	if err != nil {
		return done, err
	}
	if aside, hasState := scopes[scope]; hasState {
		done.SetAsideAs = aside.Workflow()
		if err := mv.setAside(ctx, scope, aside); err != nil {
			return done, fmt.Errorf("set the state of %s aside: %w", r.Workflow, err)
		}
	}
	identity, err := mv.Ledger.Identity(ctx)
	if err != nil {
		return done, fmt.Errorf("identify the ledger: %w", err)
	}
	err = owner.All.Change(ctx, mv.Store, func(all map[string]owner.Owner) error {
		all[string(scope)] = owner.Owner{Scope: scope, TakesOver: true, LastTxnID: identity.LastTxnID}
		return nil
	})
	if err != nil {
		return done, fmt.Errorf("let %s take over: %w", r.Workflow, err)
	}
	if err := mv.end(ctx, scopes, false); err != nil {
		return done, err
	}
	return done, journal.Change(ctx, mv.Store, journal.About{Scope: scope}, "had %s start over", r.Workflow)
}

func (mv *Mover) setAside(ctx context.Context, scope, aside batch.Scope) error {
	if err := store.UnreadOf(scope).Change(ctx, mv.Store, clearAll); err != nil {
		return err
	}
	if err := store.GapsOf(scope).Change(ctx, mv.Store, clearAll); err != nil {
		return err
	}
	if err := store.ReceiptsOf(scope).Change(ctx, mv.Store, clearAll); err != nil {
		return err
	}
	return mv.moveScope(ctx, scope, aside, func(all map[string]owner.Owner) { all[string(aside)] = owner.Owner{Scope: aside} })
}

func clearAll[T any](all map[string]T) error {
	clear(all)
	return nil
}

func (mv *Mover) planReset(ctx context.Context, scope batch.Scope, force bool) (destinations, error) {
	all, err := mv.Store.Scopes(ctx)
	if err != nil || !slices.Contains(all, scope) {
		return nil, err
	}
	if err := mv.requireIdle(ctx, scope); err != nil {
		return nil, err
	}
	open, err := mv.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(scope)})
	if len(open) > 0 {
		return nil, refusal.Conflict("%s has records in ECS, which could no longer be replayed; replay or discard them first", scope.Workflow())
	}
	buffered, bufferedErr := keyed.Buffered(ctx, mv.State, scope)
	err = errors.Join(err, bufferedErr)
	if len(buffered) > 0 && !force {
		return nil, refusal.Conflict("%s holds records in aggregates, for its files or in its inbox, which would never be delivered; "+
			"run weir aggregates flush %[1]s first or, if their sources will be read again, add --force", scope.Workflow())
	}
	aside := scope.Workflow() + batch.SetAsideMark + time.Now().UTC().Format("20060102-150405")
	for slices.Contains(all, batch.ScopeOf(aside, scope.Context())) {
		aside += "_"
	}
	return destinations{scope: batch.ScopeOf(aside, scope.Context())}, err
}

// requireIdle refuses while anything is under way in a scope, or into its inbox.
func (mv *Mover) requireIdle(ctx context.Context, scope batch.Scope) error {
	for record, err := range mv.Store.ListRuns(ctx, store.RunFilter{States: []store.RunState{store.Waiting, store.Queued, store.Running}}) {
		if err != nil {
			return fmt.Errorf("list the runs: %w", err)
		}
		concerned := record.Scope == scope || record.Scope.Context() == scope.Context() && slices.Contains(record.Targets, scope.Workflow())
		if concerned && (record.Served || mv.InCommand) { // the command of any other has died
			return refusal.Conflict("run %d of %s is under way; end it first with weir stop %[1]d", record.ID, record.Scope.Workflow())
		}
	}
	txns, err := mv.Ledger.Txns(ctx, scope)
	if len(txns) > 0 {
		return refusal.Conflict("a run of %s has left batch %d unfinished; run it once more under that name", scope.Workflow(), txns[0].Attempt.TxnID)
	}
	return err
}

// destinations holds the new scope of each scope that is to move.
type destinations map[batch.Scope]batch.Scope

// begin records the moves of a command: those that a crash has left it, or else those that plan returns.
func (mv *Mover) begin(ctx context.Context, command string, plan func() (destinations, error)) (destinations, error) {
	all, err := moves.Read(ctx, mv.Store)
	if err != nil {
		return nil, fmt.Errorf("read the moves: %w", err)
	}
	scopes := destinations{}
	for from, m := range all {
		if m.Command == command {
			scopes[batch.Scope(from)] = m.To
		}
	}
	if len(scopes) == 0 {
		if scopes, err = plan(); err != nil {
			return nil, err
		}
	}
	return scopes, moves.Change(ctx, mv.Store, func(all map[string]move) error {
		for from, to := range scopes {
			if other := all[string(from)].Command; other != "" && other != command {
				return refusal.Conflict("%s was interrupted; run it again first", other)
			}
			all[string(from)] = move{to, command}
		}
		return nil
	})
}

func (mv *Mover) end(ctx context.Context, scopes destinations, remember bool) error {
	return moves.Change(ctx, mv.Store, func(all map[string]move) error {
		for from, to := range scopes {
			all[string(from)] = move{To: to}
			if !remember {
				delete(all, string(from))
			}
		}
		return nil
	})
}

// moveScope may be done twice.
func (mv *Mover) moveScope(ctx context.Context, from, to batch.Scope, changeOwners func(map[string]owner.Owner)) error {
	if err := mv.Ledger.MoveScope(ctx, from, to); err != nil {
		return fmt.Errorf("move the state: %w", err)
	}
	if err := mv.Store.MoveScope(ctx, from, to); err != nil {
		return fmt.Errorf("move the state: %w", err)
	}
	if err := usage.MoveLapse(ctx, mv.Store, from, to); err != nil {
		return err
	}
	return owner.All.Change(ctx, mv.Store, func(all map[string]owner.Owner) error {
		changeOwners(all)
		return nil
	})
}
