package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// auditSums adds up the parts of audits that never change.
type auditSums struct {
	sum
	totals map[string]udr.Decimal
}

func sumsOf(a batch.Audit) auditSums {
	one := auditSums{sum{batches: 1, Balance: a.Balance.Total}, a.Balance.Totals}
	if a.Cancelled != "" {
		one.cancelled = 1
	}
	return one
}

func (s *auditSums) add(more auditSums) {
	s.batches += more.batches
	s.cancelled += more.cancelled
	s.Add(more.Balance)
	if s.totals == nil {
		s.totals = map[string]udr.Decimal{}
	}
	for name, total := range more.totals {
		s.totals[name] = s.totals[name].Add(total)
	}
}

// group is a [client.AuditGroup] that is being added up.
type group struct {
	auditSums
	*Verification
	ecs client.Fates
}

func (g *group) follow(outcomes batch.Outcomes) {
	g.ecs = client.Fates{Open: g.ecs.Open + outcomes.Open, Replayed: g.ecs.Replayed + outcomes.Replayed, Discarded: g.ecs.Discarded + outcomes.Discarded}
}

// grouping holds the groups of a query, by key.
type grouping struct {
	client.AuditGroupQuery
	groups map[string]*group
}

func (by grouping) groupOf(at scopeDay, source string) *group {
	key := map[string]string{"source": source, "day": at.day, "workflow": at.scope.Workflow()}[by.By]
	// Records of a test must not be added to those that are billed.
	if at.scope.Context() != batch.DefaultContext {
		key += "@" + at.scope.Context()
	}
	if by.groups[key] == nil {
		by.groups[key] = &group{Verification: NewVerification()}
	}
	return by.groups[key]
}

func (by grouping) describe() (all []client.AuditGroup) {
	for _, key := range slices.Sorted(maps.Keys(by.groups)) {
		g, totals := by.groups[key], map[string]string{}
		for name, total := range g.totals {
			totals[name] = total.String()
		}
		var fault string
		if len(g.faults) > 0 {
			fault = g.faults[0].Error()
		}
		all = append(all, client.AuditGroup{
			Key: key, Batches: g.batches, Cancelled: g.cancelled, Balance: client.Balance(g.Balance), Totals: totals, ECS: g.ecs, Fault: fault, Verdicts: g.Verdicts,
		})
	}
	return all
}

// Groups adds up the audits that match, by source, day or workflow.
func (r *Reports) Groups(ctx context.Context, q client.AuditGroupQuery) ([]client.AuditGroup, error) {
	by := grouping{q, map[string]*group{}}
	filter := auditFilter(q.Place, store.Page{})
	add := r.addTallied
	if r.tally.known() == nil || q.By == "source" || q.Verify { // the tally has no sources and no outputs
		add = r.addEach
	}
	if err := add(ctx, by, filter); err != nil {
		return nil, err
	}
	return by.describe(), nil
}

// addEach reads the audits in full.
func (r *Reports) addEach(ctx context.Context, by grouping, filter store.AuditFilter) error {
	for a, err := range r.Store.Audits(ctx, filter) {
		if err != nil {
			return fmt.Errorf("read the audits: %w", err)
		}
		g := by.groupOf(dayOf(a), a.Source)
		g.add(sumsOf(a))
		g.follow(a.Outcomes)
		g.AddBatch(describe(a, by.Verify))
		if by.By != "source" || a.Kind.Collector() != batch.KindReplay.Collector() || a.Outcomes.Open == 0 {
			continue
		}
		// What a replay has rejected again is still open for its own source.
		for entry, err := range r.Store.Entries(ctx, store.Filter{TxnID: a.TxnID, Kinds: batch.ErrorKinds}) {
			if err != nil {
				return fmt.Errorf("read the entries: %w", err)
			}
			g.ecs.Open--
			by.groupOf(dayOf(a), entry.Source).ecs.Open++
		}
	}
	return nil
}

// addTallied gives the same sums as addEach. It checks each batch against ECS too, but reads
// in full only the audits that the tally cannot stand for.
func (r *Reports) addTallied(ctx context.Context, by grouping, filter store.AuditFilter) error {
	var (
		buckets = r.tally.known()
		bucket  store.Bucket
		days    = map[scopeDay][]batch.Audit{}
		unread  []int64
	)
	endBucket := func() {
		for day, audits := range days {
			if known := buckets[bucket]; known != nil && known.days[day].standsFor(audits) {
				g := by.groupOf(day, "")
				g.add(known.days[day].auditSums)
				for _, a := range audits {
					g.follow(a.Outcomes)
				}
				continue
			}
			for _, a := range audits {
				unread = append(unread, a.TxnID)
			}
		}
		clear(days)
	}
	filter.Bare = true
	for a, err := range r.Store.Audits(ctx, filter) {
		if err != nil {
			return fmt.Errorf("read the audits: %w", err)
		}
		if on := store.Bucket(a.TxnID / store.BucketSize); on != bucket {
			endBucket()
			bucket = on
		}
		day := dayOf(a)
		days[day] = append(days[day], a)
	}
	endBucket()
	slices.Sort(unread) // a group tells of its first fault
	for txnIDs := range slices.Chunk(unread, store.BucketSize) {
		if err := r.addEach(ctx, by, store.AuditFilter{TxnIDs: txnIDs}); err != nil {
			return err
		}
	}
	return nil
}
