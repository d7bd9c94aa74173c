package ship

import (
	"context"
	"time"

	"github.com/weir/weir/internal/ledger"
)

const (
	minPoll = 5 * time.Millisecond
	maxPoll = 250 * time.Millisecond
	// watchedPoll finds what comes with no notice, such as the end of a lease.
	watchedPoll = 500 * time.Millisecond
)

// waiter spaces the questions to the ledger. It is made before the first, so that it misses no change.
type waiter struct {
	ledger.Watch
	began time.Time
}

func (s Shipper) newWaiter(watch func(ledger.Notifier) ledger.Watch) waiter {
	if notifier, notifies := s.Ledger.(ledger.Notifier); notifies {
		return waiter{watch(notifier), time.Now()}
	}
	return waiter{unwatched{}, time.Now()}
}

// wait returns when it is worth asking again, or ctx ends.
func (w waiter) wait(ctx context.Context) {
	poll := watchedPoll
	if !w.IsLive() {
		// The longer a wait takes, the less often it asks, which adds a tenth to it at most.
		poll = min(max(time.Since(w.began)/10, minPoll), maxPoll)
	}
	select {
	case <-w.Changed():
	case <-time.After(poll):
	case <-ctx.Done():
	}
}

// unwatched is the watch of a ledger that sends no notices.
type unwatched struct{}

func (unwatched) Changed() <-chan struct{} { return nil }
func (unwatched) IsLive() bool             { return false }
func (unwatched) Close()                   {}
