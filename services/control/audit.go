package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir/weir/internal/balance"
	"github.com/weir/weir/internal/durable"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

func (s *Service) storedAudits(ctx context.Context, p client.Place, page store.Page) iter.Seq2[store.Audit, error] {
	filter := store.AuditFilter{Page: page}
	filter.Place, filter.Span = placeOf(p)
	return s.Store.Audits(ctx, filter)
}

func (s *Service) audits(ctx context.Context, q client.AuditQuery, page store.Page) iter.Seq2[client.Audit, error] {
	return describeEach(s.storedAudits(ctx, q.Place, page), func(a store.Audit) client.Audit { return describeAudit(a, q.Verify) })
}

// describeAudit takes an output that is gone for one that its reader has taken.
func describeAudit(stored store.Audit, verify bool) client.Audit {
	audit := wire.Audit(stored)
	for i := range audit.Outputs {
		output := &audit.Outputs[i]
		if !verify || output.SHA256 == "" || !filepath.IsAbs(output.Location) {
			continue
		}
		switch checksum, err := durable.Checksum(output.Location); {
		case errors.Is(err, fs.ErrNotExist):
			output.Verdict = "gone"
		case err != nil:
			audit.Fault = cmp.Or(audit.Fault, "cannot verify: "+err.Error())
		case checksum == output.SHA256:
			output.Verdict = "same"
		default:
			output.Verdict, audit.Fault = "changed", cmp.Or(audit.Fault, output.Location+" has been changed")
		}
	}
	return audit
}

// group is a [client.AuditGroup] that is being added up.
type group struct {
	client.AuditGroup
	balance balance.Balance
	totals  map[string]udr.Decimal
}

func (g *group) add(a store.Audit, described client.Audit) {
	g.Batches++
	g.balance.Add(a.Balance.Total)
	g.Balance = client.Balance(g.balance)
	g.ECS = client.Fates{Open: g.ECS.Open + a.Fates.Open, Replayed: g.ECS.Replayed + a.Fates.Replayed, Discarded: g.ECS.Discarded + a.Fates.Discarded}
	for name, total := range a.Balance.Totals {
		g.totals[name] = g.totals[name].Add(total)
		g.Totals[name] = g.totals[name].String()
	}
	if a.Cancelled != "" {
		g.Cancelled++
	}
	if g.Fault == "" && described.Fault != "" {
		g.Fault = fmt.Sprintf("batch %d: %s", a.TxnID, described.Fault)
	}
	for _, output := range described.Outputs {
		if output.Verdict != "" {
			g.Verdicts[output.Verdict]++
		}
	}
}

func (s *Service) auditGroups(ctx context.Context, q client.AuditGroupQuery) (all []client.AuditGroup, err error) {
	groups := map[string]*group{}
	groupOf := func(key string, scope ledger.Scope) *group {
		// Records of a test must not be added to those that are billed.
		if scope.Context() != ledger.DefaultContext {
			key += "@" + scope.Context()
		}
		if groups[key] == nil {
			described := client.AuditGroup{Key: key, Totals: map[string]string{}, Verdicts: map[string]int64{}}
			groups[key] = &group{AuditGroup: described, totals: map[string]udr.Decimal{}}
		}
		return groups[key]
	}
	for a, err := range s.storedAudits(ctx, q.Place, store.Page{}) {
		if err != nil {
			return nil, err
		}
		g := groupOf(map[string]string{"source": a.Source, "day": a.Committed.UTC().Format(time.DateOnly), "workflow": a.Scope.Workflow()}[q.By], a.Scope)
		if g.add(a, describeAudit(a, q.Verify)); q.By != "source" || a.Collector != ledger.ECS || a.Fates.Open == 0 {
			continue
		}
		// What a replay has rejected again is still open for its own source.
		for entry, err := range s.Store.Entries(ctx, store.Filter{TxnID: a.TxnID, Kinds: store.ErrorKinds}) {
			if err != nil {
				return nil, err
			}
			g.ECS.Open--
			groupOf(entry.Source, a.Scope).ECS.Open++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		all = append(all, groups[key].AuditGroup)
	}
	return all, nil
}

func (s *Service) unsettled(ctx context.Context, p client.Place) (all []string, err error) {
	place, _ := placeOf(p)
	scopes, err := s.scopesOf(ctx, p)
	for _, scope := range scopes {
		batches, readErr := s.Ledger.Batches(ctx, scope)
		err = errors.Join(err, readErr)
		for _, b := range batches {
			if b.State == ledger.Committed && cmp.Or(p.Run, b.Run) == b.Run {
				all = append(all, fmt.Sprintf("batch %d, of %s, has committed but is not published yet", b.Attempt.TxnID, b.Source.Name))
			}
		}
	}
	deferred, readErr := s.Store.CountEntries(ctx, store.Filter{Place: place, Kinds: []store.Kind{store.KindDeferred}})
	for _, count := range deferred {
		all = append(all, fmt.Sprintf("run %d has deferred records that are not yet followed up: %d", count.Run, count.Entries))
	}
	return all, errors.Join(err, readErr)
}
