package runs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/format/jsonl"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/run"
	"github.com/weir/weir/internal/state/keyed"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/client"
)

// Aggregates shows the aggregates and allowances that are open.
type Aggregates struct {
	Store Store
	State keyed.Reader
	Cache *run.Cache
}

// A cursor is the position of a section, times this, plus how many of its states to skip.
const sectionStride = 1 << 36

// section is a list of states: those of one log that have records, or those that have none.
type section struct {
	scope batch.Scope
	log   string
	idle  bool
	// by is nil if the values cannot be worked out, and why then says why.
	by  *run.Inspection
	why string
}

// List returns one page. Without a key, it shows the states as the last flush has left them.
func (as *Aggregates) List(ctx context.Context, q client.AggregateQuery, page store.Page) (found client.Page[client.Aggregate], _ error) {
	sections, done, err := as.sections(ctx, q)
	defer done()
	if err != nil {
		return found, err
	}
	found.Items = []client.Aggregate{}
	if q.Key != "" {
		return as.find(ctx, sections, q.Key, page)
	}
	for i, skip := int(page.After/sectionStride), int(page.After%sectionStride); i >= 0 && i < len(sections); {
		s := sections[i]
		which := keyed.Due{Open: !s.idle, Until: time.Now().AddDate(900, 0, 0), Skip: skip, Limit: page.Limit - len(found.Items)}
		states, err := as.State.DueStates(ctx, s.scope, s.log, which)
		if err != nil {
			return found, fmt.Errorf("read keyed state: %w", err)
		}
		shown, err := s.present(ctx, states)
		if err != nil {
			return found, err
		}
		found.Items = append(found.Items, shown...)
		skip += len(states)
		if len(states) < which.Limit {
			i, skip = i+1, 0
		} else if len(found.Items) == page.Limit {
			found.Next = int64(i)*sectionStride + int64(skip)
			break
		}
	}
	return found, nil
}

func (as *Aggregates) find(ctx context.Context, sections []section, value string, page store.Page) (found client.Page[client.Aggregate], _ error) {
	all := []client.Aggregate{}
	for _, s := range slices.DeleteFunc(sections, func(s section) bool { return s.idle }) {
		shown, err := as.findIn(ctx, s, value)
		if err != nil {
			return found, err
		}
		all = append(all, shown...)
	}
	all = all[min(max(page.After, 0), int64(len(all))):]
	found.Items = all[:min(page.Limit, len(all))]
	if len(all) > page.Limit {
		found.Next = page.After + int64(page.Limit)
	}
	return found, nil
}

func (as *Aggregates) findIn(ctx context.Context, s section, value string) ([]client.Aggregate, error) {
	if s.by != nil {
		open, err := s.by.Find(ctx, s.log, value)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(open, func(a, b engine.Presented) int { return strings.Compare(a.Key, b.Key) })
		return s.describe(open)
	}
	keys, err := as.State.Keys(ctx, s.scope, s.log, string(batch.AppendKeyValue(nil, value)))
	if err != nil {
		return nil, fmt.Errorf("read keyed state: %w", err)
	}
	states, err := as.State.States(ctx, s.scope, s.log, slices.DeleteFunc(keys, func(key string) bool { return !batch.KeyHas(key, value) }))
	if err != nil {
		return nil, fmt.Errorf("read keyed state: %w", err)
	}
	return s.present(ctx, slices.DeleteFunc(states, func(state agent.State) bool { return state.Records == 0 }))
}

func (s section) present(ctx context.Context, states []agent.State) ([]client.Aggregate, error) {
	if s.by != nil && len(states) > 0 {
		open, err := s.by.Present(ctx, s.log, states)
		if err != nil {
			return nil, err
		}
		return s.describe(open)
	}
	var open []engine.Presented
	for _, state := range states {
		open = append(open, engine.Presented{State: state})
	}
	return s.describe(open)
}

