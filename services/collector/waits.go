package collector

import (
	"context"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/pkg/agent"
)

// tellWaits shows an operator why each source that a scan has found is not under way.
func (p *pass) tellWaits(ctx context.Context, scan agent.Scan) error {
	var waits []status.Wait
	before := p.waitingSince[p.agent.Name]
	since := map[string]time.Time{}
	life := 3 * batch.LeaseTime
	add := func(source, reason string) {
		since[source] = before[source]
		if since[source].IsZero() {
			since[source] = time.Now().UTC()
		}
		waits = append(waits, status.Wait{Source: source, Reason: reason, Since: since[source]})
	}
	for _, wait := range scan.Waiting {
		add(wait.Name, wait.Reason)
		life = max(life, time.Until(wait.Until))
	}
	p.mu.Lock()
	for _, source := range scan.Ready {
		if err := p.failing[[2]string{p.agent.Name, source.Name}]; err != nil {
			add(source.Name, "another try after: "+err.Error())
		} else {
			add(source.Name, "a place in the queue")
		}
	}
	p.mu.Unlock()
	p.waitingSince[p.agent.Name] = since
	if len(before)+len(since) == 0 {
		return nil
	}
	return status.TellWaits(ctx, p.Status, p.run.Scope, p.agent.Name, waits, life)
}
