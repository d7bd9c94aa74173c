package runs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/internal/workflow/plan"
)

// statesPerRead keeps each read of the ledger short.
const statesPerRead = 20_000

// checkAggregates refuses a change of an aggregate that has records open. It notes in the run how
// far those reach that have closed under a name or settings which it cannot go on with.
func (g *StateGuard) checkAggregates(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) ([]extension, error) {
	last, err := run.Latest(ctx, g.Store, record.Scope)
	if err != nil || last.ID == 0 {
		return nil, err
	}
	record.Inherited = map[string]time.Time{}
	maps.Copy(record.Inherited, last.Inherited)
	if !last.Buffers && !record.Buffers || last.RatesAs(record) {
		return nil, nil
	}
	change, err := g.compare(ctx, last, w)
	if err != nil {
		return nil, err
	}
	return change.extended, g.inherit(ctx, record, w.Plan.Successors(), change, allowStateChange)
}

// comparison is how a workflow's aggregators stand to those of the last run.
type comparison struct {
	// earlier holds those, and incompatible why each of the present ones cannot go on from them, by log.
	earlier      map[string]plan.Successor
	incompatible map[string]string
	extended     []extension
}

// extension is an aggregate that has gained fields, and is as it was otherwise.
type extension struct {
	*plan.Node
	added         []string
	meaningBefore string
}

func (e extension) warning() batch.Event {
	return batch.Event{Type: batch.TypeMessage, Level: batch.Warning, Agent: e.Name, Message: fmt.Sprintf(
		"%s is new, and has only the records from this run on; to have it take in the earlier ones too, run weir rerate", strings.Join(e.added, ", "))}
}

func (g *StateGuard) inherit(ctx context.Context, record *store.Run, successors map[string]plan.Successor, change comparison, allowStateChange bool) error {
	declared, err := g.Ledger.Agents(ctx, record.Scope)
	if err != nil {
		return fmt.Errorf("list the agents that have state: %w", err)
	}
	for _, name := range declared {
		if why := change.incompatible[name]; why != "" {
			err = g.acceptIncompatible(ctx, record, name, why, successors[name], allowStateChange)
		} else if successors[name] == nil {
			err = g.carryOver(ctx, record, name, "", slices.Concat(slices.Collect(maps.Values(change.earlier)), slices.Collect(maps.Values(successors)))...)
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

func (g *StateGuard) compare(ctx context.Context, last store.Run, w *workflow.Workflow) (comparison, error) {
	change := comparison{incompatible: map[string]string{}}
	was, release, err := g.Cache.Load(ctx, last)
	if retry.IsTransient(err) {
		return change, err
	} else if err != nil { // as when a script outside its folder has changed, so only the meanings can tell
		err = g.Ledger.DeclareState(ctx, last.Scope, w.Plan.StateMeanings(), false)
		if _, changed := errors.AsType[*ledger.StateChangeError](err); !changed {
			return change, err
		}
		for name := range w.Plan.Successors() {
			change.incompatible[name] = "the workflow of its last run can no longer be compared"
		}
		return change, nil
	}
	defer release()
	change.earlier = was.Plan.Successors()
	for name, successor := range w.Plan.Successors() {
		change.incompatible[name] = successor.Incompatibility(change.earlier[name])
	}
	for _, n := range w.Plan.Nodes {
		extender, extends := n.First.(plan.Extender)
		if !extends {
			continue
		}
		if added := extender.Added(change.earlier[n.Logs[0].Name]); added != nil {
			change.extended = append(change.extended, extension{n, added, was.Plan.Find(n.Name).Aggregates})
		}
	}
	return change, nil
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

// carryOver gives one name the time of the latest record in the states of another. Any successor of its kind can read those.
func (g *StateGuard) carryOver(ctx context.Context, record *store.Run, from, to string, readers ...plan.Successor) error {
	latest := slices.MaxFunc([]time.Time{record.Inherited[from], record.Inherited[to]}, time.Time.Compare)
	kinds := map[reflect.Type]plan.Successor{}
	for _, reader := range readers {
		kinds[reflect.TypeOf(reader)] = reader
	}
	page := keyed.Due{Until: time.Now().AddDate(2000, 0, 0), Limit: statesPerRead}
	for more := len(readers) > 0; more; page.Skip += page.Limit {
		states, err := g.State.DueStates(ctx, record.Scope, from, page)
		if err != nil {
			return fmt.Errorf("read keyed state: %w", err)
		}
		for _, state := range states {
			for _, reader := range kinds {
				latest = slices.MaxFunc([]time.Time{latest, reader.LatestIn(state)}, time.Time.Compare)
			}
		}
		more = len(states) == page.Limit
	}
	if !latest.IsZero() {
		record.Inherited[to] = latest
	}
	return nil
}