func (s section) describe(open []engine.Presented) (all []client.Aggregate, _ error) {
	holder := client.Holder{Workflow: s.scope.Workflow(), Context: s.scope.Context(), Agent: s.log}
	for _, each := range open {
		shown := client.Aggregate{Holder: holder, Key: each.Key, Records: each.Records, Due: each.Due, Unknown: cmp.Or(each.Fault, s.why)}
		if each.Values != nil {
			values, err := jsonl.Append(nil, each.Values)
			if err != nil {
				return nil, fmt.Errorf("show the values of %s: %w", each.Key, err)
			}
			shown.Values = new(json.RawMessage(bytes.TrimSpace(values)))
		}
		all = append(all, shown)
	}
	return all, nil
}

// sections returns those that a query chooses. done must be called in any case.
func (as *Aggregates) sections(ctx context.Context, q client.AggregateQuery) (all []section, done func(), _ error) {
	var opened []*run.Inspection
	done = func() {
		for _, each := range opened {
			each.Close()
		}
	}
	scopes, err := run.ScopesIn(ctx, as.Store, client.Place{Workflow: q.Workflow, Context: q.Context})
	if err != nil {
		return nil, done, err
	}
	for _, scope := range scopes {
		if q.Agent != "" && scope != batch.ScopeOf(scope.Workflow(), q.Context) { // an agent is that of one context
			continue
		}
		last, err := run.Latest(ctx, as.Store, scope)
		if err != nil {
			return nil, done, err
		} else if !last.Buffers {
			continue
		}
		last, err = as.lastRerateSince(ctx, last)
		if err != nil {
			return nil, done, err
		}
		by, err := as.Cache.Inspect(ctx, last)
		if err == nil {
			opened = append(opened, by)
			all = append(all, sectionsOf(scope, by)...)
			continue
		}
		bare, err := as.bareSections(ctx, scope, err)
		if err != nil {
			return nil, done, err
		}
		all = append(all, bare...)
	}
	return slices.DeleteFunc(all, func(s section) bool {
		return q.Agent != "" && s.log != q.Agent && !strings.HasPrefix(s.log, q.Agent+".")
	}), done, nil
}

// lastRerateSince returns the run whose plan and prices the states have last been given: a re-rate, or else the one that is passed.
func (as *Aggregates) lastRerateSince(ctx context.Context, last store.Run) (store.Run, error) {
	filter := store.RunFilter{Place: store.PlaceOf(last.Scope), States: []store.RunState{store.Done, store.DoneWithWarnings}}
	filter.After = last.ID
	for later, err := range as.Store.ListRuns(ctx, filter) {
		if err != nil {
			return last, fmt.Errorf("list the runs of %s: %w", last.Scope, err)
		}
		if later.Rerate != nil && !later.IsPreview() {
			last = later
		}
	}
	return last, nil
}

func sectionsOf(scope batch.Scope, by *run.Inspection) (all []section) {
	for _, n := range by.Plan().Nodes {
		presenter, presents := n.First.(plan.Presenter)
		for _, log := range n.Logs {
			switch {
			case presents && presenter.HasIdleStates():
				all = append(all, section{scope: scope, log: log.Name, by: by}, section{scope: scope, log: log.Name, by: by, idle: true})
			case presents:
				all = append(all, section{scope: scope, log: log.Name, by: by})
			case log.Folds:
				all = append(all, section{scope: scope, log: log.Name})
			}
		}
	}
	return all
}

// bareSections returns those of a scope whose workflow cannot be loaded, as when a secret is missing.
// Only the workflow could tell what else is open, so it is an error if no state has records.
func (as *Aggregates) bareSections(ctx context.Context, scope batch.Scope, cause error) (all []section, _ error) {
	if retry.IsTransient(cause) {
		return nil, cause
	}
	buffered, err := keyed.Buffered(ctx, as.State, scope)
	for _, log := range slices.Sorted(maps.Keys(buffered)) {
		all = append(all, section{scope: scope, log: log, why: "the workflow of the last run cannot be loaded: " + cause.Error()})
	}
	if err == nil && all == nil {
		err = fmt.Errorf("the workflow %s of the last run cannot be loaded, so nobody can tell what it has open: %s", scope.Workflow(), cause.Error())
	}
	return all, err
}
