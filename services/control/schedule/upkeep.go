package schedule

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"time"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/config/system"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/run/journal"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/usage"
	"github.com/weir/weir/pkg/client"
	"github.com/weir/weir/services/control/runs"
)

const (
	pruneInterval = 24 * time.Hour
	// compactInterval is long, so that a day has few files and a run that ends by itself seldom waits for them.
	compactInterval = time.Hour
)

// chores holds when each was last done.
const chores = store.Catalog[time.Time]("chores")

// Upkeep raises the alerts that no batch would, and prunes the store.
type Upkeep struct {
	Store interface {
		runs.Store
		store.Upkeep
		CountEntries(ctx context.Context, filter store.Filter) ([]store.Count, error)
	}
	Ledger interface {
		ledger.Reader
		ledger.Runs
	}
	System *system.System
	Usage  *usage.Keeper

	// compacting keeps weir prune and the hourly turn from undoing each other.
	compacting sync.Mutex
}

// Tend raises the alerts that are due, prunes once a day, and compacts the usage once an hour.
func (u *Upkeep) Tend(ctx context.Context) error {
	latest, err := u.Store.LatestRuns(ctx)
	for _, record := range latest {
		err = errors.Join(err, u.alertToSilence(ctx, record), u.alertToBacklog(ctx, record))
	}
	return errors.Join(err, u.pruneIfDue(ctx), u.compactIfDue(ctx))
}

func (u *Upkeep) alert(ctx context.Context, record store.Run, id, agent, message string) error {
	return journal.Record(ctx, u.Store, batch.Event{ID: id, Type: batch.TypeAlert, Level: batch.Warning, Scope: record.Scope, Agent: agent, Message: message})
}

// alertToSilence alerts once for each period in which no collector of a workflow finds anything.
func (u *Upkeep) alertToSilence(ctx context.Context, record store.Run) error {
	if record.Alerts.Silence == 0 {
		return nil
	}
	var err error
	for _, collector := range record.Collectors {
		marks, readErr := u.Ledger.Marks(ctx, record.Scope, collector)
		var last time.Time
		for _, mark := range marks {
			if mark.Time.After(last) {
				last = mark.Time
			}
		}
		if len(marks) == 0 {
			for first, err := range u.Store.ListRuns(ctx, store.RunFilter{Place: store.PlaceOf(record.Scope), Page: store.Page{Limit: 1}}) {
				last, readErr = first.Started, errors.Join(readErr, err)
			}
		}
		err = errors.Join(err, readErr)
		if readErr == nil && time.Since(last) > record.Alerts.Silence {
			err = errors.Join(err, u.alert(ctx, record, fmt.Sprint("silence-", record.Scope, "-", collector, "-", last.UnixMilli()), collector,
				fmt.Sprintf("nothing has been collected since %s, which is more than %s ago", last.Format(time.RFC3339), record.Alerts.Silence)))
		}
	}
	return err
}

// alertToBacklog alerts once a day while the backlog is over its limit, and each time it doubles.
func (u *Upkeep) alertToBacklog(ctx context.Context, record store.Run) error {
	counts, err := u.Store.CountEntries(ctx, store.Filter{Place: store.PlaceOf(record.Scope), Kinds: batch.ErrorKinds})
	var open int64
	for _, count := range counts {
		open += count.Entries
	}
	if err != nil || record.Alerts.Backlog <= 0 || open < record.Alerts.Backlog {
		return err
	}
	id := fmt.Sprint("backlog-", record.Scope, "-", time.Now().UTC().Format(time.DateOnly), "-", bits.Len64(uint64(open/record.Alerts.Backlog)))
	return u.alert(ctx, record, id, "ecs", fmt.Sprintf("the backlog in ECS has grown to %d", open))
}

