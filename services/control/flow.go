package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/batch"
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

func (q *FlowQuery) covers(scope batch.Scope) bool {
	return scope == batch.ScopeOf(cmp.Or(q.Workflow, scope.Workflow()), q.Context)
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
