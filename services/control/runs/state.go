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
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/internal/workflow/plan"
)

// StateGuard keeps a run from orphaning or misusing the state of its workflow.
type StateGuard struct {
	Store  Store
	Ledger ledger.Scopes
	State  keyed.Reader
	Cache  *run.Cache
	Owners *owner.Registry
}

// declare tells the ledger of a workflow that is about to run, unless that would orphan or misuse state.
func (g *StateGuard) declare(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) error {
	if record.IsPreview() {
		return nil
	}
	if err := g.checkRenames(ctx, *record); err != nil {
		return err
	}
	own, err := g.Owners.Check(ctx, *record, w, allowStateChange)
	if err != nil {
		return err
	}
	if err := g.checkBuffered(ctx, *record, w); err != nil {
		return err
	}
	if err := g.checkDeferred(ctx, record.Scope, w); err != nil {
		return err
	}
	if err := g.checkAggregates(ctx, record, w, allowStateChange); err != nil {
		return err
	}
	if err := g.declareState(ctx, record, w, allowStateChange); err != nil {
		return err
	}
	if record.Replay != nil || record.Rerate != nil { // which may be of an older version than a run beside it
		return nil
	}
	if err := own(); err != nil {
		return err
	}
	return g.Ledger.LimitQueue(ctx, record.Scope, w.Plan.Queue().QueueLimit())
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

func (g *StateGuard) declareState(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) error {
	err := g.Ledger.DeclareState(ctx, record.Scope, w.Plan.StateMeanings(), allowStateChange)
	if _, changed := errors.AsType[*ledger.StateChangeError](err); !changed {
		return err
	}
	return refusal.Conflict("%v, so records could be delivered twice; undo the change, or accept it with %s --allow-state-change", err, commandOf(record))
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

// statesPerRead keeps each read of the ledger short.
const statesPerRead = 20_000

// checkAggregates refuses a change of an aggregate that has records open. It notes in the run how
// far those reach that have closed under a name or settings which it cannot go on with.
func (g *StateGuard) checkAggregates(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) error {
	last, err := run.Latest(ctx, g.Store, record.Scope)
	if err != nil || last.ID == 0 {
		return err
	}
	record.Inherited = map[string]time.Time{}
	maps.Copy(record.Inherited, last.Inherited)
	if !last.Buffers && !record.Buffers || last.RatesAs(record) {
		return nil
	}
	successors := w.Plan.Successors()
	earlier, incompatible, err := g.findIncompatible(ctx, last, w)
	if err != nil {
		return err
	}
	declared, err := g.Ledger.Agents(ctx, record.Scope)
	if err != nil {
		return fmt.Errorf("list the agents that have state: %w", err)
	}
	for _, name := range declared {
		if why := incompatible[name]; why != "" {
			err = g.acceptIncompatible(ctx, record, name, why, successors[name], allowStateChange)
		} else if successors[name] == nil {
			err = g.carryOver(ctx, record, name, "", slices.Concat(slices.Collect(maps.Values(earlier)), slices.Collect(maps.Values(successors)))...)
		}
		if err != nil {
			return err
		}
	}
	for name := range successors {
		if left, isLeft := record.Inherited[""]; isLeft && !slices.Contains(declared, name) {
			record.Inherited[name] = left
		}
	}
	return nil
}

// findIncompatible says why each aggregator cannot go on from the last run's, and returns those too.
func (g *StateGuard) findIncompatible(ctx context.Context, last store.Run, w *workflow.Workflow) (earlier map[string]plan.Successor, why map[string]string, _ error) {
	why = map[string]string{}
	was, release, err := g.Cache.Load(ctx, last)
	if retry.IsTransient(err) {
		return nil, nil, err
	} else if err != nil { // as when a script outside its folder has changed, so only the meanings can tell
		err = g.Ledger.DeclareState(ctx, last.Scope, w.Plan.StateMeanings(), false)
		if _, changed := errors.AsType[*ledger.StateChangeError](err); !changed {
			return nil, nil, err
		}
		for name := range w.Plan.Successors() {
			why[name] = "the workflow of its last run can no longer be compared"
		}
		return nil, why, nil
	}
	defer release()
	earlier = was.Plan.Successors()
	for name, successor := range w.Plan.Successors() {
		why[name] = successor.Incompatibility(earlier[name])
	}
	return earlier, why, nil
}

func (g *StateGuard) acceptIncompatible(ctx context.Context, record *store.Run, name, why string, successor plan.Successor, allowStateChange bool) error {
	buffered, err := keyed.Buffered(ctx, g.State, record.Scope)
	if err != nil {
		return fmt.Errorf("count the buffered records: %w", err)
	}
	if buffered[name] > 0 {
		return refusal.Conflict("the agent %q has %d records open, but %s; undo the change, and make it once they have closed, or after weir aggregates flush %s",
			name, buffered[name], why, record.Scope.Workflow())
	}
	if err := g.carryOver(ctx, record, name, name, successor); err != nil {
		return err
	}
	if _, remembers := record.Inherited[name]; remembers && !allowStateChange {
		return refusal.Conflict("the agent %q remembers closed aggregates, but %s; undo the change, or accept it with %s --allow-state-change", name, why, commandOf(record))
	}
	return nil
}

// carryOver gives one name the time of the latest record in the states of another. Any successor can read those.
func (g *StateGuard) carryOver(ctx context.Context, record *store.Run, from, to string, readers ...plan.Successor) error {
	latest := slices.MaxFunc([]time.Time{record.Inherited[from], record.Inherited[to]}, time.Time.Compare)
	page := keyed.Due{Until: time.Now().AddDate(2000, 0, 0), Limit: statesPerRead}
	for more := len(readers) > 0; more; page.Skip += page.Limit {
		states, err := g.State.DueStates(ctx, record.Scope, from, page)
		if err != nil {
			return fmt.Errorf("read keyed state: %w", err)
		}
		for _, state := range states {
			if at := readers[0].LatestIn(state); at.After(latest) {
				latest = at
			}
		}
		more = len(states) == page.Limit
	}
	if !latest.IsZero() {
		record.Inherited[to] = latest
	}
	return nil
}
