package control

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

const tallyInterval = 15 * time.Second

// tally holds sums of all audits, so that a page which asks every few seconds reads only
// the shelves that have changed.
type tally struct {
	mu      sync.Mutex
	shelves map[store.Bucket]*shelfSums
	// last is a copy of shelves, for those who must not wait while it is brought up to date.
	last atomic.Pointer[map[store.Bucket]*shelfSums]
}

type shelfSums struct {
	audits  int
	minutes sums[scopeMinute]
	agents  sums[versionAgent]
	days    map[scopeDay]*daySums
}

type (
	scopeMinute struct {
		scope  batch.Scope
		minute int64
	}
	scopeDay struct {
		scope batch.Scope
		day   string
	}
	versionAgent struct {
		scope   batch.Scope
		version int
		agent   string
	}
	sum struct {
		batches, cancelled int64
		batch.Balance
	}
	sums[Key comparable] map[Key]sum
)

// daySums adds up the audits of one scope and day on a shelf.
type daySums struct {
	auditSums
	// unsound counts those that show a fault whatever ECS holds.
	unsound int64
	// errors is in the order of the TxnIDs.
	errors []batchErrors
}

type batchErrors struct{ txnID, entries int64 }

func dayOf(a batch.Audit) scopeDay {
	return scopeDay{a.Scope, a.Committed.UTC().Format(time.DateOnly)}
}

func (d *daySums) add(a batch.Audit) {
	d.auditSums.add(sumsOf(a))
	d.errors = append(d.errors, batchErrors{a.TxnID, a.Errors()})
	if a.Missing > 0 || a.Balance.Check() != nil {
		d.unsound++
	}
}

// standsFor reports whether d adds up just these audits, and none of them has a fault.
func (d *daySums) standsFor(audits []batch.Audit) bool {
	return d != nil && d.unsound == 0 && slices.EqualFunc(d.errors, audits, func(sent batchErrors, a batch.Audit) bool {
		return sent.txnID == a.TxnID && sent.entries <= a.Outcomes.Open+a.Outcomes.Replayed+a.Outcomes.Discarded
	})
}

func (s sums[Key]) add(key Key, more sum) {
	more.Add(s[key].Balance)
	s[key] = sum{s[key].batches + more.batches, s[key].cancelled + more.cancelled, more.Balance}
}

// current returns the sums of each shelf, which nobody changes afterwards.
func (t *tally) current(ctx context.Context, from store.Events) ([]*shelfSums, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts, err := from.CountAudits(ctx)
	if err != nil {
		return nil, err
	}
	if t.shelves == nil {
		t.shelves = map[store.Bucket]*shelfSums{}
	}
	maps.DeleteFunc(t.shelves, func(shelf store.Bucket, known *shelfSums) bool { return known.audits != counts[shelf] })
	for shelf := range counts {
		if t.shelves[shelf] != nil {
			continue
		}
		added, err := addUpShelf(ctx, from, shelf)
		if err != nil {
			return nil, err
		}
		t.shelves[shelf] = added
	}
	t.last.Store(new(maps.Clone(t.shelves)))
	return slices.Collect(maps.Values(t.shelves)), nil
}

// known returns the shelves as they were last added up, or nil.
func (t *tally) known() map[store.Bucket]*shelfSums {
	if last := t.last.Load(); last != nil {
		return *last
	}
	return nil
}

// keepTally spares the pages and the metrics a wait for the sums.
func (s *Service) keepTally(ctx context.Context) {
	addUp := func(ctx context.Context) error {
		_, err := s.tally.current(ctx, s.Store)
		return err
	}
	_ = addUp(ctx) // the next turn tells of an error that lasts
	every(ctx, tallyInterval, "add up the audits", addUp)
}

func addUpShelf(ctx context.Context, from store.Events, shelf store.Bucket) (*shelfSums, error) {
	added := &shelfSums{minutes: sums[scopeMinute]{}, agents: sums[versionAgent]{}, days: map[scopeDay]*daySums{}}
	for audit, err := range from.AuditsIn(ctx, shelf) {
		if err != nil {
			return nil, err
		}
		added.audits++
		day := dayOf(audit)
		if added.days[day] == nil {
			added.days[day] = new(daySums)
		}
		added.days[day].add(audit)
		added.minutes.add(scopeMinute{audit.Scope, audit.Committed.Unix() / 60}, sumsOf(audit).sum)
		for _, line := range audit.Balance.Agents {
			added.agents.add(versionAgent{audit.Scope, audit.Version, line.Agent}, sum{Balance: line.Balance})
		}
	}
	return added, nil
}
