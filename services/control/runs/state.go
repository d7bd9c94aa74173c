package runs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/run/owner"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/usage"
	"github.com/weir/weir/internal/workflow"
)

// StateGuard keeps a run from orphaning or misusing the state of its workflow.
type StateGuard struct {
	Store  Store
	Ledger ledger.Scopes
	State  keyed.Reader
	Cache  *run.Cache
	Owners *owner.Registry
}

// declare tells the ledger of a workflow that is about to run, unless that would orphan or misuse
// state. It returns what the run is to warn of.
func (g *StateGuard) declare(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) (warnings []batch.Event, _ error) {
	if record.IsPreview() {
		return nil, nil
	}
	if err := g.markPersonal(ctx, record, w); err != nil {
		return nil, err
	}
	if err := g.checkRenames(ctx, *record); err != nil {
		return nil, err
	}
	own, err := g.Owners.Check(ctx, *record, w, allowStateChange)
	if err != nil {
		return nil, err
	}
	if err := g.checkBuffered(ctx, *record, w); err != nil {
		return nil, err
	}
	if err := g.checkDeferred(ctx, record.Scope, w); err != nil {
		return nil, err
	}
	extended, err := g.checkAggregates(ctx, record, w, allowStateChange)
	if err != nil {
		return nil, err
	}
	if err := g.declareState(ctx, record, w, extended, allowStateChange); err != nil {
		return nil, err
	}
	isSide := record.Replay != nil || record.Rerate != nil // which may be of an older version than a run beside it
	if keeps := w.Plan.KeepsUsage(); !keeps || !isSide {
		if err := usage.NoteKeeping(ctx, g.Store, record.Scope, keeps, time.Now()); err != nil {
			return nil, err
		}
	}
	if isSide {
		return nil, nil
	}
	if err := g.noteTotals(ctx, record, w.Plan); err != nil {
		return nil, err
	}
	if err := own(); err != nil {
		return nil, err
	}
	for _, e := range extended {
		warnings = append(warnings, e.warning())
	}
	return warnings, g.Ledger.LimitQueue(ctx, record.Scope, w.Plan.Queue().QueueLimit())
}

func (g *StateGuard) checkBuffered(ctx context.Context, record store.Run, w *workflow.Workflow) error {
	buffered, err := keyed.Buffered(ctx, g.State, record.Scope)
	if err != nil {
		return fmt.Errorf("count the buffered records: %w", err)
	}
	orphans := map[string]int64{}
	for log, records := range buffered {
		if log != batch.Inbox && w.Plan.ReaderOf(log) == nil {
			name, _, _ := strings.Cut(log, ".")
			orphans[name] += records
		}
	}
	if len(orphans) == 0 {
		return nil
	}
	name := slices.Min(slices.Collect(maps.Keys(orphans)))
	return refusal.Conflict("the agent %q holds %d records, which the workflow would no longer deliver, or in other partitions; "+
		"undo the change, run weir aggregates flush %s, and make it again", name, orphans[name], w.Name)
}

// checkDeferred refuses a workflow in which a deferred record would miss an agent, or pass one twice.
func (g *StateGuard) checkDeferred(ctx context.Context, scope batch.Scope, w *workflow.Workflow) error {
	deferred, err := g.Cache.Deferred(ctx, scope)
	if err != nil {
		return err
	}
	for id, records := range deferred {
		var was *workflow.Workflow
		var release func()
		record, err := g.Store.Run(ctx, id)
		if err == nil {
			was, release, err = g.Cache.Load(ctx, record)
		}
		if retry.IsTransient(err) {
			return err
		} else if err != nil { // there is nothing to compare with, and the follow-up still refuses a missing agent
			continue
		}
		why := w.Plan.Displaces(was.Plan)
		release()
		if why != "" {
			return refusal.Conflict("run %d has left %d deferred records, but %s; undo the change, run the workflow to its end, and make it again", id, records, why)
		}
	}
	return nil
}

func (g *StateGuard) declareState(ctx context.Context, record *store.Run, w *workflow.Workflow, extended []extension, allowStateChange bool) error {
	// The ledger may know of added fields already, from a re-rate or a replay since the last run.
	err := g.Ledger.DeclareState(ctx, record.Scope, w.Plan.StateMeanings(), allowStateChange)
	if _, changed := errors.AsType[*ledger.StateChangeError](err); changed && extended != nil {
		err = g.declareExtended(ctx, record.Scope, w, extended)
	}
	if _, changed := errors.AsType[*ledger.StateChangeError](err); changed {
		return refusal.Conflict("%v, so records could be delivered twice; undo the change, or accept it with %s --allow-state-change", err, commandOf(record))
	}
	return err
}

// declareExtended accepts the added fields, if nothing else has changed.
func (g *StateGuard) declareExtended(ctx context.Context, scope batch.Scope, w *workflow.Workflow, extended []extension) error {
	unextended := w.Plan.StateMeanings()
	for _, e := range extended {
		for _, log := range e.Logs {
			unextended[log.Name] = e.meaningBefore
		}
	}
	if err := g.Ledger.DeclareState(ctx, scope, unextended, false); err != nil {
		return err
	}
	return g.Ledger.DeclareState(ctx, scope, w.Plan.StateMeanings(), true)
}

func commandOf(record *store.Run) string {
	if record.Served {
		return "weir start"
	}
	return "weir run"
}

// checkRenames refuses a run whose state is being moved, or that sends to a name which is no longer in use.
func (g *StateGuard) checkRenames(ctx context.Context, record store.Run) error {
	all, err := moves.Read(ctx, g.Store)
	if err != nil || len(all) == 0 {
		return err
	}
	scopes, err := g.Store.Scopes(ctx)
	for name, m := range all {
		from := batch.Scope(name)
		sendsThere := from.Context() == record.Scope.Context() && slices.Contains(record.Targets, from.Workflow())
		switch {
		case m.Command != "" && (record.Scope == from || record.Scope == m.To || sendsThere):
			return refusal.Conflict("%s was interrupted; run it again", m.Command)
		case sendsThere && !slices.Contains(scopes, from):
			return refusal.Conflict("the workflow sends to %s, which has been renamed to %s; change its send agent", from.Workflow(), m.To.Workflow())
		}
	}
	return err
}
