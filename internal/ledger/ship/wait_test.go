package ship

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/ledger"
)

type liveWatch chan struct{}

func (w liveWatch) Changed() <-chan struct{} { return w }
func (liveWatch) IsLive() bool               { return true }
func (liveWatch) Close()                     {}

func TestAWaiterPollsOftenOnlyWithoutNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waited := func(watch ledger.Watch) time.Duration {
			w := waiter{watch, time.Now()}
			w.wait(t.Context())
			return time.Since(w.began)
		}
		notified := make(liveWatch, 1)
		notified <- struct{}{}
		got := [3]time.Duration{waited(notified), waited(notified), waited(unwatched{})}
		if want := [3]time.Duration{0, watchedPoll, minPoll}; got != want {
			t.Errorf("the waits took %v, want %v", got, want)
		}
	})
}
