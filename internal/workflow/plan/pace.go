package plan

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/weir/weir/pkg/agent"
)

// Pace is how much a workflow takes on at once. A zero field is the default of its kind.
type Pace struct {
	QueueLimit int  `yaml:"queue_limit" doc:"The most batches, or requests, that its collectors may have under way."`
	QueueStep  int  `yaml:"queue_step" doc:"The distance between the sizes of the queue at which agents are told."`
	Tasks      int  `yaml:"tasks" doc:"The most batches that each realtime collector has under way."`
	Standalone bool `yaml:"standalone" doc:"Keep running while control and the store are away."`
}

// chooseKind comes before any agent is configured.
func (p *Plan) chooseKind(nodes []*Node, pace Pace) {
	p.realtime = slices.ContainsFunc(nodes, func(n *Node) bool { return isRealtime(n.First) })
	p.listens = slices.ContainsFunc(nodes, func(n *Node) bool { return is[agent.Listener](n.First) })
	p.queue.limit = cmp.Or(pace.QueueLimit, 64)
	if p.listens {
		p.queue.limit = cmp.Or(pace.QueueLimit, 2000)
	}
	p.queue.step = cmp.Or(pace.QueueStep, max(p.queue.limit/10, 1))
	p.tasks = cmp.Or(pace.Tasks, 6)
	p.standalone = pace.Standalone
	for _, n := range nodes {
		if p.realtime && Collects(n.First) && !isRealtime(n.First) {
			p.report(n, nil, "this collector is for batch workflows, and another is realtime; give each a workflow of its own")
		}
		if watcher, watches := n.First.(agent.QueueWatcher); watches && p.realtime {
			p.queue.watchers = append(p.queue.watchers, watcher)
		}
	}
}

// Realtime reports whether the collectors are listeners or streamers.
func (p *Plan) Realtime() bool { return p.realtime }

// Listens reports whether senders come to the workflow, which then has no end of its own.
func (p *Plan) Listens() bool { return p.listens }

// Standalone reports whether the workflow goes on while control and the store are away.
func (p *Plan) Standalone() bool { return p.standalone }

// Tasks returns how many batches each realtime collector may have under way.
func (p *Plan) Tasks() int { return p.tasks }

// Queue returns the workflow's queue.
func (p *Plan) Queue() *Queue { return &p.queue }

func (c *configuration) Realtime() (agent.Realtime, error) {
	if !c.plan.realtime {
		return nil, agent.Mistakef("", "this needs a realtime workflow, with a collector such as http")
	}
	return realtime{c.plan.Queue(), c}, nil
}

type realtime struct {
	*Queue
	*configuration
}

func (r realtime) Tasks() int                    { return r.plan.tasks }
func (r realtime) SetQueueLimit(limit int) error { return r.set(&r.limit, limit) }
func (r realtime) SetQueueStep(step int) error   { return r.set(&r.step, step) }

func (r realtime) set(setting *int, value int) error {
	switch {
	case r.done.Load():
		return errors.New("the queue's limit and step can be set only while the agent is configured")
	case value < 1:
		return errors.New("the queue's limit and step are 1 or more")
	}
	r.read(func() int { *setting = value; return value })
	return nil
}

func (c *configuration) Batching() (agent.Batching, error) {
	if c.plan.realtime {
		return nil, agent.Mistakef("", "a realtime workflow has no batches to cancel or to end")
	}
	for n := range c.node.upstream {
		if n.Aggregates != "" || n.Roll != nil {
			return nil, agent.Mistakef("", "the batches of %s hold the records of many sources, and cannot be cancelled or ended", n.Name)
		}
	}
	return batching{c}, nil
}

type batching struct{ *configuration }

func (b batching) OnCancel() agent.OnCancel { return b.plan.onCancel }
func (b batching) Cancel(reason string)     { b.control.Cancel(reason) }

func (b batching) MayHintEnd() {
	// Pipelines that are running read the flag while later ones are configured.
	if !b.plan.Hints {
		b.plan.Hints = true
	}
}

func (b batching) HintEnd() {
	if !b.plan.Hints {
		panic("HintEnd was called without MayHintEnd")
	}
	b.control.HintEnd()
}

// Queue is one process's view of the work that a workflow has taken on.
type Queue struct {
	mu               sync.Mutex
	limit, step      int
	local, elsewhere int
	watchers         []agent.QueueWatcher
	// telling keeps the watchers' calls in order, and lets them read the queue.
	telling sync.Mutex
	told    int
}

func (q *Queue) read(value func() int) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return value()
}

// QueueLimit returns the most places that there are.
func (q *Queue) QueueLimit() int { return q.read(func() int { return q.limit }) }

// QueueStep returns the distance between the sizes at which watchers are told.
func (q *Queue) QueueStep() int { return q.read(func() int { return q.step }) }

// QueueSize returns the places that all processes have taken.
func (q *Queue) QueueSize() int { return q.read(func() int { return q.local + q.elsewhere }) }

// Local returns the places that this process has taken.
func (q *Queue) Local() int { return q.read(func() int { return q.local }) }

// Enter takes a place, if there is one.
func (q *Queue) Enter() (entered bool) {
	q.change(func() {
		entered = q.local+q.elsewhere < q.limit
		if entered {
			q.local++
		}
	})
	return entered
}

// Leave gives a place back.
func (q *Queue) Leave() { q.change(func() { q.local-- }) }

// Learn takes what the ledger says: the limit, and the places of other processes.
func (q *Queue) Learn(limit, elsewhere int) {
	q.change(func() { q.limit, q.elsewhere = limit, elsewhere })
}

func (q *Queue) change(apply func()) {
	q.telling.Lock()
	defer q.telling.Unlock()
	size := q.read(func() int { apply(); return q.local + q.elsewhere })
	if step := q.QueueStep(); size/step != q.told/step {
		for _, watcher := range q.watchers {
			if err := tellCrossed(watcher, size); err != nil {
				slog.Error("an agent was not told of the queue", "error", err)
			}
		}
	}
	q.told = size
}

func tellCrossed(watcher agent.QueueWatcher, size int) (err error) {
	defer survive(&err)
	watcher.QueueCrossed(size)
	return nil
}
