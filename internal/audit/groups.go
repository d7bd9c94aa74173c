package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/infra/refusal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/pkg/udr"
)

// The ways to group batches.
const (
	bySource   = "source"
	byDay      = "day"
	byUseDay   = "use_day"
	byWorkflow = "workflow"
)

// noUseDay is the day of records that have no time.
const noUseDay = "none"

// auditSums adds up the parts of audits that never change.
type auditSums struct {
	sum
	totals map[string]udr.Decimal
	// days holds what was delivered, by the day of its use.
	days     map[string]money
	unsummed int64
}

func sumsOf(a batch.Audit) auditSums {
	one := auditSums{sum: sum{batches: 1, Balance: a.Balance.Total}, totals: a.Balance.Totals, unsummed: unsummedOf(a)}
	if a.Cancelled != "" {
		one.cancelled = 1
	}
	for _, amounts := range a.Balance.Amounts {
		one.deliver(amounts.Day, moneyOf(amounts))
	}
	return one
}

func (s *auditSums) add(more auditSums) {
	s.batches += more.batches
	s.cancelled += more.cancelled
	s.unsummed += more.unsummed
	s.Add(more.Balance)
	s.totals = batch.AddSums(s.totals, more.totals)
	for day, delivered := range more.days {
		s.deliver(day, delivered)
	}
}

func (s *auditSums) deliver(day string, more money) {
	if s.days == nil {
		s.days = map[string]money{}
	}
	delivered := s.days[day]
	delivered.add(more)
	s.days[day] = delivered
}

// group is a [client.AuditGroup] that is being added up.
type group struct {
	name, context, apart string
	scopes               map[batch.Scope]bool
	auditSums
	*Verification
	ecs client.Fates
	// For a source, replayed counts the entries that have come in again, and corrected is what its corrections have changed.
	replayed  int64
	corrected batch.Balance
	// inCancelled counts the open entries of cancelled replays that hold records of it.
	inCancelled int64
}

func (g *group) follow(outcomes batch.Outcomes) {
	g.ecs = client.Fates{Open: g.ecs.Open + outcomes.Open, Replayed: g.ecs.Replayed + outcomes.Replayed, Discarded: g.ecs.Discarded + outcomes.Discarded}
}

// grouping holds the groups of a query, by key.
type grouping struct {
	client.AuditGroupQuery
	groups map[string]*group
	// cancelled holds the sources whose records each cancelled replay has held.
	cancelled map[int64]map[*group]bool
}

func newGrouping(q client.AuditGroupQuery) grouping {
	return grouping{q, map[string]*group{}, map[int64]map[*group]bool{}}
}

func (by grouping) groupOf(at scopeDay, source string) *group {
	name := at.scope.Workflow()
	switch by.By {
	case bySource:
		name = source
	case byDay:
		name = at.day
	}
	return by.named(name, at.scope)
}

// ApartMark ends the key of a group that must not be added to what is billed: that of another context, or what a reset has set aside.
func ApartMark(workflow, context string) (mark string) {
	if strings.Contains(workflow, batch.SetAsideMark) {
		mark = "@" + workflow
	}
	if context != batch.DefaultContext {
		mark += "@" + context
	}
	return mark
}

func (by grouping) named(name string, scope batch.Scope) *group {
	apart := ApartMark(scope.Workflow(), scope.Context())
	key := name + apart
	if by.By == byWorkflow { // whose name tells of a reset
		key = name + ApartMark("", scope.Context())
	}
	if by.groups[key] == nil {
		by.groups[key] = &group{name: name, context: scope.Context(), apart: apart, scopes: map[batch.Scope]bool{}, Verification: NewVerification()}
	}
	by.groups[key].scopes[scope] = true
	return by.groups[key]
}

// splitByUse turns the groups of workflows into those of days. A fault, or a batch with no sums, may belong to any day.
func (by grouping) splitByUse() grouping {
	days := newGrouping(by.AuditGroupQuery)
	for _, key := range slices.Sorted(maps.Keys(by.groups)) {
		of := by.groups[key]
		scope := batch.ScopeOf(of.name, of.context)
		for day, delivered := range of.days {
			if !by.covers(day) {
				continue
			}
			g := days.named(cmp.Or(day, noUseDay), scope)
			g.deliver(day, delivered)
			g.unsummed += of.unsummed
			g.faults = append(g.faults, of.faults...)
		}
	}
	return days
}

// covers reports whether a day of use begins within the query's times.
func (by grouping) covers(day string) bool {
	start, err := time.Parse(time.DateOnly, day)
	if err != nil {
		return by.From.IsZero() && by.To.IsZero()
	}
	return !start.Before(by.From) && (by.To.IsZero() || start.Before(by.To))
}

func (by grouping) describe(openings map[batch.Scope]opening) (all []client.AuditGroup) {
	for _, key := range slices.Sorted(maps.Keys(by.groups)) {
		g := by.groups[key]
		var delivered money
		for _, day := range g.days {
			delivered.add(day)
		}
		shown := client.AuditGroup{
			Key: key, Context: g.context, Apart: g.apart, Batches: g.batches, Cancelled: g.cancelled, Balance: client.Balance(g.Balance), Totals: texts(g.totals),
			Delivered: delivered.describe(g.unsummed), ECS: g.ecs, Verdicts: g.Verdicts, Open: by.whyOpen(g, openings),
		}
		shown.Closed = shown.Open == ""
		for scope := range g.scopes {
			shown.MixedTotals = append(shown.MixedTotals, openings[scope].mixedTotals...)
		}
		if by.By == bySource {
			shown.Balance = client.Balance(g.net())
		}
		if len(g.faults) > 0 {
			shown.Fault = g.faults[0].Error()
		}
		all = append(all, shown)
	}
	return all
}

// Groups adds up the audits that match, by source, day, day of use or workflow.
func (r *Reports) Groups(ctx context.Context, q client.AuditGroupQuery) ([]client.AuditGroup, error) {
	by := newGrouping(q)
	filter := auditFilter(q.Place, store.Page{})
	if q.By == byUseDay {
		if !isMidnight(q.From) || !isMidnight(q.To) || q.Verify {
			return nil, refusal.Invalid("by use_day, from and to are dates, and outputs cannot be verified; for other times or zones, use weir find --by day")
		}
		filter.Span = store.Span{}
	}
	add := r.addTallied
	if r.tally.known() == nil || q.By == bySource || q.Verify { // the tally has no sources and no outputs
		add = r.addEach
	}
	if err := add(ctx, by, filter); err != nil {
		return nil, err
	}
	if q.By == byUseDay {
		by = by.splitByUse()
	}
	openings, err := r.openingsOf(ctx, by)
	return by.describe(openings), err
}

func isMidnight(t time.Time) bool { return t.Equal(t.Truncate(24 * time.Hour)) }

// addEach reads the audits in full.
func (r *Reports) addEach(ctx context.Context, by grouping, filter store.AuditFilter) error {
	for a, err := range r.Store.Audits(ctx, filter) {
		if err != nil {
			return fmt.Errorf("read the audits: %w", err)
		}
		g := by.groupOf(dayOf(a), a.Source)
		g.follow(a.Outcomes)
		g.AddBatch(describe(a, by.Verify))
		if by.By != bySource {
			g.add(sumsOf(a))
		} else if err := r.addBySource(ctx, by, a); err != nil {
			return err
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
