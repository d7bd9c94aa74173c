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
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/pkg/agent"
)

// In a backlog of minCrowd sources, those of up to maxLightSize bytes are light.
const (
	minCrowd     = 100
	maxLightSize = 128 << 10
)

// deliveries is the sources that a collection has under way.
type deliveries struct {
	seats    *semaphore.Weighted
	underWay sync.WaitGroup

	mu sync.Mutex
	// failing holds why the last delivery of a source failed, by collector and source.
	failing map[[2]string]error
}

// launch claims sources in their order, so that their TxnIDs are in that order, and
// tells ended of each when it has come as far as it will.
func (p *pass) launch(ctx context.Context, ready []agent.Source, marks map[string]*agent.Mark, ended func(i int, done bool, err error)) error {
	for _, source := range ready {
		p.Found(source.Size)
	}
	claims, began := p.claimsOn(ready), p.began
	for first := 0; first < len(claims) && !p.outdated; {
		if p.seats.Acquire(ctx, claims[first].Weight()) != nil {
			return context.Cause(ctx)
		}
		from := first
		for first++; first < len(claims) && claims[first].Light && p.seats.TryAcquire(claims[first].Weight()); {
			first++
		}
		p.shipper.ClaimEach(ctx, claims[from:first], marks, func(i int, txnID int64, err error) {
			claim := &claims[from+i]
			end := func(done bool, err error) {
				defer p.seats.Release(claim.Weight())
				ended(from+i, done, p.noteEnd(claim.Source, began, err))
			}
			if err == nil {
				err = p.yieldToTwins(ctx, txnID, claim.Source, marks)
			}
			if err != nil {
				end(false, err)
			} else {
				p.underWay.Go(func() { end(p.shipper.Deliver(ctx, txnID)) })
			}
		})
	}
	return nil
}

func (p *pass) claimsOn(ready []agent.Source) []batch.Part {
	claims := make([]batch.Part, len(ready))
	crowded := p.Crowds && len(ready) >= minCrowd && p.run.Workflow.Plan.KeepsToDisk()
	for i, source := range ready {
		claims[i] = batch.Part{Kind: batch.KindSources, Collector: p.agent.Name, Source: source, Light: crowded && source.Size <= maxLightSize}
	}
	return claims
}

// noteEnd returns what is left of a delivery's error.
func (p *pass) noteEnd(source agent.Source, scanned time.Time, err error) error {
	if err == nil && !source.More {
		p.backlogs[p.agent.Name].read(source.Name, scanned)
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
	finished := make([]bool, len(ready))
	_ = p.launch(ctx, ready, marks, func(i int, done bool, err error) { // it fails only when ctx ends
		finished[i] = done
		if err != nil {
			stop(err)
		}
	})
	p.underWay.Wait()
	for i, source := range ready {
		if finished[i] && source.More {
			continue
		}
		p.takes[source.Name]--
		if finished[i] || p.takes[source.Name] <= 0 {
			delete(p.takes, source.Name)
		}
	}
	return context.Cause(ctx)
}

// dispatch starts sources and does not wait, so that no slow or failing one keeps the
// next look from finding others. It returns the failures that still stand.
func (p *pass) dispatch(ctx context.Context, ready []agent.Source, marks map[string]*agent.Mark) error {
	if err := p.failures(); errors.Is(err, agent.ErrFatal) || err != nil && !p.run.Served && !retry.IsTransient(err) {
		return err
	}
	err := p.launch(ctx, ready, marks, func(i int, _ bool, err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		key := [2]string{p.agent.Name, ready[i].Name}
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
