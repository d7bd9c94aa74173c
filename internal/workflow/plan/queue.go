package plan

import (
	"log/slog"
	"sync"

	"github.com/weir/weir/pkg/agent"
)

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