// takeTurn reports whether a chore is due, and then keeps it from the other control services. None is at its first sight.
func (u *Upkeep) takeTurn(ctx context.Context, chore string, interval time.Duration) (due bool, _ error) {
	done, err := chores.Read(ctx, u.Store)
	if err != nil || time.Since(done[chore]) < interval {
		return false, err
	}
	err = chores.Change(ctx, u.Store, func(now map[string]time.Time) error {
		due = now[chore].Equal(done[chore]) && !now[chore].IsZero()
		now[chore] = time.Now().UTC()
		return nil
	})
	return due && err == nil, err
}

func (u *Upkeep) pruneIfDue(ctx context.Context) error {
	due, err := u.takeTurn(ctx, "prune", pruneInterval)
	if due {
		_, err = u.pruneStore(ctx, false)
	}
	return err
}

// compactIfDue only warns of a failure, since the pages can still be searched.
func (u *Upkeep) compactIfDue(ctx context.Context) error {
	due, err := u.takeTurn(ctx, "compact", compactInterval)
	if !due {
		return err
	}
	if _, err := u.compact(ctx, false); err != nil && ctx.Err() == nil {
		return journal.Record(ctx, u.Store, batch.Event{Type: batch.TypeAlert, Level: batch.Warning, Agent: "upkeep", Message: err.Error()})
	}
	return nil
}

func (u *Upkeep) compact(ctx context.Context, dry bool) (usage.Compacted, error) {
	u.compacting.Lock()
	defer u.compacting.Unlock()
	return u.Usage.Compact(ctx, dry)
}

func (u *Upkeep) pruneStore(ctx context.Context, dry bool) (store.Pruned, error) {
	keep, now := u.System.Keep, time.Now()
	cutoffs := store.Cutoffs{
		Events: now.Add(-keep.Events), ClosedEntries: now.Add(-keep.ClosedEntries), Trails: now.Add(-keep.Trails), Audits: now.Add(-keep.Audits), Runs: now.Add(-keep.Runs),
	}
	all, err := schedules.Read(ctx, u.Store)
	if err != nil {
		return store.Pruned{}, fmt.Errorf("read the schedules: %w", err)
	}
	for _, schedule := range all {
		if start, replay := schedule.Start, schedule.Replay; start != nil {
			cutoffs.Pinned = append(cutoffs.Pinned, fmt.Sprint(start.Workflow, "@", start.Version))
		} else {
			cutoffs.Pinned = append(cutoffs.Pinned, fmt.Sprint(replay.Select.Workflow, "@", replay.Version))
		}
	}
	pruned, err := u.Store.Prune(ctx, cutoffs, dry)
	if err != nil || dry {
		return pruned, err
	}
	for _, id := range pruned.Runs {
		if err := u.Ledger.ForgetRun(ctx, id); err != nil {
			return pruned, fmt.Errorf("clear the run from the ledger: %w", err)
		}
	}
	return pruned, nil
}

// Prune removes what is past its retention, or only counts it.
func (u *Upkeep) Prune(ctx context.Context, how client.Prune) (client.Pruned, error) {
	before, err := u.Store.Size(ctx)
	if err != nil {
		return client.Pruned{}, fmt.Errorf("measure the store: %w", err)
	}
	p, err := u.pruneStore(ctx, how.Preview)
	if err != nil {
		return client.Pruned{}, fmt.Errorf("prune the store: %w", err)
	}
	compacted, err := u.compact(ctx, how.Preview)
	if err != nil {
		return client.Pruned{}, err
	}
	after, sizeErr := u.Store.Size(ctx)
	if !how.Preview {
		err = journal.Change(ctx, u.Store, journal.About{}, "pruned %d events, %d closed entries, %d audits and %d runs", p.Events, p.Entries, p.Audits, len(p.Runs))
	}
	return client.Pruned{
		Events: p.Events, Entries: p.Entries, Audits: p.Audits, Trails: p.Trails, Runs: int64(len(p.Runs)), Versions: p.Versions, Files: p.Files,
		Usage: compacted.Expired, Compacted: compacted.Rows, SizeBefore: before, SizeAfter: after,
	}, errors.Join(err, sizeErr)
}
