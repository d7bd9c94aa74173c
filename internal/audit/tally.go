package audit

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/store"
)

// tally holds sums of all audits, so that a page which asks every few seconds reads only
// the buckets that have changed.
type tally struct {
	// refreshing keeps callers from adding up the same bucket at once. Only current takes it.
	refreshing sync.Mutex
	buckets    map[store.Bucket]*bucketSums
	// last is a copy of buckets, for those who must not wait while it is brought up to date.
	last atomic.Pointer[map[store.Bucket]*bucketSums]
}

type bucketSums struct {
	audits int
	bucket store.Bucket
	// Its commits are from earliest to latest. Once isCoarse is set, only each half hour's first minute has sums.
	earliest, latest time.Time
	isCoarse         bool
	minutes          sums[scopeMinute]
	agents           sums[versionAgent]
	days             map[scopeDay]*daySums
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

// daySums adds up the audits of one scope and day in a bucket.
type daySums struct {
	auditSums
	// unsound counts those that show a fault whatever ECS holds.
	unsound int64
	// errors is a sum of [errorsDigest].
	errors uint64
}

// errorsDigest stands for a batch and its number of entries.
func errorsDigest(txnID, entries int64) uint64 {
	return xxh3.HashSeed(binary.AppendVarint(nil, txnID), uint64(entries))
}

func dayOf(a batch.Audit) scopeDay {
	return scopeDay{a.Scope, a.Committed.UTC().Format(time.DateOnly)}
}

func (d *daySums) add(a batch.Audit) {
	d.auditSums.add(sumsOf(a))
	d.errors += errorsDigest(a.TxnID, a.Errors())
	if a.Missing > 0 || a.Balance.Check() != nil {
		d.unsound++
	}
}

// standsFor reports whether d adds up just these audits, and none of them has a fault.
func (d *daySums) standsFor(audits []batch.Audit) bool {
	var followed uint64
	for _, a := range audits {
		followed += errorsDigest(a.TxnID, a.Outcomes.Open+a.Outcomes.Replayed+a.Outcomes.Discarded)
	}
	return d != nil && d.unsound == 0 && d.errors == followed
}

func (s sums[Key]) add(key Key, more sum) {
	more.Add(s[key].Balance)
	s[key] = sum{s[key].batches + more.batches, s[key].cancelled + more.cancelled, more.Balance}
}

// current returns the sums of each bucket, which nobody changes afterwards.
func (t *tally) current(ctx context.Context, from store.Events) ([]*bucketSums, error) {
	t.refreshing.Lock()
	defer t.refreshing.Unlock()
	counts, err := from.CountAudits(ctx)
	if err != nil {
		return nil, fmt.Errorf("count the audits: %w", err)
	}
	if t.buckets == nil {
		t.buckets = map[store.Bucket]*bucketSums{}
	}
	maps.DeleteFunc(t.buckets, func(bucket store.Bucket, known *bucketSums) bool { return known.audits != counts[bucket] })
	for bucket := range counts {
		if t.buckets[bucket] != nil {
			continue
		}
		added, err := addUpBucket(ctx, from, bucket)
		if err != nil {
			return nil, err
		}
		t.buckets[bucket] = added
	}
	for bucket, known := range t.buckets {
		if !known.isCoarse && time.Since(known.latest) > keptByMinute {
			t.buckets[bucket] = known.coarse()
		}
	}
	t.last.Store(new(maps.Clone(t.buckets)))
	return slices.Collect(maps.Values(t.buckets)), nil
}

// Beyond keptByMinute, sums are by the half hour, so that their number does not grow with that of the batches.
const (
	keptByMinute  = 3 * time.Hour
	coarseMinutes = 30
)

func (b *bucketSums) coarse() *bucketSums {
	coarse := *b
	coarse.isCoarse = true
	coarse.minutes = sums[scopeMinute]{}
	for at, added := range b.minutes {
		coarse.minutes.add(scopeMinute{at.scope, at.minute / coarseMinutes * coarseMinutes}, added)
	}
	return &coarse
}

// known returns the buckets as they were last added up, or nil.
func (t *tally) known() map[store.Bucket]*bucketSums {
	if last := t.last.Load(); last != nil {
		return *last
	}
	return nil
}

func addUpBucket(ctx context.Context, from store.Events, bucket store.Bucket) (*bucketSums, error) {
	added := &bucketSums{bucket: bucket, minutes: sums[scopeMinute]{}, agents: sums[versionAgent]{}, days: map[scopeDay]*daySums{}}
	for audit, err := range from.AuditsIn(ctx, bucket) {
		if err != nil {
			return nil, fmt.Errorf("read the audits: %w", err)
		}
		added.audits++
		if audit.Committed.After(added.latest) {
			added.latest = audit.Committed
		}
		if added.audits == 1 || audit.Committed.Before(added.earliest) {
			added.earliest = audit.Committed
		}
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

// Refresh adds up the audits that are new, which spares later reports the wait.
func (r *Reports) Refresh(ctx context.Context) error {
	_, err := r.tally.current(ctx, r.Store)
	return err
}

// Unbalanced counts, by workflow, the faulty audits that were there at the last refresh.
func (r *Reports) Unbalanced() map[string]int64 {
	counts := map[string]int64{}
	for _, bucket := range r.tally.known() {
		for at, day := range bucket.days {
			counts[at.scope.Workflow()] += day.unsound
		}
	}
	return counts
}
