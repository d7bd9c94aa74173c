package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow"
	"github.com/weir/weir/internal/workflow/plan"
)

// statesPerRead keeps each read of the ledger short.
const statesPerRead = 20_000

// inherit refuses a change of an aggregate that has records open, and notes in the run how far
// those reach that have closed under a name or settings which it cannot go on with.
func (s *Service) inherit(ctx context.Context, record *store.Run, w *workflow.Workflow, allowStateChange bool) error {
	latest, err := s.Store.LatestRuns(ctx)
	i := slices.IndexFunc(latest, func(r store.Run) bool { return r.Scope == record.Scope })
	if i < 0 {
		return err
	}
	last := latest[i]
	record.Inherited = map[string]time.Time{}
	maps.Copy(record.Inherited, last.Inherited)
	if !last.Buffers && !record.Buffers || last.RatesAs(record) {
		return nil
	}
	heirs := w.Plan.Heirs()
	earlier, misfits, err := s.findMisfits(ctx, last, w)
	if err != nil {
		return err
	}
	declared, err := s.Ledger.Agents(ctx, record.Scope)
	for _, name := range declared {
		switch why := misfits[name]; {
		case err != nil:
		case why != "":
			err = s.acceptMisfit(ctx, record, name, why, heirs[name], allowStateChange)
		case heirs[name] == nil:
			err = s.bequeath(ctx, record, name, "", slices.Concat(slices.Collect(maps.Values(earlier)), slices.Collect(maps.Values(heirs)))...)
		}
	}
	for name := range heirs {
		if left, isLeft := record.Inherited[""]; isLeft && !slices.Contains(declared, name) {
			record.Inherited[name] = left
		}
	}
	return err
}

// findMisfits says why each aggregator cannot go on from the last run's, and returns those too.
func (s *Service) findMisfits(ctx context.Context, last store.Run, w *workflow.Workflow) (earlier map[string]plan.Heir, why map[string]string, _ error) {
	why = map[string]string{}
	was, release, err := s.Cache.Load(ctx, last)
	if retry.IsTransient(err) {
		return nil, nil, err
	} else if err != nil { // as when a script outside its folder has changed, so only the meanings can tell
		err = s.Ledger.DeclareState(ctx, last.Scope, w.Plan.StateMeanings(), false)
		if _, changed := errors.AsType[*ledger.StateChangeError](err); !changed {
			return nil, nil, err
		}
		for name := range w.Plan.Heirs() {
			why[name] = "the workflow of its last run can no longer be compared"
		}
		return nil, why, nil
	}
	defer release()
	earlier = was.Plan.Heirs()
	for name, heir := range w.Plan.Heirs() {
		why[name] = heir.Misfit(earlier[name])
	}
	return earlier, why, nil
}

func (s *Service) acceptMisfit(ctx context.Context, record *store.Run, name, why string, heir plan.Heir, allowStateChange bool) error {
	held, err := keyed.Buffered(ctx, s.State, record.Scope)
	if held[name] > 0 {
		return conflict("the agent %q has %d records open, but %s; undo the change, and make it once they have closed, or after weir aggregates flush %s",
			name, held[name], why, record.Scope.Workflow())
	}
	if err == nil {
		err = s.bequeath(ctx, record, name, name, heir)
	}
	if _, remembers := record.Inherited[name]; err == nil && remembers && !allowStateChange {
		return conflict("the agent %q remembers closed aggregates, but %s; undo the change, or accept it with %s --allow-state-change", name, why, commandOf(record))
	}
	return err
}

// bequeath gives one name the time of the latest record in the states of another. Any heir can read those.
func (s *Service) bequeath(ctx context.Context, record *store.Run, from, to string, readers ...plan.Heir) error {
	latest := slices.MaxFunc([]time.Time{record.Inherited[from], record.Inherited[to]}, time.Time.Compare)
	page := keyed.Due{Until: time.Now().AddDate(2000, 0, 0), Limit: statesPerRead}
	for more := len(readers) > 0; more; page.Skip += page.Limit {
		states, err := s.State.DueStates(ctx, record.Scope, from, page)
		if err != nil {
			return err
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
