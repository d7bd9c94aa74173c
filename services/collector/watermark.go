package collector

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/status"
	"github.com/weir/weir/pkg/agent"
)

// watermark knows up to what time one collecting agent's sources have been read. Aggregates
// close by that time, and not by the clock, so a backlog gives the totals of live traffic.
type watermark struct {
	id string

	mu sync.Mutex
	// unread holds, for each source with something left, a time when it had nothing.
	unread        map[string]time.Time
	scanned, told time.Time
}

// read notes that all which a scan had found of a source has committed.
func (w *watermark) read(name string, scanned time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, waits := w.unread[name]; waits {
		w.unread[name] = scanned
	}
}

// observe takes the sources that have something left at a scan.
func (w *watermark) observe(scanned time.Time, names []string) (until time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	until, unread := scanned, map[string]time.Time{}
	for _, name := range names {
		since, known := w.unread[name]
		if !known {
			since = w.scanned
		}
		unread[name] = since
		if since.Before(until) {
			until = since
		}
	}
	w.unread, w.scanned = unread, scanned
	return until
}

// reportWatermark leaves out a source that waits for someone else, as for its marker, since that
// may never come.
func (p *pass) reportWatermark(ctx context.Context, scan agent.Scan, txns []ledger.Txn) error {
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
	w := p.watermarks[p.agent.Name]
	until := w.observe(p.readUntil, names)
	if until.IsZero() || time.Since(w.told) < watchInterval/2 {
		return nil
	}
	w.told = time.Now()
	return status.TellRead(ctx, p.Status, p.run.Scope, p.agent.Name, w.id, until)
}
