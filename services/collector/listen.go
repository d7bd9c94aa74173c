package collector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/pkg/agent"
)

// farewell is how long the requests that have been taken may go on after a stop.
const farewell = 10 * time.Second

// listening is a run's listeners at work.
type listening struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// failure is what has gone wrong since the last scan.
	failure error
}

// listen starts the listeners, or returns what has gone wrong since it was last called.
func (c *Collection) listen(ctx context.Context) error {
	if l := c.listening; l != nil {
		if l.ctx.Err() != nil { // one has ended, so the next scan starts them again
			c.stopListening()
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		failure := l.failure
		l.failure = nil
		return failure
	}
	l := new(listening)
	l.ctx, l.stop = context.WithCancel(ctx)
	for name, listener := range c.run.Workflow.Plan.Listeners() {
		l.running.Go(func() { l.serve(newIntake(c, name, l.fail), listener) })
	}
	c.listening = l
	return nil
}

func (l *listening) serve(in *intake, listener agent.Listener) {
	working, end := context.WithCancel(context.WithoutCancel(l.ctx))
	context.AfterFunc(l.ctx, func() { time.AfterFunc(farewell, end) })
	l.running.Go(func() { in.gather(working) })
	if err := listener.Listen(l.ctx, in); err != nil {
		l.fail(fmt.Errorf("%s: %w", in.name, err))
	}
	l.stop()
	in.close()
}

func (l *listening) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !errors.Is(err, ship.ErrContested) && !errors.Is(err, context.Canceled) && (l.failure == nil || errors.Is(err, agent.ErrFatal)) {
		l.failure = err
	}
}

func (c *Collection) stopListening() {
	if l := c.listening; l != nil {
		l.stop()
		l.running.Wait()
		c.listening = nil
	}
}
