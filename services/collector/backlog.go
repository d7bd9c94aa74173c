package collector

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/pkg/agent"
)

// backlog knows up to what time one collecting agent's sources have been read. Aggregates
// close by that time, and not by the clock, so a backlog gives the totals of live traffic.
type backlog struct {
	id string

	mu sync.Mutex
	// unread holds, for each source with something left, a time when it had nothing.
	unread        map[string]time.Time
	scanned, told time.Time
}

// read notes that all which a scan had found of a source has committed.
func (b *backlog) read(name string, scanned time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, waits := b.unread[name]; waits {
		b.unread[name] = scanned
	}
}

// observe takes the sources that have something left at a scan.
func (b *backlog) observe(scanned time.Time, names []string) (until time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	until, unread := scanned, map[string]time.Time{}
	for _, name := range names {
		since, known := b.unread[name]
		if !known {
			since = b.scanned
		}
		unread[name] = since
		if since.Before(until) {
			until = since
		}
	}
	b.unread, b.scanned = unread, scanned
	return until
}

// tellRead leaves out a source that waits for someone else, as for its marker, since that
// may never come.
func (p *pass) tellRead(ctx context.Context, scan agent.Scan, txns []ledger.Txn) error {
	if !p.run.Watch || !p.run.Buffers {
		return nil
	}
	var names []string
	for _, source := range scan.Ready {
		names = append(names, source.Name)
	}
	for _, wait := range scan.Waiting {
		if !wait.Until.IsZero() {
			names = append(names, wait.Name)
		}
	}
	for _, txn := range txns { // it may yet defer records
		if txn.Collector == p.agent.Name {
			names = append(names, txn.Source.Name)
		}
	}
	b := p.backlogs[p.agent.Name]
	until := b.observe(p.began, names)
	if until.IsZero() || time.Since(b.told) < watchInterval/2 {
		return nil
	}
	b.told = time.Now()
	return status.TellRead(ctx, p.Status, p.run.Scope, p.agent.Name, b.id, until)
}
