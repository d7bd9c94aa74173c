package collector

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/pkg/agent"
)

// In a cluster, another collector may commit a source under a second key, as a copy or after a
// rename, while a scan that shows the first is still being worked off.

// twinNoticeLife is longer than any scan is worked off.
const twinNoticeLife = 7 * 24 * time.Hour

func (p *pass) twinNotice() string { return fmt.Sprintf("twins/%s/%s/", p.run.Scope, p.agent.Name) }

// twinNotices returns, for each other collector, its latest claim on a source that has twins.
func (p *pass) twinNotices(ctx context.Context) (map[string]string, error) {
	if !p.Distributed {
		return nil, nil
	}
	notices, err := p.Status.Statuses(ctx, p.twinNotice())
	others := map[string]string{}
	for key, notice := range notices {
		if key != p.twinNotice()+p.backlogs[p.agent.Name].id {
			others[key] = string(notice)
		}
	}
	return others, err
}

// committedSince returns the identities of the sources that have committed since some marks were read.
func (p *pass) committedSince(ctx context.Context, seen map[string]*agent.Mark) (map[string]bool, error) {
	marks, err := p.Ledger.Marks(ctx, p.run.Scope, p.agent.Name)
	identities := map[string]bool{}
	for _, mark := range marks {
		if was := seen[mark.Key]; mark.Identity != "" && (was == nil || !was.Time.Equal(mark.Time)) {
			identities[mark.Identity] = true
		}
	}
	return identities, err
}

// dropOvertaken leaves out the sources that another collector has taken during the scan.
func (p *pass) dropOvertaken(ctx context.Context, scan *agent.Scan, seen map[string]*agent.Mark) error {
	if !p.Distributed || !slices.ContainsFunc(scan.Ready, func(s agent.Source) bool { return s.Identity != "" }) {
		return nil
	}
	txns, err := p.Ledger.Txns(ctx, p.run.Scope)
	if err != nil {
		return err
	}
	committed, err := p.committedSince(ctx, seen)
	scan.Ready = slices.DeleteFunc(scan.Ready, func(s agent.Source) bool {
		p.contested.CompareAndSwap(false, committed[s.Identity])
		return committed[s.Identity] || p.isUnderWay(s, txns)
	})
	return err
}

// yieldToTwins gives up a new claim if a twin of its source may have committed since the scan.
func (p *pass) yieldToTwins(ctx context.Context, txnID int64, source agent.Source, seen map[string]*agent.Mark) (err error) {
	if !p.Distributed || source.Identity == "" {
		return nil
	}
	defer func() {
		if err != nil {
			_ = p.Ledger.KeepClaim(ctx, txnID, false) // or else it runs out
		}
	}()
	if len(source.Twins) > 0 {
		if err := p.Status.SetStatus(ctx, p.twinNotice()+p.backlogs[p.agent.Name].id, fmt.Append(nil, txnID), twinNoticeLife); err != nil {
			return err
		}
		committed, err := p.committedSince(ctx, seen)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(source.Twins, func(twin string) bool { return committed[twin] }) {
			return ship.ErrContested
		}
	}
	notices, err := p.twinNotices(ctx)
	p.outdated = err == nil && !maps.Equal(notices, p.notices)
	if p.outdated {
		return ship.ErrContested
	}
	return err
}
