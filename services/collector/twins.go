package collector

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ledger/ship"
	"github.com/weir/weir/pkg/agent"
)

// In a cluster, another collector may commit a source under a second key, as a copy or after a
// rename, while a scan that shows the first is still being worked off.

// twinClaimLife is longer than any scan is worked off.
const twinClaimLife = 7 * 24 * time.Hour

func (p *pass) twinPrefix() string { return fmt.Sprintf("twins/%s/%s/", p.run.Scope, p.agent.Name) }

// readTwinClaims returns, for each other collector, its latest claim on a source that has twins.
func (p *pass) readTwinClaims(ctx context.Context) (map[string]string, error) {
	if !p.Distributed {
		return nil, nil
	}
	twinClaims, err := p.Status.Statuses(ctx, p.twinPrefix())
	others := map[string]string{}
	for key, claim := range twinClaims {
		if key != p.twinPrefix()+p.watermarks[p.agent.Name].id {
			others[key] = string(claim)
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

// yieldToTwins gives up a new claim if another collector has, or has had, the same source under another key.
func (p *pass) yieldToTwins(ctx context.Context, own ledger.Txn, seen map[string]*agent.Mark) (err error) {
	if own.Source.Identity == "" {
		return nil
	}
	if p.run.Served {
		err = p.checkOpenTwins(ctx, own)
	}
	if err == nil && p.Distributed {
		err = p.checkCommittedTwins(ctx, own.Attempt.TxnID, own.Source, seen)
	}
	if err != nil {
		_ = p.Ledger.KeepClaim(ctx, own.Attempt.TxnID, false) // or else it runs out
	}
	return err
}

// checkOpenTwins comes after the claim, as it does in the other collector, so at least one of the two sees the other.
func (p *pass) checkOpenTwins(ctx context.Context, own ledger.Txn) error {
	txns, err := p.Ledger.Txns(ctx, own.Scope)
	if slices.ContainsFunc(txns, func(t ledger.Txn) bool { return t.Source.Key != own.Source.Key && t.Has(own.Collector, own.Source) }) {
		return ship.ErrContested
	}
	return err
}

// checkCommittedTwins refuses a source if a twin of it may have committed since the scan.
func (p *pass) checkCommittedTwins(ctx context.Context, txnID int64, source agent.Source, seen map[string]*agent.Mark) error {
	if len(source.Twins) > 0 {
		if err := p.Status.SetStatus(ctx, p.twinPrefix()+p.watermarks[p.agent.Name].id, fmt.Append(nil, txnID), twinClaimLife); err != nil {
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
	twinClaims, err := p.readTwinClaims(ctx)
	p.outdated = p.outdated || err == nil && !maps.Equal(twinClaims, p.twinClaims)
	if p.outdated {
		return ship.ErrContested
	}
	return err
}
