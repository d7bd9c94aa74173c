package collector

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/pkg/agent"
)

// Monitor is a collecting agent that can tell cheaply that a scan would bring no news.
type Monitor interface {
	// Monitor has each scan note what it sees, until stop is called.
	Monitor() (stop func())
	// UnchangedUntil returns the time up to which the last scan is known to hold, or zero if another is due.
	// One that has found anything to take or to forget never holds.
	UnchangedUntil(now time.Time) time.Time
}

// monitored is a [Monitor] in a run that watches.
type monitored struct {
	Monitor
	stop func()
	// last is nil if a batch may have changed the marks on which the last scan rests.
	last *agent.Scan
}

// scan returns what there is to take, and the marks on which that rests. While
// nothing changes it repeats the last scan, and reads neither marks nor sources.
func (p *pass) scan(ctx context.Context, txns []ledger.Txn) (agent.Scan, []agent.Mark, error) {
	p.readUntil = p.began
	m := p.monitor()
	isAtRest := !slices.ContainsFunc(txns, func(t ledger.Txn) bool { return t.Collector == p.agent.Name })
	if m != nil && m.last != nil && isAtRest {
		if until := m.UnchangedUntil(p.began); !until.IsZero() {
			p.readUntil = until.UTC()
			return withOwnWaits(*m.last), nil, nil
		}
	}

	if m != nil {
		m.last = nil
	}
	marks, err := p.Ledger.Marks(ctx, p.run.Scope, p.agent.Name)
	if err != nil {
		return agent.Scan{}, nil, err
	}
	p.known = len(marks) > 0
	scan, err := p.agent.Scan(ctx, marks)
	if p.scanErr == nil { // what the first has missed, the pass does not take
		p.scanErr = err
	}
	if m != nil && isAtRest && err == nil && len(scan.Ready) == 0 {
		m.last = new(withOwnWaits(scan))
	}
	return scan, marks, nil
}

// withOwnWaits returns a scan whose waits a pass may change.
func withOwnWaits(scan agent.Scan) agent.Scan {
	scan.Waiting = slices.Clone(scan.Waiting)
	return scan
}

// monitor returns nil unless the run watches and the agent is a [Monitor].
func (p *pass) monitor() *monitored {
	agent, monitors := p.agent.Collector.(Monitor)
	if monitors && p.run.Watch && p.monitors[p.agent.Name] == nil {
		p.monitors[p.agent.Name] = &monitored{Monitor: agent, stop: agent.Monitor()}
	}
	return p.monitors[p.agent.Name]
}

func (c *Collection) stopMonitoring() {
	for _, m := range c.monitors {
		m.stop()
	}
	clear(c.monitors)
}
