package audit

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

// Flow is the records of some batches, over time and by agent.
type Flow struct {
	Steps  []FlowStep            `json:"steps" doc:"Those in which a batch has committed, oldest first."`
	Agents []client.AgentBalance `json:"agents"`
}

// FlowStep adds up the batches of one step of time.
type FlowStep struct {
	Start     time.Time      `json:"start"`
	Batches   int64          `json:"batches"`
	Cancelled int64          `json:"cancelled"`
	Balance   client.Balance `json:"balance"`
}

func (q *FlowQuery) covers(scope batch.Scope) bool {
	return scope == batch.ScopeOf(cmp.Or(q.Workflow, scope.Workflow()), q.Context)
}

func (q *FlowQuery) needsMinutesOf(b *bucketSums) bool {
	const coarse = coarseMinutes * time.Minute
	isCoarse := q.Step%coarseMinutes == 0 && q.From.Equal(q.From.Truncate(coarse)) && q.To.Equal(q.To.Truncate(coarse))
	return !isCoarse && !b.latest.Before(q.From) && (q.To.IsZero() || b.earliest.Truncate(coarse).Before(q.To))
}

// Flow adds up the batches that a query chooses.
func (r *Reports) Flow(ctx context.Context, q *FlowQuery) (Flow, error) {
	buckets, err := r.tally.current(ctx, r.Store)
	if err != nil {
		return Flow{}, err
	}
	steps, agents := sums[int64]{}, sums[string]{}
	for _, bucket := range buckets {
		if bucket.isCoarse && q.needsMinutesOf(bucket) {
			if bucket, err = addUpBucket(ctx, r.Store, bucket.bucket); err != nil {
				return Flow{}, err
			}
		}
		for at, added := range bucket.minutes {
			start := time.Unix(at.minute*60, 0)
			if !start.Before(q.From) && (q.To.IsZero() || start.Before(q.To)) && q.covers(at.scope) {
				steps.add(at.minute/q.Step*q.Step, added)
			}
		}
		for at, added := range bucket.agents {
			if q.Workflow != "" && at.version == q.Version && q.covers(at.scope) {
				agents.add(at.agent, added)
			}
		}
	}
	shown := Flow{Steps: []FlowStep{}, Agents: []client.AgentBalance{}}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		shown.Agents = append(shown.Agents, client.AgentBalance{Agent: name, Balance: client.Balance(agents[name].Balance)})
	}
	for _, minute := range slices.Sorted(maps.Keys(steps)) {
		step := steps[minute]
		shown.Steps = append(shown.Steps, FlowStep{time.Unix(minute*60, 0).UTC(), step.batches, step.cancelled, client.Balance(step.Balance)})
	}
	return shown, nil
}
