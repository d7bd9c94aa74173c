package engine_test

import (
	"testing"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/workflow/plan"
	"github.com/weir/weir/pkg/agent"
	"github.com/weir/weir/pkg/udr"
)

// listener is never called by the engine.
type listener struct{ agent.Listener }

// pacer sets the queue's limit and step, and notes what it is told.
type pacer struct {
	consume
	agent.Realtime
	told []any
}

func (p *pacer) Configure(c agent.Config) (err error) {
	c.Output(agent.MainRoute, c.Input())
	if p.Realtime, err = c.Realtime(); err == nil {
		must(0, p.SetQueueLimit(5))
		must(0, p.SetQueueStep(2))
	}
	return err
}

func (p *pacer) QueueCrossed(size int) { p.told = append(p.told, size) }

func (p *pacer) PrePrepare(agent.Batch) error {
	p.told = append(p.told, "start")
	return nil
}

func (p *pacer) PostCleanup(bool) error {
	p.told = append(p.told, "stop")
	return nil
}

func planWith(source any, p *pacer) (*plan.Plan, []plan.Problem) {
	nodes := []plan.Spec{node("collect", source), node("decode", decoder{}), node("dedupe", keeper(pass)), node("pacer", p), node("sink", new(sink))}
	return plan.New(plan.Graph{Nodes: nodes, Types: new(udr.Registry), Pace: plan.Pace{QueueLimit: 100}})
}

func TestAnAgentSetsTheQueueOnlyWhileItIsConfiguredAndFollowsItsSteps(t *testing.T) {
	p := &pacer{consume: pass}
	checked, problems := planWith(listener{}, p)
	same(t, "problems", problems, "[]")
	same(t, "a later limit", p.SetQueueLimit(9), "the queue's limit and step can be set only while the agent is configured")
	same(t, "a later step", p.SetQueueStep(9), "the queue's limit and step can be set only while the agent is configured")
	var entered []bool
	for range 6 {
		entered = append(entered, checked.Queue().Enter())
	}
	same(t, "entered", entered, "[true true true true true false]")
	same(t, "limit, size and step", []int{p.QueueLimit(), p.QueueSize(), p.QueueStep()}, "[5 5 2]")
	for range 4 {
		checked.Queue().Leave()
	}
	checked.Queue().Learn(5, 4)
	same(t, "with four places taken elsewhere", checked.Queue().Enter(), "false")
	same(t, "told", p.told, "[2 4 3 1 5]")
}

func TestABatchWorkflowHasNoQueueForItsAgents(t *testing.T) {
	_, problems := planWith(collector{}, &pacer{consume: pass})
	same(t, "problem", problems[0].Message, "this needs a realtime workflow, with a collector such as http")
}

func TestARealtimeWorkflowOpensWhatIsSharedOncePerStart(t *testing.T) {
	p := &pacer{consume: pass}
	checked, _ := planWith(listener{}, p)
	r := &rig{Pipeline: must(engine.New(checked)), t: t}
	r.run(r.job("a"))
	r.run(r.job("b"))
	same(t, "told", append([]any{r.Close()}, p.told...), "[<nil> start stop]")
}
