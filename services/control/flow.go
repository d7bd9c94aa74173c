package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/balance"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
)

// FlowQuery chooses batches, to the minute of their commits.
type FlowQuery struct {
	Workflow string    `query:"workflow"`
	Context  string    `query:"context" doc:"The default one unless set, since tests must not be added to what is billed."`
	From     time.Time `query:"from" required:"false"`
	To       time.Time `query:"to" required:"false"`
	Step     int64     `query:"step" minimum:"1" maximum:"527040" default:"1440" doc:"The minutes in each step, counted from 1970 in UTC."`
	Version  int       `query:"version" minimum:"0" doc:"The version of the workflow whose agents to add up, whatever the times."`
}

type flow struct {
	Steps  []flowStep            `json:"steps" doc:"Those in which a batch has committed, oldest first."`
	Agents []client.AgentBalance `json:"agents"`
}

type flowStep struct {
	Start     time.Time      `json:"start"`
	Batches   int64          `json:"batches"`
	Cancelled int64          `json:"cancelled"`
	Balance   client.Balance `json:"balance"`
}

// tally holds sums of all audits, so that a page which asks every few seconds reads only
// the shelves that have changed.
type tally struct {
	mu      sync.Mutex
	shelves map[store.Shelf]*shelfSums
}

type shelfSums struct {
	audits  int
	minutes sums[scopeMinute]
	agents  sums[versionAgent]
}

type (
	scopeMinute struct {
		scope  ledger.Scope
		minute int64
	}
	versionAgent struct {
		scope   ledger.Scope
		version int
		agent   string
	}
	sum struct {
		batches, cancelled int64
		balance.Balance
	}
	sums[Key comparable] map[Key]sum
)

func (s sums[Key]) add(key Key, more sum) {
	more.Add(s[key].Balance)
	s[key] = sum{s[key].batches + more.batches, s[key].cancelled + more.cancelled, more.Balance}
}

// current returns the sums of each shelf, which nobody changes afterwards.
func (t *tally) current(ctx context.Context, from store.Events) ([]*shelfSums, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts, err := from.CountAudits(ctx)
	if err != nil {
		return nil, err
	}
	if t.shelves == nil {
		t.shelves = map[store.Shelf]*shelfSums{}
	}
	maps.DeleteFunc(t.shelves, func(shelf store.Shelf, known *shelfSums) bool { return known.audits != counts[shelf] })
	for shelf := range counts {
		if t.shelves[shelf] != nil {
			continue
		}
		added, err := addUpShelf(ctx, from, shelf)
		if err != nil {
			return nil, err
		}
		t.shelves[shelf] = added
	}
	return slices.Collect(maps.Values(t.shelves)), nil
}

func addUpShelf(ctx context.Context, from store.Events, shelf store.Shelf) (*shelfSums, error) {
	added := &shelfSums{minutes: sums[scopeMinute]{}, agents: sums[versionAgent]{}}
	for audit, err := range from.ShelvedAudits(ctx, shelf) {
		if err != nil {
			return nil, err
		}
		added.audits++
		batch := sum{batches: 1, Balance: audit.Balance.Total}
		if audit.Cancelled != "" {
			batch.cancelled = 1
		}
		added.minutes.add(scopeMinute{audit.Scope, audit.Committed.Unix() / 60}, batch)
		for _, line := range audit.Balance.Agents {
			added.agents.add(versionAgent{audit.Scope, audit.Version, line.Agent}, sum{Balance: line.Balance})
		}
	}
	return added, nil
}

func (q *FlowQuery) covers(scope ledger.Scope) bool {
	return scope == ledger.ScopeOf(cmp.Or(q.Workflow, scope.Workflow()), q.Context)
}

func (s *Service) flow(ctx context.Context, q *FlowQuery) (flow, error) {
	shelves, err := s.tally.current(ctx, s.Store)
	steps, agents := sums[int64]{}, sums[string]{}
	for _, shelf := range shelves {
		for at, added := range shelf.minutes {
			if start := time.Unix(at.minute*60, 0); !start.Before(q.From) && (q.To.IsZero() || start.Before(q.To)) && q.covers(at.scope) {
				steps.add(at.minute/q.Step*q.Step, added)
			}
		}
		for at, added := range shelf.agents {
			if q.Workflow != "" && at.version == q.Version && q.covers(at.scope) {
				agents.add(at.agent, added)
			}
		}
	}
	shown := flow{Steps: []flowStep{}, Agents: agentBalances(agents)}
	for _, minute := range slices.Sorted(maps.Keys(steps)) {
		step := steps[minute]
		shown.Steps = append(shown.Steps, flowStep{time.Unix(minute*60, 0).UTC(), step.batches, step.cancelled, client.Balance(step.Balance)})
	}
	return shown, err
}

func agentBalances(agents sums[string]) []client.AgentBalance {
	all := []client.AgentBalance{}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		all = append(all, client.AgentBalance{Agent: name, Balance: client.Balance(agents[name].Balance)})
	}
	return all
}
