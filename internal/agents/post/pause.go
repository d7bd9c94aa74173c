package post

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/internal/infra/retry"
	"github.com/weir/weir/pkg/agent"
)

// maxWait is the most that one request waits for a receiver, since a stop waits as long.
const maxWait = time.Minute

// pause is the time that a receiver has asked for with Retry-After. All the batches of a run keep to it.
type pause struct {
	mu  sync.Mutex
	end time.Time
}

func (p *pause) extend(length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if end := time.Now().Add(length); end.After(p.end) {
		p.end = end
	}
}

// await returns a transient error at once if the pause lasts beyond the deadline.
func (p *pause) await(ctx context.Context, deadline time.Time) error {
	for {
		p.mu.Lock()
		end := p.end
		p.mu.Unlock()
		if !end.After(time.Now()) {
			return nil
		}
		if end.After(deadline) {
			return agent.Outage(fmt.Errorf("the server has asked, with Retry-After, for no request before %s", end.UTC().Format(time.RFC3339)))
		}
		if err := retry.Sleep(ctx, time.Until(end)); err != nil {
			return err
		}
	}
}
