package engine

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/pkg/agent"
)

const (
	// relayFrom is how many blocks a batch must have for a second core to be worth waking.
	relayFrom = 4
	// spinTime is about what it takes to put a core to sleep and wake it again.
	spinTime = 50 * time.Microsecond
)

// relay puts a second core to work on one batch. Two lanes take the blocks by turns, each
// through all stages: the feed, the agents, and the block's end. A block enters a stage only when
// the one before has left it, so each agent sees what it would with one lane. Records stay in one core's
// cache, which they would not if each core had agents of its own.
//
// What they have in common, the agents change only through effects, which a block applies at its end.
type relay struct {
	pipeline *Pipeline
	feed     *recordFeed
	limit    int
	// more and closed belong to the feed's stage.
	more, closed bool

	// turns holds the number of the block that may enter each stage, and failed that of the first to fail.
	turns  []atomic.Int64
	failed atomic.Int64

	sleepers atomic.Int32
	mu       sync.Mutex
	moved    sync.Cond
}

// mayRelay reports whether a core is idle, and no agent could tell that another is at work beside it.
func (p *Pipeline) mayRelay(f *recordFeed) bool {
	leavesResends := f.listener != nil && f.step.node.RoutesDuplicates()
	return p.job.CoreIdle != nil && !f.tapped && !leavesResends && !p.plan.Hints && !p.plan.ReadsCounts() && p.job.Rerun == nil && !p.watched && p.job.CoreIdle() &&
		!slices.ContainsFunc(p.steps, func(s *step) bool { return is[agent.PrePreparer](s.value) })
}

// runRelay moves blocks through the graph for as long as the second core is idle.
func (p *Pipeline) runRelay(f *recordFeed, limit int) (more bool, err error) {
	r := &relay{pipeline: p, feed: f, limit: limit, more: true, turns: make([]atomic.Int64, len(p.steps)+2)}
	r.moved.L = &r.mu
	r.failed.Store(math.MaxInt64)
	if p.second == nil {
		p.second = newLane(len(p.steps))
	}
	if !p.relayed {
		p.second.reset(p.notes != nil, p.ranked)
		p.relayed = true
	}
	p.metrics = slices.Clone(p.values)
	p.second.metrics = slices.Clone(p.values)
	secondErr := make(chan error)
	go func() { secondErr <- r.run(p.second, 1) }()
	err = r.run(p.lane, 0)
	if other := <-secondErr; r.failed.Load()%2 == 1 && other != nil {
		err = other
		p.effects, p.second.effects = p.second.effects, p.effects
	}
	for _, s := range p.steps {
		s.lane = p.lane
	}
	return r.more, err
}

// run takes every other block, from the first.
func (r *relay) run(l *lane, first int64) error {
	l.relay = r
	defer func() { l.relay = nil }()
	for l.number = first; r.await(0, l.number); l.number += 2 {
		r.closed = r.closed || !r.more || l.number > 0 && !r.pipeline.job.CoreIdle()
		if r.closed {
			r.pass(0)
			break
		}
		if err := l.guard(func() error { return r.block(l) }); err != nil {
			r.fail(l.number)
			return err
		}
		l.pool.Reset()
	}
	return nil
}

func (r *relay) block(l *lane) error {
	p := r.pipeline
	r.feed.step.lane = l
	more, err := l.fill(r.feed, r.limit)
	r.more = more
	if err != nil {
		return err
	}
	r.pass(0)
	for i, s := range p.steps {
		if !r.await(i+1, l.number) {
			return nil
		}
		// The decoder's inbox is empty, and its step may be the other lane's by now.
		if in := &l.inboxes[i]; in.hasRecords() || in.hasBytes() {
			s.lane = l
			if err := l.drain(s); err != nil {
				return err
			}
		}
		s.showMetrics(l)
		r.pass(i + 1)
	}
	if err := p.endBlock(l, more); err != nil {
		return err
	}
	r.pass(len(r.turns) - 1)
	return nil
}

// errOvertaken ends a block that comes after one which has failed.
var errOvertaken = errors.New("an earlier block has failed")

// awaitLead waits until all earlier blocks have ended, and reports whether they have done so well.
func (r *relay) awaitLead(block int64) bool { return r.await(len(r.turns)-1, block) }

// await reports whether a block may enter a stage, once that or an earlier block's failure is sure.
func (r *relay) await(stage int, block int64) bool {
	decided := func() bool { return r.turns[stage].Load() == block || r.failed.Load() < block }
	if !decided() && !spinUntil(decided) {
		r.mu.Lock()
		r.sleepers.Add(1)
		for !decided() {
			r.moved.Wait()
		}
		r.sleepers.Add(-1)
		r.mu.Unlock()
	}
	return r.failed.Load() >= block
}

func spinUntil(done func() bool) bool {
	for began := time.Now(); time.Since(began) < spinTime; {
		if done() {
			return true
		}
	}
	return false
}

func (r *relay) pass(stage int) {
	r.turns[stage].Add(1)
	r.wake()
}

func (r *relay) fail(block int64) {
	r.mu.Lock()
	r.failed.Store(min(r.failed.Load(), block))
	r.mu.Unlock()
	r.wake()
}

func (r *relay) wake() {
	if r.sleepers.Load() > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.moved.Broadcast()
	}
}
