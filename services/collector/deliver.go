package collector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/pkg/agent"
)

// In a backlog of minBacklog sources, up to maxParts of those with up to maxPartSize bytes share a
// batch. Most of such a source's time is waits for the disk, which they then have in common.
const (
	minBacklog  = 100
	maxParts    = 16
	maxPartSize = 128 << 10
)

// deliveries is the sources that a collection has under way.
type deliveries struct {
	slots    *semaphore.Weighted
	underWay sync.WaitGroup

	mu sync.Mutex
	// failing holds why the last delivery of a source failed, by collector and source.
	failing map[[2]string]error
}

// launch claims sources in their order, so that their TxnIDs are in that order, and
// tells ended of each when it has come as far as it will.
func (p *pass) launch(ctx context.Context, ready []agent.Source, marks map[string]*agent.Mark, ended func(source agent.Source, done bool, err error)) error {
	for _, source := range ready {
		p.Found(source.Size)
	}
	began := p.began
	end := func(source agent.Source, done bool, err error) { ended(source, done, p.noteEnd(source, began, err)) }
	gathers := p.Gathers && len(ready) >= minBacklog && p.mayGather()
	for len(ready) > 0 && !p.outdated {
		if p.slots.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		txns, taken := p.claim(ctx, p.nextBatch(ready, gathers), marks, end)
		ready = ready[taken:]
		p.underWay.Go(func() {
			defer p.slots.Release(1)
			p.shipper.Deliver(ctx, txns, func(part ledger.Txn, done bool, err error) { end(part.Source, done, err) })
		})
	}
	return nil
}

// mayGather reports whether no server minds how many parts are at work, and no cancellation ends the run.
func (p *pass) mayGather() bool {
	return p.run.Workflow.Plan.KeepsToDisk() && p.run.Workflow.OnCancel == agent.OnCancel{}
}

func (p *pass) nextBatch(ready []agent.Source, gathers bool) (parts []batch.Part) {
	for _, source := range ready[:min(len(ready), maxParts)] {
		small := gathers && source.Size <= maxPartSize
		if small || parts == nil {
			parts = append(parts, batch.Part{Kind: batch.KindSources, Collector: p.agent.Name, Source: source})
		}
		if !small {
			break
		}
	}
	return parts
}

// claim returns the parts that are the pass's to deliver, and how many it has dealt with: at least one.
func (p *pass) claim(ctx context.Context, parts []batch.Part, marks map[string]*agent.Mark, end func(agent.Source, bool, error)) (own []ledger.Txn, taken int) {
	txns, err := p.shipper.Claim(ctx, parts, marks)
	if err != nil {
		end(parts[0].Source, false, err)
		return nil, 1
	}
	for _, txn := range txns {
		if err := p.yieldToTwins(ctx, txn, marks); err != nil {
			end(txn.Source, false, err)
		} else {
			own = append(own, txn)
		}
	}
	return own, len(txns)
}

// noteEnd returns what is left of a delivery's error.
func (p *pass) noteEnd(source agent.Source, scanned time.Time, err error) error {
	if err == nil && !source.More {
		p.watermarks[p.agent.Name].read(source.Name, scanned)
	}
	// In these cases the next scan sees how things stand.
	if contested := errors.Is(err, ship.ErrContested); contested || errors.Is(err, ship.ErrSourceGone) {
		p.contested.CompareAndSwap(false, contested)
		return nil
	}
	return err
}

// deliver sees sources through, up to the first that fails.
func (p *pass) deliver(ctx context.Context, ready []agent.Source, marks map[string]*agent.Mark) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finished := map[string]bool{}                                                     // by key
	_ = p.launch(ctx, ready, marks, func(source agent.Source, done bool, err error) { // it fails only when ctx ends
		p.mu.Lock()
		defer p.mu.Unlock()
		finished[source.Key] = done
		if err != nil {
			stop(err)
		}
	})
	p.underWay.Wait()
	for _, source := range ready {
		if finished[source.Key] && source.More {
			continue
		}
		p.takes[source.Name]--
		if finished[source.Key] || p.takes[source.Name] <= 0 {
			delete(p.takes, source.Name)
		}
	}
	return context.Cause(ctx)
}

// dispatch starts sources and does not wait, so that no slow or failing one keeps the
// next scan from finding others. It returns the failures that still stand.
func (p *pass) dispatch(ctx context.Context, ready []agent.Source, marks map[string]*agent.Mark) error {
	if err := p.failures(); errors.Is(err, agent.ErrFatal) || err != nil && !p.run.Served && !retry.IsTransient(err) {
		return err
	}
	err := p.launch(ctx, ready, marks, func(source agent.Source, _ bool, err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		key := [2]string{p.agent.Name, source.Name}
		p.failing[key] = err
		if err == nil {
			delete(p.failing, key)
		}
	})
	return errors.Join(err, p.failures())
}

// failures returns those of the sources that the pass has found, and forgets the others.
func (p *pass) failures() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var first error
	for _, key := range slices.SortedFunc(maps.Keys(p.failing), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		switch err := p.failing[key]; {
		case errors.Is(err, agent.ErrFatal):
			return err
		case key[0] != p.agent.Name:
		case p.takes[key[1]] == 0:
			delete(p.failing, key)
		case first == nil:
			first = err
		}
	}
	return first
}
