package control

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
	batch := auditSums{sum{batches: 1, Balance: a.Balance.Total}, a.Balance.Totals}
	if a.Cancelled != "" {
		batch.cancelled = 1
	}
	return batch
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
	ecs      client.Fates
	fault    string
	verdicts map[string]int64
}

func (g *group) follow(fates batch.Outcomes) {
	g.ecs = client.Fates{Open: g.ecs.Open + fates.Open, Replayed: g.ecs.Replayed + fates.Replayed, Discarded: g.ecs.Discarded + fates.Discarded}
}

func (g *group) examine(described client.Audit) {
	if g.fault == "" && described.Fault != "" {
		g.fault = fmt.Sprintf("batch %d: %s", described.TxnID, described.Fault)
	}
	for _, output := range described.Outputs {
		if output.Verdict != "" {
			g.verdicts[output.Verdict]++
		}
	}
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
		by.groups[key] = &group{verdicts: map[string]int64{}}
	}
	return by.groups[key]
}

func (by grouping) describe() (all []client.AuditGroup) {
	for _, key := range slices.Sorted(maps.Keys(by.groups)) {
		g, totals := by.groups[key], map[string]string{}
		for name, total := range g.totals {
			totals[name] = total.String()
		}
		all = append(all, client.AuditGroup{
			Key: key, Batches: g.batches, Cancelled: g.cancelled, Balance: client.Balance(g.Balance), Totals: totals, ECS: g.ecs, Fault: g.fault, Verdicts: g.verdicts,
		})
	}
	return all
}

func (s *Service) auditGroups(ctx context.Context, q client.AuditGroupQuery) ([]client.AuditGroup, error) {
	by := grouping{q, map[string]*group{}}
	filter := auditFilter(q.Place, store.Page{})
	add := s.addTallied
	if s.tally.known() == nil || q.By == "source" || q.Verify { // the tally has no sources and no outputs
		add = s.addEach
	}
	if err := add(ctx, by, filter); err != nil {
		return nil, err
	}
	return by.describe(), nil
}

// addEach reads the audits in full.
func (s *Service) addEach(ctx context.Context, by grouping, filter store.AuditFilter) error {
	for a, err := range s.Store.Audits(ctx, filter) {
		if err != nil {
			return err
		}
		g := by.groupOf(dayOf(a), a.Source)
		g.add(sumsOf(a))
		g.follow(a.Outcomes)
		g.examine(describeAudit(a, by.Verify))
		if by.By != "source" || a.Kind.Collector() != batch.KindReplay.Collector() || a.Outcomes.Open == 0 {
			continue
		}
		// What a replay has rejected again is still open for its own source.
		for entry, err := range s.Store.Entries(ctx, store.Filter{TxnID: a.TxnID, Kinds: batch.ErrorKinds}) {
			if err != nil {
				return err
			}
			g.ecs.Open--
			by.groupOf(dayOf(a), entry.Source).ecs.Open++
		}
	}
	return nil
}

// addTallied gives the same sums as addEach. It checks each batch against ECS too, but reads
// in full only the audits that the tally cannot stand for.
func (s *Service) addTallied(ctx context.Context, by grouping, filter store.AuditFilter) error {
	var (
		shelves = s.tally.known()
		shelf   store.Bucket
		days    = map[scopeDay][]batch.Audit{}
		unread  []int64
	)
	endShelf := func() {
		for day, audits := range days {
			if known := shelves[shelf]; known != nil && known.days[day].standsFor(audits) {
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
	for a, err := range s.Store.Audits(ctx, filter) {
		if err != nil {
			return err
		}
		if on := store.Bucket(a.TxnID / store.BucketSize); on != shelf {
			endShelf()
			shelf = on
		}
		day := dayOf(a)
		days[day] = append(days[day], a)
	}
	endShelf()
	slices.Sort(unread) // a group tells of its first fault
	for txnIDs := range slices.Chunk(unread, store.BucketSize) {
		if err := s.addEach(ctx, by, store.AuditFilter{TxnIDs: txnIDs}); err != nil {
			return err
		}
	}
	return nil
}
